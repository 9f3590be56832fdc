"""Under load and hostile circumstances, the target is unharmed and the books balance."""
import fcntl
import os
import resource
import signal
import subprocess

import pytest

from harness import COLLECT, PROGRAMS, SIGWATCH, explain, needs_root, run
from watching import ECHO, RECORDING, answers, attach, await_event, events, python, stop

BACKENDS = [pytest.param("bpf", marks=needs_root), "ptrace"]


@pytest.mark.parametrize("backend", BACKENDS)
def test_stress_ng_passes_and_every_fork_has_its_exit(backend):
    stressors = [word for name, operations in [
        ("signal", 2000), ("sigq", 2000), ("sigsegv", 500), ("fork", 300), ("pthread", 500),
        ("timer", 2000)] for word in (f"--{name}", 1, f"--{name}-ops", operations)]
    run(COLLECT, "--with-sigwatch", "--backend", backend, "--", "stress-ng", "--verify",
        "--timer-freq", 5000, *stressors)
    verdict = explain(RECORDING)
    born = len(events("fork", thread=False)) + 1
    assert verdict["recording"]["complete"] and born > 300
    assert len(verdict["deaths"]) == born or verdict["recording"]["lost_events"]


@pytest.mark.parametrize("backend", BACKENDS)
def test_two_thousand_threads(spawn, backend):
    target = spawn(*python("""
        import sys, threading
        threading.stack_size(1 << 16)
        for _ in range(2000):
            threading.Thread(target=threading.Event().wait, daemon=True).start()
        print()
        sys.stdin.read()
    """))
    target.stdout.readline()
    recorder = attach(spawn, target.pid, "--with-sigwatch", "--backend", backend, program=COLLECT)
    target.terminate()
    recorder.communicate()
    assert len({event["tid"] for event in events("thread", snapshot=True)}) == 2001
    assert explain(RECORDING)["deaths"][0]["culprit"]["pid"] == os.getpid()


@pytest.mark.parametrize("limit", [5, 9, 14, 20, 28, 40, 64])
def test_a_low_descriptor_limit_gives_a_whole_run_or_a_refusal(limit):
    done = run(COLLECT, "--with-sigwatch", "--", "echo", "ran", status=None,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)))
    if done.returncode == 0:
        assert done.stdout == "ran\n" and explain(RECORDING)["recording"]["complete"]
    else:
        assert (done.returncode, done.stdout, limit < 64) == (125, "", True)
        assert "Too many open files" in done.stderr or "ulimit" in done.stderr
        assert not os.listdir()


@pytest.mark.parametrize("trouble", ["closed", "broken", "stalled"])
def test_trouble_with_standard_error_stops_nothing(trouble):
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    if trouble == "broken":
        os.close(reader)
    status = subprocess.call([SIGWATCH, "--", "sh", "-c", "kill -USR1 $$"], stderr=writer,
                             preexec_fn=lambda: trouble == "closed" and os.close(2))
    assert status == -signal.SIGUSR1 and explain(RECORDING)["recording"]["complete"]


@needs_root
def test_a_stalled_disk_loses_only_routine_signals_and_says_so(spawn):
    os.mkfifo("disk")
    reader = os.open("disk", os.O_RDONLY | os.O_NONBLOCK)
    launcher = spawn(SIGWATCH, "-o", "disk", "--", "sh", "-c",
                     f"{PROGRAMS}/storm self 2000000; kill $$", stderr=subprocess.DEVNULL)
    assert float(launcher.stdout.readline()) > 0
    os.set_blocking(reader, True)
    with open(RECORDING, "wb") as copy:
        subprocess.check_call("cat", stdin=reader, stdout=copy)
    losses = {(event["kind"], event["reason"]) for event in events("loss")}
    assert ("signals", "the disk did not keep up") in losses and "events" not in dict(losses)
    assert explain(RECORDING)["deaths"][-1]["cause"] == "self-signal"


@needs_root
def test_several_recorders_on_one_target_agree(spawn):
    target = spawn(*ECHO)
    target.stdout.readline()
    recorders = {
        "a.swr": attach(spawn, target.pid, "-o", "a.swr"),
        "b.swr": attach(spawn, target.pid, "-o", "b.swr", "--backend", "ptrace"),
        "c.swr": attach(spawn, target.pid, "-o", "c.swr", program=COLLECT),
    }
    stop(attach(spawn, target.pid, program=COLLECT))
    assert answers(target)
    target.terminate()
    for path, recorder in recorders.items():
        recorder.communicate()
        assert explain(path)["deaths"][0]["culprit"]["pid"] == os.getpid()


@needs_root
def test_short_lived_children_leak_no_descriptors(spawn):
    launcher = spawn(COLLECT, "--with-sigwatch", "--", "sh", "-c",
                     f"while read count; do {PROGRAMS}/storm forks $count; kill -WINCH $$; done")
    counts = []
    for number, children in enumerate([50, 1000], 1):
        launcher.stdin.write(f"{children}\n")
        launcher.stdin.flush()
        launcher.stdout.readline()
        await_event("signal", signo=signal.SIGWINCH, count=number)
        counts.append(len(os.listdir(f"/proc/{launcher.pid}/fd")))
    assert counts[1] <= counts[0] + 8
