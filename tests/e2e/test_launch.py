"""As a launcher, a recorder is a transparent wrapper."""
import os
import resource
import signal

import pytest

from harness import (COLLECT, PROGRAMS, SIGWATCH, explain, needs_root, process_state, run, suspend,
                     wait_for)
from watching import ECHO, RECORDING, answers, await_event, events, python

RECORDERS = [
    pytest.param([SIGWATCH, "--backend", "bpf"], id="bpf", marks=needs_root),
    pytest.param([SIGWATCH, "--backend", "ptrace"], id="ptrace"),
    pytest.param([COLLECT, "--no-sigwatch"], id="no-watcher"),
]
each_recorder = pytest.mark.parametrize("recorder", RECORDERS)

COUNT_TERMS = python("""
    import os, signal
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN, signal.SIGRTMIN + 1])
    print(os.getpid())
    count = 0
    while signal.sigwait([signal.SIGRTMIN, signal.SIGRTMIN + 1]) == signal.SIGRTMIN:
        count += 1
    print(count)
""")


def odd_inheritance():
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, 4000))
    os.dup2(1, 9)
    os.close(0)


@each_recorder
@pytest.mark.parametrize("command", [
    ["grep", "-E", "^(Sig(Blk|Ign|Cgt|Pnd)|Umask)", "/proc/self/status"],
    ["cat", "/proc/self/limits"], ["ls", "/proc/self/fd"], ["env"], ["nice"]],
    ids=lambda command: command[0])
def test_the_command_inherits_what_it_would_have(recorder, command):
    options = {"preexec_fn": odd_inheritance, "close_fds": False}
    assert run(*recorder, "--", *command, **options).stdout == run(*command, **options).stdout


@each_recorder
def test_it_ends_as_the_command_did(recorder):
    run(*recorder, "--", "sh", "-c", "exit 42", status=42)
    assert explain(RECORDING)["deaths"][-1]["exit_code"] == 42
    run(*recorder, "--", "sh", "-c", "kill -ABRT $$", status=-signal.SIGABRT)
    assert explain(RECORDING)["deaths"][-1]["signal"] == "SIGABRT"


@each_recorder
def test_a_signal_is_passed_on_in_its_senders_name(recorder, spawn):
    launcher = spawn(*recorder, "--", *ECHO)
    pid = int(launcher.stdout.readline())
    launcher.terminate()
    assert launcher.wait() == -signal.SIGTERM
    [death] = explain(RECORDING)["deaths"]
    assert (death["pid"], death["cause"]) == (pid, "killed-by-process")
    assert death["culprit"]["pid"] == os.getpid()


@each_recorder
def test_a_group_send_arrives_once(recorder, spawn):
    """Real-time signals queue, so a double would be counted."""
    launcher = spawn(*recorder, "--", *COUNT_TERMS)
    launcher.stdout.readline()
    os.killpg(launcher.pid, signal.SIGRTMIN)
    os.kill(launcher.pid, signal.SIGRTMIN + 1)
    assert launcher.communicate()[0] == "1\n"


@each_recorder
def test_the_launcher_does_not_hold_the_commands_output_open(recorder, spawn):
    launcher = spawn(*recorder, "--", "sh", "-c", "exec >&-; read line")
    assert launcher.stdout.read() == ""
    assert launcher.poll() is None


@each_recorder
def test_duration_finishes_the_file_and_leaves_the_command(recorder, spawn):
    launcher = spawn(*recorder, "--duration", "100ms", "--", *ECHO)
    launcher.stdout.readline()
    await_event("end")
    assert explain(RECORDING)["recording"]["complete"]
    assert answers(launcher)
    launcher.stdin.close()
    assert launcher.wait() == 0


@each_recorder
def test_no_helper_outlives_the_run(recorder):
    children = run(*recorder, "--", "sh", "-c", "cat /proc/$PPID/task/*/children").stdout.split()
    assert len(children) > 1
    for child in children:
        wait_for(lambda: process_state(child) in (None, "Z"))


@needs_root
def test_the_live_view_folds_timer_ticks():
    shown = run(SIGWATCH, "--", *python("""
        import signal
        ticks = []
        signal.signal(signal.SIGALRM, lambda *_: ticks.append(0))
        signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
        while len(ticks) < 200:
            signal.pause()
        signal.setitimer(signal.ITIMER_REAL, 0)
    """)).stderr
    lines = [line for line in shown.splitlines() if "SIGALRM via itimer" in line]
    counts = [int(line.split("× ")[1].split()[0]) if "×" in line else 1 for line in lines]
    assert len(lines) < 10
    assert sum(counts) == len(events("signal", signo=signal.SIGALRM)) >= 200


@needs_root
def test_names_from_the_target_stay_text():
    os.symlink("/bin/sh", "\x1b[2J\nsh")
    shown = run(SIGWATCH, "--", "./\x1b[2J\nsh", "-c", "kill $$", "\x1b]0;title\x07", status=-15)
    for text in shown.stderr, run(SIGWATCH, "log").stdout, run(SIGWATCH, "explain").stdout:
        assert "\x1b" not in text and "\\x1b[2J\\nsh" in text


@each_recorder
def test_the_commands_own_group_send_does_not_swallow_a_later_signal(recorder, spawn):
    launcher = spawn(*recorder, "--", "sh", "-c",
                     "trap : TERM; kill -TERM 0; trap - TERM; echo; read line")
    launcher.stdout.readline()
    wait_for(lambda: not pending_in_family(launcher.pid))
    launcher.terminate()
    assert launcher.wait() == -signal.SIGTERM


def pending_in_family(pid):
    """Whether the launcher or its witness has yet to take a SIGTERM."""
    children = run("sh", "-c", f"cat /proc/{pid}/task/*/children").stdout.split()
    masks = run("ps", "-o", "pending=", pid, *children).stdout.split()
    return any(int(mask, 16) >> signal.SIGTERM - 1 & 1 for mask in masks)


@needs_root
def test_of_two_senders_the_first_is_credited(spawn):
    launcher = spawn(SIGWATCH, "--", *ECHO)
    launcher.stdout.readline()
    suspend(launcher)
    launcher.send_signal(40)
    run("/bin/kill", "-40", launcher.pid)
    launcher.send_signal(signal.SIGCONT)
    assert launcher.wait() == -40
    assert explain(RECORDING)["deaths"][0]["culprit"]["pid"] == os.getpid()


@each_recorder
def test_a_stream_of_signals_starves_nothing(recorder, spawn):
    launcher = spawn(*recorder, "--", PROGRAMS / "storm", "catch")
    launcher.stdout.readline()
    spawn("sh", "-c", f"while kill -USR1 {launcher.pid}; do :; done")
    launcher.terminate()
    wait_for(lambda: process_state(launcher.pid) == "Z")
    assert explain(RECORDING)["deaths"][0]["signal"] == "SIGTERM"
