"""Under load and hostile circumstances, the target is unharmed and the books balance."""
import fcntl
import os
import pathlib
import resource
import signal
import subprocess

import pytest

from harness import (COLLECT, PROGRAMS, SIGWATCH, explain, needs_root, process_state, run, suspend,
                     wait_for)
from tracing import TRACEE, ready_pid
from watching import ECHO, RECORDING, answers, attach, await_event, events, python, stop

SELF_CHECKING = PROGRAMS / "self_checking"
each_recorder = pytest.mark.parametrize("recorder", [
    pytest.param([*program, "--backend", backend], id=f"{program[0].name}-{backend}",
                 marks=[needs_root] if backend == "bpf" else [])
    for program in ([SIGWATCH], [COLLECT, "--with-sigwatch"]) for backend in ("bpf", "ptrace")])


@each_recorder
def test_stress_ng_passes_and_every_fork_has_its_exit(recorder):
    stressors = [word for name, operations in [
        ("signal", 2000), ("sigq", 2000), ("sigsegv", 500), ("fork", 300), ("pthread", 500),
        ("timer", 500)] for word in (f"--{name}", 1, f"--{name}-ops", operations)]
    # It probes pids at random, so it gets a namespace with only its own.
    run(*recorder, "--", "unshare", "--map-current-user", "--pid", "--fork", "--mount-proc",
        "stress-ng", "--verify", "--timer-freq", 1000, *stressors)
    verdict = explain(RECORDING)
    born = len(events("fork", thread=False)) + 1
    lost = verdict["recording"]["lost_events"]
    assert verdict["recording"]["complete"] and born + lost > 300
    assert abs(len(verdict["deaths"]) - born) <= lost


@each_recorder
def test_two_thousand_threads(spawn, recorder):
    target = spawn(*python("""
        import sys, threading
        threading.stack_size(1 << 16)
        for _ in range(2000):
            threading.Thread(target=threading.Event().wait, daemon=True).start()
        print()
        sys.stdin.read()
    """))
    target.stdout.readline()
    attached = attach(spawn, target.pid, *recorder[1:], program=recorder[0])
    target.terminate()
    attached.communicate()
    assert target.wait() == -signal.SIGTERM
    assert len({event["tid"] for event in events("thread", snapshot=True)}) == 2001
    assert explain(RECORDING)["deaths"][0]["culprit"]["pid"] == os.getpid()


@each_recorder
def test_a_low_descriptor_limit_gives_a_whole_run_or_a_refusal(recorder):
    for limit in 5, 8, 9, 14, 28, 40, 59, 64, 64 + 8 * os.cpu_count():
        done = run(*recorder, "--", "echo", "ran", status=None,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)))
        if done.returncode == 0:
            answer = explain(RECORDING)
            assert done.stdout == "ran\n" and answer["recording"]["complete"], limit
            assert [death["exit_code"] for death in answer["deaths"]] == [0], limit
            os.remove(RECORDING)
        else:
            assert (done.returncode, done.stdout, os.listdir()) == (125, "", []), limit
            assert "Too many open files" in done.stderr or "ulimit" in done.stderr, limit
    assert done.returncode == 0


@each_recorder
@pytest.mark.parametrize("trouble", ["closed", "broken", "stalled"])
def test_trouble_with_standard_error_stops_nothing(trouble, recorder):
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    if trouble == "broken":
        os.close(reader)
    status = subprocess.call([*recorder, "--", "sh", "-c", "kill -USR1 $$"], stderr=writer,
                             preexec_fn=lambda: trouble == "closed" and os.close(2))
    assert status == -signal.SIGUSR1 and explain(RECORDING)["recording"]["complete"]


@each_recorder
def test_a_stopped_recorder_loses_only_what_it_counts(spawn, recorder):
    """Either count is more than the back end's ring holds."""
    count = 300000 if "bpf" in recorder else 35000
    launcher = spawn(*recorder, "--depth", "full", "--", TRACEE, "storm-on-cue", count)
    pid = ready_pid(launcher)
    suspend(launcher)
    launcher.stdin.close()
    wait_for(lambda: process_state(pid) == "Z", seconds=100)
    launcher.send_signal(signal.SIGCONT)
    assert launcher.wait() == -signal.SIGABRT
    lost = sum(event["count"] for event in events("loss", kind="signals"))
    kept = run(SIGWATCH, "log", "--type", "signal,delivery", "--signal", "USR1").stdout.count("\n")
    # The few signals that the launcher got meanwhile may be among the lost.
    assert lost > 0 and 0 <= lost + kept - 2 * count <= 8
    [death] = explain(RECORDING)["deaths"]
    assert death["cause"] == "self-signal"


@needs_root
@each_recorder
def test_a_full_disk_ends_the_recording_and_not_the_target(spawn, recorder):
    launcher = spawn("unshare", "--mount", "sh", "-c", """
        mkdir disk && mount -t tmpfs -o size=8k tmpfs disk && "$@" && cp disk/full.swr .
        """, "sh", *recorder, "-o", "disk/full.swr", "--", SELF_CHECKING)
    assert any("No space left on device" in line for line in launcher.stderr)
    assert launcher.communicate()[0].splitlines()[-1].startswith("ok ")
    assert launcher.returncode == 0
    assert "recording-damaged" in [each["kind"] for each in explain("full.swr")["findings"]]


def stalled_disk():
    """Makes a file named disk that takes a page and no more, until `unstall`."""
    os.mkfifo("disk")
    reader = os.open("disk", os.O_RDONLY | os.O_NONBLOCK)
    fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 4096)
    return open(reader, "rb")


def unstall(disk):
    os.set_blocking(disk.fileno(), True)
    with disk:
        pathlib.Path(RECORDING).write_bytes(disk.read())


@each_recorder
def test_a_stalled_disk_holds_up_nothing(spawn, recorder):
    disk = stalled_disk()
    launcher = spawn(*recorder, "-q", "-o", "disk", "--", TRACEE, "storm", 3000)
    assert float(launcher.stdout.readline()) > 0
    unstall(disk)
    assert launcher.wait() == 0 and os.path.getsize(RECORDING) > 4096
    recording = explain(RECORDING)["recording"]
    kept = len(events("delivery", signo=signal.SIGUSR1))
    assert recording["complete"] and kept <= 3000 <= kept + recording["lost_events"]


@needs_root
def test_a_disk_far_behind_loses_only_routine_signals_and_says_so(spawn):
    disk = stalled_disk()
    with open("said", "w") as said:
        launcher = spawn(SIGWATCH, "-o", "disk", "--", "sh", "-c",
                         f"while read line; do {PROGRAMS}/storm self 200000; done; kill $$",
                         stderr=said)
    while "the disk did not keep up" not in pathlib.Path("said").read_text():
        print(file=launcher.stdin, flush=True)
        assert float(launcher.stdout.readline()) > 0
    launcher.stdin.close()
    unstall(disk)
    assert {event["kind"] for event in events("loss", reason="the disk did not keep up")} == {
        "signals"}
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
    second_tracer = run(COLLECT, "--with-sigwatch", "--backend", "ptrace", "--pid", target.pid,
                        "-o", "d.swr", status=125)
    assert "signal-keeper" in second_tracer.stderr and answers(target)
    target.terminate()
    for path, recorder in recorders.items():
        recorder.communicate()
        assert explain(path)["deaths"][0]["culprit"]["pid"] == os.getpid()


@each_recorder
def test_short_lived_children_leak_no_descriptors(spawn, recorder):
    launcher = spawn(*recorder, "-q", "--", "sh", "-c",
                     f"while read count; do {PROGRAMS}/storm forks $count; kill -WINCH $$; done")
    counts = []
    for number, children in enumerate([20, 200], 1):
        launcher.stdin.write(f"{children}\n")
        launcher.stdin.flush()
        launcher.stdout.readline()
        await_event("signal", signo=signal.SIGWINCH, count=number)
        counts.append(len(os.listdir(f"/proc/{launcher.pid}/fd")))
    assert counts[1] <= counts[0] + 8
