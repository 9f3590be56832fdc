"""What the BPF back end records."""
import errno
import os
import pathlib
import signal
import subprocess

import pytest

from harness import (AS_NOBODY, BUILD, COLLECT, PROGRAMS, PYTHON, ROOT, SIGWATCH, explain, log,
                     needs_root, profile, run, suspend)
from watching import ECHO, RECORDING, attach, events, functions, python, stop

pytestmark = needs_root

SEND_EVERY_WAY = """
    import ctypes, os, signal, struct, sys
    pid, signo = int(sys.argv[1]), int(sys.argv[2])
    libc = ctypes.CDLL(None, use_errno=True)
    forged = struct.pack("iiiiii104x", signo, 0, -1, 0, 1, 0)
    for call in [(62, pid, signo), (62, -pid, signo), (200, pid, signo), (234, pid, pid, signo),
                 (129, pid, signo, forged), (297, pid, pid, signo, forged),
                 (424, os.pidfd_open(pid), signo, None, 0)]:
        print(ctypes.get_errno() if libc.syscall(*call) else 0)
"""
WAYS = [("kill", "process"), ("kill", "group"), ("tkill", "thread"), ("tgkill", "thread"),
        ("rt_sigqueueinfo", "process"), ("rt_tgsigqueueinfo", "thread"),
        ("pidfd_send_signal", "process")]


@pytest.mark.parametrize("user, signo, result, error", [
    ([], signal.SIGWINCH, "ignored", 0), ([], 0, "probe", 0),
    (AS_NOBODY, signal.SIGKILL, "denied", errno.EPERM)], ids=["sent", "probe", "denied"])
def test_every_way_to_send_from_outside(spawn, user, signo, result, error):
    target = spawn(*ECHO)
    target.stdout.readline()
    recorder = attach(spawn, target.pid)
    command = [*python(SEND_EVERY_WAY), str(target.pid), str(int(signo))]
    assert run(*user, *command, cwd="/").stdout.split() == [str(error)] * len(WAYS)
    stop(recorder)
    signals = events("signal")
    assert [(event["via"], event["scope"]) for event in signals] == WAYS
    for event in signals:
        assert (event["pid"], event["signo"], event["result"]) == (target.pid, signo, result)
        sender = event["sender"]
        assert sender["cmdline"] == command and sender["exe"] == os.path.realpath(PYTHON)
        assert sender["uid"] == (65534 if user else 0) and sender["cgroup"].startswith("/")
        assert sender["ancestors"][0]["pid"] == os.getpid()
        assert event["stack"] is None


def test_a_send_to_an_outsider_has_the_callers_stack(spawn):
    outsider = spawn(*ECHO)
    run(SIGWATCH, "--", "/bin/kill", "-WINCH", outsider.pid)
    [event] = events("signal", pid=outsider.pid)
    assert event["sender"]["comm"] == "kill" and "kill" in functions(event)[0]


def test_bystanders_are_not_recorded(spawn):
    target, bystander = spawn(*ECHO), spawn(*ECHO)
    target.stdout.readline()
    recorder = attach(spawn, target.pid)
    os.kill(bystander.pid, 0)
    bystander.kill()
    bystander.wait()
    stop(recorder)
    assert {event["pid"] for event in log(RECORDING)} == {0, recorder.pid, target.pid}


SET_STATE = """
    import faulthandler, fcntl, os, signal, sys
    faulthandler.enable()
    signal.signal(signal.SIGPROF, print)
    signal.setitimer(signal.ITIMER_PROF, 100, 50)
    reader, writer = os.pipe()
    fcntl.fcntl(reader, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(reader, fcntl.F_SETSIG, 38)
    fcntl.fcntl(reader, fcntl.F_SETFL, os.O_ASYNC)
    os.setresuid(0, 1, 0)
    print(os.getpid(), reader)
    sys.stdin.read()
"""


@pytest.mark.parametrize("attached", [False, True], ids=["seen", "found"])
def test_handlers_stacks_timers_descriptors_and_credentials(spawn, attached):
    target = spawn(*([] if attached else [SIGWATCH, "--"]), *python(SET_STATE))
    pid, fd = map(int, target.stdout.readline().split())
    if attached:
        stop(attach(spawn, pid))
    target.communicate()
    found = [
        events("sigaction", signo=signal.SIGPROF, action="handler")[0],
        [event for event in events("altstack") if event["size"]][0],
        events("timer", kind="prof", armed=True, interval_ns=50 * 10**9)[0],
        events("descriptor", fd=fd, owner=pid, signo=38, **{"async": True})[0],
        events("credentials", euid=1)[0],
    ]
    assert found[0]["handler_frame"]["module"] == os.path.realpath(PYTHON)
    assert found[3]["object"].startswith("pipe:[")
    for event in found:
        assert event["snapshot"] == attached
        assert attached or "Py_BytesMain" in functions(event)


@pytest.mark.parametrize("depth", ["light", "full"])
def test_threads_and_children_are_followed(depth):
    run(SIGWATCH, "--depth", depth, "--", *python("""
        import subprocess, threading
        thread = threading.Thread(target=subprocess.run, args=[["sh", "-c", "kill -USR1 $$"]])
        thread.start()
        thread.join()
    """))
    thread, child = events("fork")
    assert thread["thread"] and child["tid"] == thread["child"] and not child["thread"]
    assert events("exec", pid=child["child"])[0]["identity"]["cmdline"][0] == "sh"
    for kind in "signal", "delivery", "exit":
        assert events(kind, pid=child["child"], signo=signal.SIGUSR1)


def test_a_32_bit_sender_is_seen(spawn):
    pathlib.Path("send.c").write_text(
        "#include <signal.h>\n#include <stdlib.h>\nint main(int c, char **v)"
        "{ return kill(atoi(v[1]), 0) || kill(atoi(v[1]), SIGTERM); }\n")
    # Debian's own, for the 32-bit libraries of gcc-multilib.
    run("/usr/bin/gcc", "-m32", "-o", "send", "send.c")
    target = spawn(*ECHO)
    target.stdout.readline()
    recorder = attach(spawn, target.pid)
    run("./send", target.pid)
    recorder.communicate()
    assert [(event["signo"], event["sender"]["comm"]) for event in events("signal")] == [
        (0, "send"), (15, "send")]


def test_inside_a_pid_namespace_pids_are_its_own():
    shown = run("unshare", "--pid", "--fork", "--mount-proc", SIGWATCH, "--backend", "bpf", "--",
                "sh", "-c", "sleep 100 & echo $$ $!; kill -0 $!; kill -KILL $!; wait").stdout
    shell, sleeper = map(int, shown.split())
    death = explain(RECORDING)["deaths"][0]
    assert (death["pid"], death["culprit"]["pid"]) == (sleeper, shell)
    assert events("signal", pid=sleeper, result="probe")


def test_python_killed_by_a_scripts_kill(spawn):
    collector = spawn(COLLECT, "--with-sigwatch", "--", *python("""
        import json, os, time
        while time.process_time() < 0.5:
            json.loads(json.dumps(list(range(1000))))
        print(os.getpid())
        while True:
            pass
    """))
    pid = int(collector.stdout.readline())
    pathlib.Path("nightly-cleanup.sh").write_text('/bin/kill -9 "$1"\nexit 0\n')
    run("sh", "nightly-cleanup.sh", pid)
    shown = collector.communicate()[1]
    assert collector.returncode == -signal.SIGKILL
    assert f"/bin/kill -9 {pid}" in shown and "nightly-cleanup.sh" in shown

    verdict = explain(RECORDING)
    [death] = verdict["deaths"]
    assert (death["cause"], death["certainty"]) == ("killed-by-process", "proven")
    assert death["culprit"]["cmdline"] == ["/bin/kill", "-9", str(pid)]
    assert death["culprit"]["ancestors"][0]["cmdline"] == ["sh", "nightly-cleanup.sh", str(pid)]
    assert verdict["recording"]["complete"]
    report = profile(RECORDING)
    assert report["samples"] > 300 and report["lost_samples"] == 0


@pytest.mark.alone
def test_a_storm_of_a_million_loses_nothing_and_a_kill_in_it_is_explained(spawn):
    launcher = spawn(SIGWATCH, "--", PROGRAMS / "storm", "catch", stderr=subprocess.DEVNULL)
    pid = int(launcher.stdout.readline())
    endless = spawn(PROGRAMS / "storm", "send", pid, 10**9)
    senders = [spawn(PROGRAMS / "storm", "send", pid, 250000) for _ in range(4)]
    counts = {sender.pid: int(sender.communicate()[0]) for sender in senders}
    os.kill(pid, signal.SIGKILL)
    assert launcher.wait() == -signal.SIGKILL and int(endless.communicate()[0]) > 0

    assert sum(counts.values()) == 10**6
    listing = run("sh", "-c", f"{SIGWATCH} log --type signal | awk -F '[(]pid |[)] via' "
                  "'{ sent[$2]++ } END { for (pid in sent) print pid, sent[pid] }'").stdout
    recorded = dict(map(int, line.split()) for line in listing.splitlines())
    assert {sender: recorded[sender] for sender in counts} == counts
    verdict = explain(RECORDING)
    assert verdict["recording"]["lost_events"] == 0
    [death] = verdict["deaths"]
    assert (death["certainty"], death["culprit"]["pid"]) == ("proven", os.getpid())


def test_a_stopped_recorder_counts_what_it_lost_and_keeps_the_death(spawn):
    target = spawn(PROGRAMS / "storm", "catch")
    target.stdout.readline()
    recorder = attach(spawn, target.pid)
    suspend(recorder)
    sent = int(run(PROGRAMS / "storm", "send", target.pid, 300000).stdout)
    target.kill()
    target.wait()
    recorder.send_signal(signal.SIGCONT)
    recorder.communicate()

    verdict = explain(RECORDING)
    kept = len(run(SIGWATCH, "log", "--type", "signal").stdout.splitlines())
    assert kept < sent <= kept + verdict["recording"]["lost_events"]
    assert verdict["deaths"][0]["culprit"]["pid"] == os.getpid()


def test_short_lived_senders_do_not_take_the_room_kept_for_deaths(spawn):
    target = spawn(*ECHO)
    target.stdout.readline()
    recorder = attach(spawn, target.pid, "--depth", "light")
    suspend(recorder)
    run("sh", "-c", f"for i in $(seq 1500); do /bin/kill -WINCH {target.pid}; done")
    target.kill()
    target.wait()
    recorder.send_signal(signal.SIGCONT)
    recorder.communicate()
    verdict = explain(RECORDING)
    assert verdict["recording"]["lost_events"] > 0
    assert verdict["deaths"][0]["culprit"]["pid"] == os.getpid()


def test_the_demo_blames_the_call_that_armed_the_descriptor(scratch):
    run("cp", "-r", BUILD / "demo", scratch)
    assert "was killed by SIGIO" in run(ROOT / "demo" / "run.sh", "demo", COLLECT).stderr
    [death] = explain("demo/demo.swr")["deaths"]
    assert (death["cause"], death["certainty"]) == ("fd-signal-survived-exec", "proven")
    assert "arm_counter" in functions(death["culprit"])


def test_every_delivered_tick_has_its_signal_even_if_no_hook_saw_it(spawn):
    target = spawn(*python("""
        import signal, sys
        ticks = []
        signal.signal(signal.SIGALRM, lambda *_: ticks.append(0))
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGALRM})
        signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
        while not signal.sigpending():
            pass
        print()
        sys.stdin.read()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGALRM})
        while len(ticks) < 3000:
            signal.pause()
        signal.setitimer(signal.ITIMER_REAL, 0)
    """))
    target.stdout.readline()
    recorder = attach(spawn, target.pid, "--backend", "bpf")
    target.communicate()
    recorder.communicate()
    queued = events("signal", signo=signal.SIGALRM, result="queued", via="itimer")
    assert len(queued) == len(events("delivery", signo=signal.SIGALRM)) >= 3000
