"""Small files that expand, and endless ones, under caps on address space and on CPU time."""
import fcntl
import json
import os
import pathlib
import re
import struct

import pytest

import forged
from forged import (BLIND_SPOT, IDENTITY, LIST, MODULE, NEWEST, PROCESS, SAMPLE, STACK, STRING,
                    block, event, numbers, record, recording, saved)
from harness import COLLECT, FIXTURES, SIGWATCH, run, wait_for

MIB = 1 << 20
LONG = record(STRING, b"x" * (128 << 10))
A_MODULE = record(MODULE, numbers(0, 0))
A_FRAME = numbers(0, 0, NEWEST, 0)
EXPANDS, MALFORMED = "expands past the limit of 256 events", "past the format's limits"
LOG = [SIGWATCH, "log", "--type", "exit"]
READERS = pytest.mark.parametrize("reader", [[SIGWATCH, "explain"], LOG, [COLLECT, "report"]],
                                  ids=["explain", "log", "report"])


def caps(memory=1024 * MIB):
    """A virtual machine may take seconds of CPU time for each gigabyte that it first touches."""
    return ["prlimit", f"--as={memory}", f"--cpu={20 * memory // (1024 * MIB)}", "--core=0"]


def said(*command, status=0, memory=1024 * MIB):
    """Both streams, as one line."""
    done = run(*caps(memory), *command, status=status)
    assert not status or len(done.stderr.splitlines()) == 1
    return " ".join((done.stdout + done.stderr).split())


@pytest.fixture(scope="module")
def billions_of_samples():
    first = A_MODULE + record(STACK, numbers(0) + A_FRAME) + event(SAMPLE, {0: 1 + 8 * NEWEST})
    return recording(*[block(first + event(SAMPLE, {}) * 4_000_000, 4_000_001)] * 1000)


@READERS
def test_recording_of_billions_of_samples(reader, billions_of_samples):
    assert EXPANDS in said(*reader, saved(billions_of_samples))


RECORDINGS = {
    "block": (lambda: [block(record(6, bytes(16 * MIB)))], MALFORMED),
    "string": (lambda: [block(record(STRING, b"x" * ((128 << 10) + 1)))], MALFORMED),
    "stack": (lambda: [block(A_MODULE + record(STACK, b"\0" + A_FRAME + b"\1" * 1024))], MALFORMED),
    "dictionary": (lambda: [block(LONG + record(LIST, b"\1" * 100_000))], MALFORMED),
    "frames of one long name": (lambda: [block(
        LONG + A_MODULE + record(STACK, b"\0" + numbers(0, NEWEST, NEWEST, 0) * 1000) * 1000)],
        EXPANDS),
    "modules of one long name": (
        lambda: [block(LONG + record(MODULE, b"\1\1") * 1000)] * 2000, EXPANDS),
    "events with one long text": (lambda: [block(
        LONG + event(BLIND_SPOT, {7: NEWEST}) + event(BLIND_SPOT, {}) * 500_000, 500_001)],
        EXPANDS),
}


@pytest.mark.parametrize("name", RECORDINGS)
def test_recording_past_a_limit(name):
    blocks, message = RECORDINGS[name]
    assert message in said(SIGWATCH, "explain", saved(recording(*blocks())))


def test_recording_just_within_the_limits():
    deepest = record(STACK, b"\0" + A_FRAME + b"\1" * 1023) + event(SAMPLE, {0: 1 + 8 * NEWEST})
    path = saved(recording(block(LONG + A_MODULE + deepest, 1), block(record(6, bytes(15 * MIB)))))
    assert said(*LOG, path) == ""
    assert said(COLLECT, "report", "--format", "folded", path).count("[unknown]+0x0") == 1024


def test_memory_that_no_parser_counts():
    """Each process is sound, and has a megabyte of arguments that the model keeps."""
    def span(first):
        return block(LONG + record(LIST, b"\1" * 8) + b"".join(
            record(IDENTITY, numbers(2 * pid, 0, 0, 0, 0, 0, 0, NEWEST, 0, 0)) +
            event(PROCESS, {1: 2 * pid, 7: NEWEST}) for pid in range(first, first + 200)), 200)

    path = saved(recording(*map(span, range(1, 4000, 200))))
    assert "limit on memory" in said(SIGWATCH, "explain", path, status=1, memory=2048 * MIB)


def test_perf_data_of_a_billion_samples():
    stream = forged.zstd(forged.perf_record(9, struct.pack("QII", 4096, 7, 7)) * 500_000) * 2000
    path = saved(forged.perf_data(forged.perf_compressed(stream)))
    assert "one record for each byte" in said(SIGWATCH, "explain", path)


@pytest.mark.parametrize("forks", [False, True], ids=["remaps", "forks"])
def test_perf_data_that_churns_a_huge_address_space(forks):
    def mapping(page):
        return forged.perf_record(1, struct.pack("IIQQQ8s", 7, 7, page << 12, 4096, 0, b"//anon"))

    churn = forged.perf_record(7, struct.pack("IIIIQ", 8, 7, 8, 7, 0)) if forks else mapping(1)
    stream = forged.zstd(b"".join(map(mapping, range(1, 60000))) + churn * 900_000)
    path = saved(forged.perf_data(forged.perf_compressed(stream)))
    assert "huge address spaces" in said(SIGWATCH, "explain", path, status=1)


def test_perf_data_with_a_huge_window():
    frame = b"\x28\xb5\x2f\xfd\0" + bytes([(31 - 10) << 3]) + b"\x02\0\x10x"
    path = saved(forged.perf_data(forged.perf_compressed(frame)))
    assert "compressed stream" in said(SIGWATCH, "explain", path)


def test_perf_data_with_too_many_events():
    said(SIGWATCH, "explain", saved(forged.perf_data(b"", events=4096)))
    assert "4096 kinds" in said(SIGWATCH, "explain", saved(forged.perf_data(b"", 4097)), status=1)


def test_core_with_too_many_threads_or_segments():
    assert "32768 threads" not in said(SIGWATCH, "explain", saved(forged.core(32768)))
    assert "first 32768 threads" in said(SIGWATCH, "explain", saved(forged.core(32769)))
    assert "1048576 segments" in said(SIGWATCH, "explain", saved(forged.core(1, 2**32 - 1)),
                                      status=1)


@pytest.mark.parametrize("start, piece", [
    (b"", b"x"), (b"", b"\n"), (b"", b"[1.000] "), (b"[1.000] ", b"]: segfault"), (b"", b"\x1b["),
    (b"type=SYSCALL msg=audit(1.000:1): ", b"a0=1 "),
    (b"type=SYSCALL ", b"type=OBJ_PID msg=audit(1.000:1): opid=1 ocomm=x ")])
def test_log_with_16_megabytes_of_one_thing(start, piece):
    path = saved(start + piece * (16 * MIB // len(piece)) + b"\n" +
                 (FIXTURES / "logs" / "dmesg.txt").read_bytes())
    deaths = json.loads(run(*caps(), SIGWATCH, "explain", "--json", path).stdout)["deaths"]
    assert [death["pid"] for death in deaths] == [115, 118]


def test_endless_standard_input():
    done = run(*caps(5120 * MIB), "sh", "-c", '"$0" log - </dev/zero', SIGWATCH, status=1)
    assert "more than 2 GiB" in done.stderr


def test_fifo_in_a_folder_of_recordings():
    os.mkfifo("1.swr")
    assert "not a regular file" in run(SIGWATCH, "explain", ".", status=1, timeout=60).stderr


def blocked(spawn, *command):
    """Starts a reader whose output is a full pipe, and gives the other end."""
    out, into = os.pipe()
    os.write(into, bytes(fcntl.fcntl(into, fcntl.F_GETPIPE_SZ)))
    reader = spawn(*command, stdout=into)
    os.close(into)
    return reader, open(out, "rb")


def filters(pid):
    status = pathlib.Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"Seccomp_filters:\s(\d+)", status)[1])


@pytest.mark.parametrize("command", [
    [SIGWATCH, "explain"], [SIGWATCH, "explain", "--html"], [SIGWATCH, "log"], [COLLECT, "report"],
    [COLLECT, "diff", FIXTURES / "format-1.swr"]], ids=["explain", "html", "log", "report", "diff"])
def test_every_reader_is_confined(spawn, command):
    reader, output = blocked(spawn, *command, FIXTURES / "format-1.swr")
    with output:
        wait_for(lambda: filters(reader.pid) > filters("self"))
        output.read()
    assert reader.wait() == 0


def test_input_truncated_while_it_is_read(spawn):
    path = saved(recording(*[block(event(BLIND_SPOT, {}) * 5000, 5000)] * 100))
    reader, output = blocked(spawn, SIGWATCH, "log", path)
    with output:
        output.read(1 << 17)  # well past what filled the pipe, and far from the end
        os.truncate(path, 0)
        output.read()
    assert reader.wait() == 1 and "was truncated" in reader.stderr.read()
