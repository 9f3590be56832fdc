"""A traced target behaves as it would untraced, whatever becomes of the recorder."""
import concurrent.futures
import os
import pathlib
import pty
import random
import select
import shlex
import signal
import time

import pytest

from harness import PROGRAMS, explain, log, needs_root, process_state, run, wait_for
from tracing import DEPTHS, TRACEE, attach, launch, ready_pid, status_field, tracer_of, watcher

SELF_CHECKING = PROGRAMS / "self_checking"
KILLS = 200
AT_ONCE = 4


def has_ended(pid):
    return process_state(pid) in (None, "Z")


def in_parallel(function, count):
    with concurrent.futures.ThreadPoolExecutor(AT_ONCE) as pool:
        return list(pool.map(function, range(count)))


@pytest.mark.parametrize("variant", [[], ["threads"]])
@pytest.mark.parametrize("depth", DEPTHS)
def test_ignored_signals_interrupt_nothing(spawn, depth, variant):
    target, _, pid = launch(spawn, depth, SELF_CHECKING, *variant)
    wait_for(lambda: has_ended(pid) or int(status_field(pid, "voluntary_ctxt_switches")) > 600)
    assert target.communicate()[0].startswith("ok ")


@pytest.mark.parametrize("depth", DEPTHS)
def test_restarts_do_not_put_off_a_timeout(depth):
    lines = run(*watcher(depth), "--", TRACEE, "timeouts").stdout.splitlines()
    assert lines == ["timeout on-time", "EAGAIN on-time", "EAGAIN on-time"]


@pytest.mark.parametrize("depth", DEPTHS)
def test_only_real_interruptions_show(spawn, depth):
    target, watch, pid = attach(spawn, depth, TRACEE, "poll-input")

    def send_while_asleep(signo):
        wait_for(lambda: process_state(pid) == "S")
        os.kill(pid, signo)

    for signo in signal.SIGCONT, signal.SIGCHLD, signal.SIGUSR1:
        send_while_asleep(signo)
    assert target.stdout.readline() == "EINTR\n"
    send_while_asleep(signal.SIGSTOP)
    os.waitpid(pid, os.WUNTRACED)
    os.kill(pid, signal.SIGCONT)
    assert target.stdout.readline() == "EINTR\n"
    watch.send_signal(signal.SIGINT)
    assert watch.wait() == 0
    wait_for(lambda: not tracer_of(pid))
    assert target.communicate()[0] == "input\n"


@pytest.mark.parametrize("depth", DEPTHS)
def test_a_stopped_target_stays_stopped(spawn, depth):
    target = spawn(TRACEE, "count-signals")
    pid = ready_pid(target)
    target.send_signal(signal.SIGSTOP)
    os.waitpid(pid, os.WUNTRACED)
    run(*watcher(depth), "--pid", pid, "--duration", "50ms")
    wait_for(lambda: process_state(pid) == "T")
    target.send_signal(signal.SIGCONT)
    assert target.communicate()[0] == "total 0\n"


def test_sigkill_to_the_launcher_at_random_moments(spawn):
    def trial(number):
        watch = spawn(*watcher(DEPTHS[number % 2], f"{number}.swr"), "--", SELF_CHECKING)
        # Some fall in the start-up, which the command may not live to see.
        pid = ready_pid(watch) if number % 5 else None
        keeper = pid and tracer_of(pid)
        time.sleep(random.uniform(0, 0.02))
        watch.kill()
        watch.wait()
        time.sleep(0.01)
        output = watch.communicate()[0]
        assert output.splitlines()[-1].startswith("ok ") if pid or output else True, output
        wait_for(lambda: not keeper or has_ended(keeper))
        return bool(output)

    assert sum(in_parallel(trial, KILLS)) >= KILLS * 4 // 5


def test_sigkill_to_an_attached_recorder_at_random_moments(spawn):
    def trials(number):
        target = spawn(SELF_CHECKING)
        pid = ready_pid(target)
        for trial in range(KILLS // AT_ONCE):
            watch = spawn(*watcher(DEPTHS[trial % 2], f"{number}-{trial}.swr"), "--pid", pid)
            if trial % 5:
                assert "ptrace" in watch.stderr.readline(), target.communicate()
            time.sleep(random.uniform(0, 0.02))
            watch.kill()
            # Its streams end when no process of its own holds them, the keeper's start included.
            watch.communicate()
            wait_for(lambda: not tracer_of(pid))
        assert target.communicate()[0].startswith("ok ")

    in_parallel(trials, AT_ONCE)


def test_attaching_amid_execs_and_new_threads(spawn):
    target = spawn(TRACEE, "churn")
    for trial in range(30):
        run(*watcher(DEPTHS[trial % 2], f"{trial}.swr"), "--pid", target.pid, "--duration", "20ms")
        assert target.pid not in [death["pid"] for death in explain(f"{trial}.swr")["deaths"]]
    target.stdin.close()
    assert target.wait() == 0


def test_the_keeper_is_a_stranger_that_leaves_with_the_last_tracee(spawn):
    _, watch, pid = launch(spawn, "full", TRACEE, "poll-input")
    keeper = tracer_of(pid)
    assert os.getsid(keeper) == keeper
    assert pathlib.Path(f"/proc/{keeper}/cmdline").read_text().strip("\0") == "signal-keeper"
    watch.kill()
    watch.wait()
    assert tracer_of(pid) == keeper
    assert watch.communicate()[0] == "input\n"
    wait_for(lambda: has_ended(keeper))


@pytest.mark.parametrize("depth", DEPTHS)
def test_a_group_kill_arrives_once(spawn, depth):
    target, watch, pid = launch(spawn, depth, TRACEE, "count-signals")
    os.killpg(watch.pid, signal.SIGTERM)
    assert target.stdout.readline() == "caught 1\n"
    # Once the launcher has taken its own, a second SIGTERM would precede the next signal.
    wait_for(lambda: not int(status_field(watch.pid, "ShdPnd"), 16) >> signal.SIGTERM - 1 & 1)
    watch.send_signal(signal.SIGINT)
    assert target.stdout.readline() == "caught 2\n"
    assert target.communicate()[0] == "total 2\n"
    assert [event["signo"] for event in log("out.swr") if event["type"] == "delivery"] == [
        signal.SIGTERM, signal.SIGINT]


@pytest.mark.parametrize("mode", ["untraced-child", "own-filter"])
def test_the_filter_changes_no_result(mode):
    run(TRACEE, mode)
    run(*watcher(), "--", TRACEE, mode)


@needs_root
@pytest.mark.parametrize("depth", DEPTHS)
def test_a_namespaces_init_dies_of_its_fault(depth):
    run(*watcher(depth), "--", "unshare", "--pid", "--fork", TRACEE, "fault",
        status=-signal.SIGSEGV)


class Terminal:
    """An interactive bash on a pseudo-terminal."""

    def __init__(self):
        self.pid, self.master = pty.fork()
        if not self.pid:
            os.execvpe("bash", ["bash", "--norc", "--noediting", "-i"],
                       {"PS1": "prompt> ", "PATH": os.environ["PATH"], "HISTFILE": ""})
        self.unread = ""

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, text):
        """Returns what came before it."""
        while text not in self.unread:
            assert select.select([self.master], [], [], 30)[0], self.unread
            self.unread += os.read(self.master, 4096).decode(errors="replace")
        before, _, self.unread = self.unread.partition(text)
        return before


@pytest.fixture
def terminal():
    shell = Terminal()
    yield shell
    os.close(shell.master)
    os.waitpid(shell.pid, 0)


@pytest.mark.parametrize("depth", DEPTHS)
def test_job_control_in_a_terminal(terminal, depth):
    command = [*watcher(depth), "--", TRACEE, "count-signals"]
    terminal.type(shlex.join(map(str, command)) + "\n")
    terminal.expect("ready ")
    pid = int(terminal.expect("\n").split()[0])
    for count in 1, 2:
        terminal.type("\x1a")
        terminal.expect("Stopped")
        terminal.expect("prompt> ")
        assert process_state(pid) in "tT"
        terminal.type("fg\n")
        wait_for(lambda: process_state(pid) == "S")
        terminal.type("\x03")
        terminal.expect(f"caught {count}")
    terminal.type("\n")
    terminal.expect("total 2")
    terminal.expect("prompt> ")
    terminal.type("echo status $?\n")
    terminal.expect("status 0")


def test_ctrl_c_ends_a_command_and_is_explained(terminal):
    terminal.type(shlex.join(map(str, [*watcher(), "--", TRACEE, "poll-input"])) + "\n")
    terminal.expect("ready ")
    terminal.type("\x03")
    assert "/dev/pts/" in terminal.expect("prompt> ")
    terminal.type("echo status $?\n")
    terminal.expect("status 130")
