"""Whatever happens to the recorder, the disk or the file, the target lives and the file opens."""
import os
import pathlib
import random
import resource
import signal
import stat
import time

import pytest

from harness import (COLLECT, FIXTURES, SIGWATCH, explain, log, needs_root, process_state, profile,
                     run, wait_for)
from watching import ECHO, RECORDING, answers, attach, await_event, events, python, stop

# Samples and signals for as long as nobody writes to it.
BUSY = python("""
    import json, os, select, signal, sys
    signal.signal(signal.SIGUSR1, lambda *_: None)
    print(os.getpid())
    while not select.select([sys.stdin], [], [], 0)[0]:
        json.dumps(list(range(500)))
        signal.raise_signal(signal.SIGUSR1)
    print(sys.stdin.readline(), end="")
""")


def damage(path):
    return [each for each in explain(path)["findings"] if each["kind"] == "recording-damaged"]


@needs_root
def test_sigkill_at_any_moment_leaves_the_target_and_a_readable_file(spawn):
    moments = random.Random(1)
    for number in range(20):
        recorder = spawn(COLLECT, "--with-sigwatch", "-o", f"{number}.swr", "--", *ECHO)
        assert "depth" in recorder.stderr.readline()
        time.sleep(moments.random() ** 3 / 5)  # the moment itself, not a wait for anything
        recorder.kill()
        recorder.wait()
        assert int(recorder.stdout.readline()) and answers(recorder)
        assert damage(f"{number}.swr")


@needs_root
def test_a_killed_recorders_file_has_names(spawn):
    recorder = spawn(COLLECT, "--with-sigwatch", "--", *BUSY)
    recorder.stdout.readline()
    seen = wait_for(lambda: (count := profile(RECORDING)["samples"]) > 200 and count)
    recorder.kill()
    recorder.wait()
    assert answers(recorder)
    report = profile(RECORDING)
    assert report["samples"] >= seen
    assert "_PyEval_EvalFrameDefault" in [each["name"] for each in report["functions"]]
    assert not explain(RECORDING)["recording"]["complete"]


def test_the_first_format_still_reads_whole():
    path = FIXTURES / "format-1.swr"
    verdict = explain(path)
    assert verdict["recording"]["complete"] and not damage(path)
    assert verdict["deaths"][-1]["cause"] == "fd-signal-survived-exec"
    assert [event["id"] for event in log(path)] == list(range(1, len(log(path)) + 1))
    assert "index_catalogue" in [each["name"] for each in profile(path)["functions"]]


def test_cut_and_corrupt_files_say_what_is_missing():
    whole = (FIXTURES / "format-1.swr").read_bytes()
    everything = log(FIXTURES / "format-1.swr")
    for size in 1, 16, 100, len(whole) // 2, len(whole) - 1:
        pathlib.Path("cut.swr").write_bytes(whole[:size])
        *kept, last = log("cut.swr")
        assert kept == everything[:len(kept)] and last["cut_short"]
        assert damage("cut.swr")
    flipped = bytearray(whole)
    flipped[len(whole) // 2] ^= 0xff
    pathlib.Path("flipped.swr").write_bytes(flipped)
    assert damage("flipped.swr")
    assert "damaged" in run(COLLECT, "report", "flipped.swr").stdout
    assert "damaged" in run(SIGWATCH, "log", "--type", "exit", "flipped.swr").stderr


@needs_root
def test_a_full_disk_ends_the_recording_and_not_the_target(spawn):
    os.mkdir("disk")
    recorder = spawn("unshare", "--mount", "sh", "-c",
                     'mount -t tmpfs -o size=32k tmpfs disk && "$@"; status=$?; cp disk/full.swr .;'
                     'exit $status', "sh", COLLECT, "--with-sigwatch", "-o", "disk/full.swr", "--",
                     *BUSY)
    recorder.stdout.readline()
    assert any("No space left on device" in line for line in recorder.stderr)
    assert answers(recorder)
    recorder.communicate()
    assert recorder.returncode == 0
    assert damage("full.swr") and events("signal", "full.swr")


def test_a_file_size_limit_does_not_kill_the_recorder(spawn):
    recorder = spawn(SIGWATCH, "--", *BUSY,
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192)))
    recorder.stdout.readline()
    assert any("File too large" in line for line in recorder.stderr)
    assert answers(recorder)


def test_an_old_file_moves_aside_and_a_live_one_is_refused(spawn):
    pathlib.Path(RECORDING).write_text("first")
    pathlib.Path(RECORDING + ".1").write_text("older")
    target = spawn(*ECHO)
    target.stdout.readline()
    recorder = attach(spawn, target.pid)
    assert f"pid {recorder.pid}" in run(SIGWATCH, "--", "true", status=125).stderr
    stop(recorder)
    assert pathlib.Path(RECORDING + ".1").read_text() == "older"
    assert pathlib.Path(RECORDING + ".2").read_text() == "first"
    assert stat.S_IMODE(os.stat(RECORDING).st_mode) == 0o600
    assert explain(RECORDING)["recording"]["complete"]


@needs_root
def test_output_never_follows_a_planted_link():
    os.mkdir("private")
    pathlib.Path("private/precious").write_text("precious")
    for link, place in ("planted.swr", "private/precious"), ("planted", "private"):
        os.symlink(place, link)
        os.lchown(link, 65534, 65534)
    for path in "planted.swr", "planted/precious":
        assert "link" in run(SIGWATCH, "-o", path, "--", "true", status=125).stderr
        assert "link" in run(COLLECT, "report", FIXTURES / "format-1.swr", "-o", path,
                             status=1).stderr
    assert os.listdir("private") == ["precious"]
    assert pathlib.Path("private/precious").read_text() == "precious"


@needs_root
@pytest.mark.parametrize("backend", ["bpf", "ptrace"])
def test_a_recording_holds_no_environment_and_no_stack_bytes(backend):
    pathlib.Path("secret.c").write_text("""
        #include <signal.h>
        #include <stdlib.h>
        #include <string.h>
        #include <time.h>
        int main(void) {
            char copy[256];
            strcpy(copy, getenv("SECRET"));
            while (clock() < CLOCKS_PER_SEC / 10) signal(SIGUSR1, SIG_IGN);
            return raise(SIGSEGV) + copy[0];
        }""")
    run("gcc", "-o", "secret", "secret.c")
    run(COLLECT, "--with-sigwatch", "--backend", backend, "--", "./secret", "an-argument",
        status=-signal.SIGSEGV, env={**os.environ, "SECRET": "hunter2-hunter2"})
    data, streams, at = pathlib.Path(RECORDING).read_bytes(), [b"", b""], 16
    while at < len(data):
        size = int.from_bytes(data[at + 16:at + 20], "little")
        streams[data[at + 4]] += data[at + 32:at + 32 + size]
        at += 32 + size
    plain = ""
    for stream in streams:
        pathlib.Path("stream.zst").write_bytes(stream)
        plain += run("zstd", "-dc", "stream.zst", status=None).stdout
    assert profile(RECORDING)["samples"] and "an-argument" in plain and "hunter2" not in plain


@pytest.mark.parametrize("signo", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_attached_recorder_stops_with_a_whole_file(spawn, signo):
    target = spawn(*ECHO)
    target.stdout.readline()
    recorder = attach(spawn, target.pid)
    recorder.send_signal(signo)
    assert recorder.wait() == 0
    assert await_event("end")[0]["reason"] == signo.name
    assert answers(target) and process_state(target.pid) != "T"
