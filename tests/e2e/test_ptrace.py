"""The ptrace back end: what it records, and what it refuses."""
import json
import os
import pathlib
import shutil
import signal
import subprocess

import pytest

from guest import run_in_guest
from harness import (AS_NOBODY, COLLECT, PROGRAMS, PYTHON, SIGWATCH, explain, log, needs_root,
                     process_state, profile, run, wait_for)
from tracing import DEPTHS, TRACEE, attach, launch, ready_pid, status_field, tracer_of, watcher


def events(kind, signo=None):
    return [event for event in log("out.swr")
            if event["type"] == kind and signo in (None, event.get("signo"))]


def death_of(pid):
    return next(death for death in explain("out.swr")["deaths"] if death["pid"] == pid)


def functions(stack):
    return [frame["function"] for frame in stack]


@needs_root
@pytest.mark.parametrize("recorder", [["./sigwatch"], ["./collect", "--with-sigwatch"]])
def test_unprivileged_user_gets_the_sender(public, spawn, recorder):
    shutil.copy(TRACEE, public)
    watch = spawn(*AS_NOBODY, *recorder, "-o", "out.swr", "--", "./tracee", "poll-input")
    pid = ready_pid(watch)
    os.kill(pid, signal.SIGTERM)
    assert watch.wait() == -signal.SIGTERM
    assert explain("out.swr")["recording"]["backends"] == ["ptrace"]
    death = death_of(pid)
    assert (death["cause"], death["certainty"]) == ("killed-by-process", "proven")
    assert death["culprit"]["pid"] == os.getpid()


@pytest.mark.parametrize("prefix", [[], ["prlimit", "--sigpending=0"]], ids=["", "without-siginfo"])
@pytest.mark.parametrize("depth", DEPTHS)
def test_each_signal_is_recorded_once(depth, prefix):
    run(*watcher(depth), "--", *prefix, TRACEE, "storm", 500)
    assert len(events("signal", signal.SIGUSR1)) == len(events("delivery", signal.SIGUSR1)) == 500


@pytest.mark.parametrize("depth", DEPTHS)
def test_signals_between_tracees_are_recorded_once(spawn, depth):
    watch = spawn(*watcher(depth), "--", PROGRAMS / "self_checking")
    pid = ready_pid(watch)
    wait_for(lambda: len(events("fork")) > 10)
    rounds = int(watch.communicate()[0].split()[1])
    children = [event["child"] for event in events("fork")]
    assert len(children) == rounds
    assert [event["sender"]["pid"] for event in events("signal", signal.SIGWINCH)] == children
    assert len(events("signal", signal.SIGRTMIN)) == 3 * rounds
    assert {event["pid"] for event in events("delivery", signal.SIGRTMIN)} == {pid}


def test_a_watched_senders_sigkill_has_its_stack():
    run(*watcher(), "--", "bash", "-c", "sleep 100 & kill -KILL $!; wait")
    death, = (death for death in explain("out.swr")["deaths"] if death["signo"] == signal.SIGKILL)
    assert death["cause"] == "killed-by-process"
    assert "kill_builtin" in functions(death["culprit"]["stack"])


def test_an_outsiders_sigkill_blames_nobody(spawn):
    watch = spawn(*watcher(), "--", TRACEE, "poll-input")
    pid = ready_pid(watch)
    os.kill(pid, signal.SIGKILL)
    watch.wait()
    assert (death_of(pid)["cause"], death_of(pid)["culprit"]) == ("unknown", None)


@pytest.mark.parametrize("way", ["sigwait", "signalfd"])
@pytest.mark.parametrize("start", [launch, attach])
def test_signals_that_are_read_have_senders(spawn, start, way):
    target, watch, pid = start(spawn, "full", TRACEE, "read-signal", way)
    os.kill(pid, signal.SIGTERM)
    assert target.wait() == watch.wait() == 0
    assert death_of(pid)["cause"] == "exit-after-signal"
    assert death_of(pid)["culprit"]["pid"] == os.getpid()


def test_a_sender_younger_than_the_watch_is_named_if_older_than_its_signal(spawn):
    _, watch, pid = launch(spawn, "full", TRACEE, "read-signal", "signalfd")
    sender = spawn("sh", "-c", f"echo; read line; kill {pid}; read line")
    sender.stdout.readline()
    # From here on the keeper wakes only to look for pending signals.
    wait_for(lambda: pathlib.Path(f"/proc/{pid}/syscall").read_text().startswith("0 ")
             and process_state(pid) == "S")
    for _ in range(5):
        sleeps = status_field(tracer_of(pid), "voluntary_ctxt_switches")
        wait_for(lambda: status_field(tracer_of(pid), "voluntary_ctxt_switches") != sleeps)
    print(file=sender.stdin, flush=True)
    assert watch.wait() == 0
    assert death_of(pid)["culprit"]["comm"] == "sh"


@pytest.mark.parametrize("depth", DEPTHS)
@pytest.mark.parametrize("start", [launch, attach])
def test_exec_from_a_second_thread(spawn, start, depth):
    target, watch, pid = start(spawn, depth, TRACEE, "exec-in-thread")
    target.stdin.close()
    assert target.wait() == -signal.SIGUSR2
    watch.wait()
    assert events("exec")[-1]["old_tid"] != pid
    assert [(end["pid"], end["signo"]) for end in events("exit")] == [(pid, signal.SIGUSR2)]


def test_attach_to_a_process_whose_leader_has_left(spawn):
    target = spawn(TRACEE, "leader-leaves")
    wait_for(lambda: process_state(target.pid) == "Z")
    watch = spawn(*watcher("light"), "--pid", target.pid)
    watch.stderr.readline()
    target.stdin.close()
    assert watch.wait() == 0
    assert death_of(target.pid)["cause"] == "self-signal"


def test_32_bit_calls_are_watched():
    run(*watcher(), "--", TRACEE, "compat-kill", status=-signal.SIGKILL)
    sent, = events("signal", signal.SIGKILL)
    assert (sent["via"], sent["sender"]["pid"]) == ("kill", sent["pid"])


@needs_root
def test_pids_in_a_namespace_are_translated():
    run(*watcher(), "--", "unshare", "--pid", "--fork", "sh", "-c", "sleep 100 & kill $!; wait")
    sent, = events("signal", signal.SIGTERM)
    fork = events("fork")[-1]
    assert (sent["pid"], sent["sender"]["pid"]) == (fork["child"], fork["pid"])


def test_killing_the_keeper_ends_a_filtered_command_and_says_why(spawn):
    _, watch, pid = launch(spawn, "full", TRACEE, "poll-input")
    os.kill(tracer_of(pid), signal.SIGKILL)
    assert watch.wait() == -signal.SIGKILL
    assert death_of(pid)["cause"] == "tracer-exit"
    assert death_of(pid)["culprit"]["comm"] == "signal-keeper"


@pytest.mark.parametrize("start", [launch, attach])
def test_killing_the_keeper_spares_an_unfiltered_target(spawn, start):
    target, watch, pid = start(spawn, "light", TRACEE, "poll-input")
    os.kill(tracer_of(pid), signal.SIGKILL)
    wait_for(lambda: not tracer_of(pid))
    assert target.communicate()[0] == "input\n"
    assert watch.wait() == 0
    assert "signal-keeper" in json.dumps(explain("out.swr")["recording"]["blind_spots"])


@needs_root
@pytest.mark.parametrize("grant, words", [(["chmod", "u+s"], "is set-user-id"),
                                          (["chmod", "g+s"], "is set-group-id"),
                                          (["/sbin/setcap", "cap_kill+ep"], "file capabilities")])
def test_privileged_commands_are_refused(public, grant, words):
    shutil.copy("/usr/bin/touch", public)
    run(*grant, "touch")
    done = run(*AS_NOBODY, "./sigwatch", "--", "./touch", "ran", status=125)
    assert words in done.stderr and "sudo" in done.stderr
    assert not os.path.exists("ran")


@needs_root
def test_a_descendant_that_loses_its_privilege_is_reported(public):
    shutil.copy("/usr/bin/id", public)
    os.chmod("id", 0o4755)
    run(*AS_NOBODY, "./sigwatch", "-o", "out.swr", "--", "sh", "-c", "./id -u")
    assert events("exec")[-1]["privilege_withheld"]
    assert run(*watcher(), "--", *AS_NOBODY, "./id", "-u").stdout == "0\n"


@needs_root
@pytest.mark.parametrize("prefix, mode, reason", [
    ([], "poll-input", "belongs to another user (uid 0)"),
    (AS_NOBODY, "undumpable", "not dumpable"),
    (AS_NOBODY + ["strace", "-o", "/dev/null"], "poll-input", "strace (pid"),
])
def test_a_refusal_to_attach_gives_the_reason(public, spawn, prefix, mode, reason):
    shutil.copy(TRACEE, public)
    pid = ready_pid(spawn(*prefix, "./tracee", mode))
    done = run(*AS_NOBODY, "./sigwatch", "--pid", pid, status=125)
    assert f"can't attach to {pid} (tracee)" in done.stderr and reason in done.stderr


def test_a_traced_recorder_names_its_tracer():
    done = run("strace", "-f", "-o", "/dev/null", *watcher(), "--", "true", status=125)
    assert "strace (pid" in done.stderr


def test_yama():
    done = run_in_guest("""
        cd /tmp
        as_nobody="setpriv --reuid=65534 --regid=65534 --clear-groups"
        $as_nobody sleep 100 &
        for scope in 1 2 3; do
            echo $scope > /proc/sys/kernel/yama/ptrace_scope
            $as_nobody sigwatch -- sh -c 'kill -ABRT $$' > /job/launch$scope 2>&1
            $as_nobody sigwatch --pid $! > /job/attach$scope 2>&1
            [ $scope != 1 ] || $as_nobody sigwatch doctor > /job/doctor
        done; kill $!""", programs=["setpriv"])
    said = {name: open(name).read() for name in os.listdir()}
    assert "SIGABRT" in said["launch1"] and "kill" in said["launch1"], done.stderr
    for name in "attach1", "attach2", "attach3", "launch2", "launch3":
        assert f"kernel.yama.ptrace_scope is {name[-1]}" in said[name]
    assert "sudo sysctl kernel.yama.ptrace_scope=0" in said["doctor"]


@pytest.mark.parametrize("recorder", [[SIGWATCH], [COLLECT, "--with-sigwatch"]])
def test_launching_needs_nothing_newer_than_linux_3_10(recorder):
    script = "import os, time\nwhile time.process_time() < 0.2: pass\nos.abort()"
    run(PROGRAMS / "old_kernel", *recorder, "-o", "out.swr", "--", PYTHON, "-c", script,
        status=-signal.SIGABRT)
    report = explain("out.swr")
    assert report["recording"]["backends"] == ["ptrace"]
    assert report["deaths"][0]["cause"] == "self-signal"
    assert "abort" in functions(report["deaths"][0]["culprit"]["stack"])
    assert recorder == [SIGWATCH] or profile("out.swr")["samples"] > 20


@pytest.mark.parametrize("recorder", [[SIGWATCH], [COLLECT, "--with-sigwatch"]])
def test_attaching_needs_nothing_newer_than_linux_3_10(spawn, recorder):
    target = spawn(TRACEE, "poll-input")
    watch = spawn(PROGRAMS / "old_kernel", *recorder, "-o", "out.swr", "--pid", ready_pid(target),
                  stdout=subprocess.DEVNULL)
    assert "ptrace" in watch.stderr.readline()
    target.terminate()
    assert watch.wait() == 0
    assert death_of(target.pid)["culprit"]["pid"] == os.getpid()
