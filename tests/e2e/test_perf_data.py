"""Files that perf record wrote, whole and damaged, beside what perf itself makes of them."""
import collections
import pathlib
import shutil
import signal
import struct

import pytest

from harness import COLLECT, SIGWATCH, explain, profile, run, wait_for
from sampling import SAMPLED, stacks, started, within, work

RECORD = ["perf", "record", "--quiet", "--no-buildid-cache", "--no-bpf-event", "-e", "cpu-clock",
          "--call-graph", "dwarf", "-o", "perf.data"]
OWN_FUNCTIONS = {"_start", "main", "sixty", "thirty", "ten", "spin"}
SAMPLE = 9
COMPRESSED = 81
DATA_SECTION = 40
# A starved perf loses whatever overflows its ring, which holds 60 samples.
ENOUGH = 20


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    path = tmp_path_factory.mktemp("perf") / "perf.data"
    run(*RECORD, "-o", path, "--", SAMPLED, "split", 150)
    return path


def records(data):
    """Yields the offset and type of each whole record, by a walk of its own."""
    at, size = struct.unpack_from("QQ", data, DATA_SECTION)
    end = min(at + size, len(data)) if size else len(data)
    while at + 8 <= end:
        kind, _, size = struct.unpack_from("IHH", data, at)
        if at + size <= end:
            yield at, kind
        at += size


def sample_offsets(data):
    return [at for at, kind in records(data) if kind == SAMPLE]


def perf_count(path):
    return len(run("perf", "script", "-G", "-F", "tid", "-i", path, status=None).stdout.split())


def damage(path):
    story = explain(path)
    found = [each for each in story["findings"] if each["kind"] == "recording-damaged"]
    assert story["recording"]["complete"] == (not found)
    assert ("Nothing is cut off" in run(SIGWATCH, "explain", path).stdout) == (not found)
    return str(found) if found else ""


def test_agrees_with_perf_script(whole):
    theirs = collections.Counter()
    script = run("perf", "script", "--no-inline", "-F", "ip,sym", "-i", whole).stdout
    for sample in script.split("\n\n"):
        theirs[tuple(line.split()[-1] for line in reversed(sample.strip().splitlines()))] += 1

    def own_frames(counts):
        """libc's functions have several names each, and perf does not always get past the vdso."""
        own = collections.Counter()
        for frames, count in counts.items():
            if frames[-1:] == ("spin",):
                own[tuple(f for f in frames if f in OWN_FUNCTIONS)] += count
        return own

    ours = stacks(whole)
    assert own_frames(ours) == own_frames(theirs) and within(ours, "sixty", "spin") > ENOUGH
    assert sum(ours.values()) == perf_count(whole)
    assert not damage(whole)


@pytest.mark.parametrize("options", [
    "-z", "-o - >perf.data", "-z -o - >perf.data", "-e faults", "--buildid-mmap -k mono",
    "--data --sample-cpu --sample-identifier --weight --raw-samples"])
def test_other_forms(options):
    run("sh", "-c", f"{' '.join(RECORD)} {options} -- {SAMPLED} children 5 20")
    counts = stacks("perf.data")
    if options == "-e faults":
        events = run("perf", "script", "-G", "-F", "event").stdout
        assert sum(counts.values()) == events.count("cpu-clock") < len(events.splitlines())
    elif options != "-z -o - >perf.data":
        assert sum(counts.values()) == perf_count("perf.data")
    assert within(counts, "_start", "main", "brief", "spin") > ENOUGH
    assert not damage("perf.data")


@pytest.mark.parametrize("options", [[], ["-z"]])
def test_every_sample_of_a_killed_recorder(spawn, options):
    target = started(spawn, SAMPLED, "serve")
    recorder = spawn(*RECORD, *options, "-p", target.pid)
    path = pathlib.Path("perf.data")

    def written():
        work(target, 100)
        report = run(COLLECT, "report", "--format", "folded", path, status=None).stdout
        return sum(int(line.split()[-1]) for line in report.splitlines() if ";after;" in line)

    seen = wait_for(lambda: (count := written()) > ENOUGH and count)
    recorder.send_signal(signal.SIGKILL)
    recorder.wait()
    counts = stacks(path)
    assert within(counts, "after") >= seen and within(counts, "_start", "main", "after") > 0
    assert options or sum(counts.values()) == len(sample_offsets(path.read_bytes()))
    assert perf_count(path) == 0
    assert "never finished" in damage(path)


def test_cut_anywhere(whole):
    data = whole.read_bytes()
    offsets = sample_offsets(data)
    for size, reason in [(offsets[0] + 3, "promises"), (offsets[40], "promises"),
                         (len(data) // 2, "promises"), (len(data) - 9, "every sample is there")]:
        pathlib.Path("cut.data").write_bytes(data[:size])
        assert profile("cut.data")["samples"] == len(sample_offsets(data[:size]))
        assert reason in damage("cut.data")
    pathlib.Path("cut.data").write_bytes(data[:60])
    assert "within its header" in run(COLLECT, "report", "cut.data", status=1).stderr


def test_compressed_file_that_is_cut_or_corrupt():
    run(*RECORD, "-z", "--", SAMPLED, "split", 200)
    data = pathlib.Path("perf.data").read_bytes()
    pieces = [at for at, kind in records(data) if kind == COMPRESSED]
    for middle in pieces:
        pathlib.Path("cut.data").write_bytes(data[:middle + 8])
        if samples := profile("cut.data")["samples"]:
            break
    pathlib.Path("corrupt.data").write_bytes(data[:middle + 8] + b"\xff" * 3 + data[middle + 11:])
    assert 0 < samples == profile("corrupt.data")["samples"] < profile("perf.data")["samples"]
    assert "promises" in damage("cut.data") and "compressed stream" in damage("corrupt.data")


@pytest.mark.parametrize("header", [bytes(8), struct.pack("IHH", SAMPLE, 0, 0), b"\xff" * 8])
def test_reads_on_after_a_corrupt_header(whole, header):
    offsets = sample_offsets(whole.read_bytes())
    shutil.copy(whole, "corrupt.data")
    with open("corrupt.data", "r+b") as file:
        file.seek(offsets[10])  # later ones are padded with the ring's old records
        file.write(header)
    assert profile("corrupt.data")["samples"] == len(offsets) - 1
    assert "corrupt" in damage("corrupt.data")
