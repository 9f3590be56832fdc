"""sigwatch check on running processes."""
import json
import os
import signal

import pytest

from harness import AS_NOBODY, PYTHON, SIGWATCH, needs_root, process_state, run, wait_for

ARMED = """if True:
    import faulthandler, fcntl, os, signal, sys
    faulthandler.enable()
    signal.signal(40, print)
    signal.pthread_sigmask(signal.SIG_BLOCK, [41])
    reader, writer = os.pipe()
    os.set_inheritable(reader, True)
    fcntl.fcntl(reader, fcntl.F_SETSIG, 40)
    fcntl.fcntl(reader, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(reader, fcntl.F_SETFL, os.O_ASYNC)
    print(flush=True)
    sys.stdin.read()
    """


def ready(process):
    process.stdout.readline()
    wait_for(lambda: process_state(process.pid) == "S")
    return process.pid


def check(pid, *program):
    return json.loads(run(*(program or [SIGWATCH]), "check", "--pid", pid, "--json").stdout)


def hazards(report):
    return [(each["kind"], each["signo"]) for each in report["findings"]
            if each["severity"] == "warning"]


def switches(pid):
    with open(f"/proc/{pid}/status") as status:
        return [line for line in status if "ctxt_switches" in line]


@needs_root
def test_shows_the_state_without_waking_the_process(spawn):
    pid = ready(spawn(PYTHON, "-c", ARMED))
    before = switches(pid)
    report = check(pid)
    assert switches(pid) == before

    handlers = {row["signo"]: row for row in report["signals"]}
    assert "python3" in handlers[40]["handler"]["module"]
    assert "SA_ONSTACK" in handlers[signal.SIGSEGV]["flags"]
    assert handlers[signal.SIGPIPE]["action"] == "ignore"
    assert report["threads"][0]["blocked"] == [41] and report["threads"][0]["altstack_size"]
    assert [(row["signo"], row["owner"]) for row in report["descriptors"]] == [(40, pid)]
    assert report["free_realtime_signals"] == [*range(34, 40), *range(42, 65)]
    assert hazards(report) == [("exec-hazard", 40)] and report["hidden"] == []
    assert "34 to 39, 42 to 64" in run(SIGWATCH, "check", "--pid", pid).stdout


@needs_root
def test_names_a_loaded_profiler_and_its_timer(spawn):
    pid = ready(spawn("env", "LD_PRELOAD=libprofiler.so.0", "CPUPROFILE=cpu.prof", "/bin/sh",
                      "-c", "echo; read line"))
    report = check(pid)
    assert [row["name"] for row in report["profilers"]] == ["gperftools"]
    assert [(row["kind"], row["interval_ns"]) for row in report["timers"]] == [("prof", 10**7)]
    assert hazards(report) == [("exec-hazard", signal.SIGPROF)]


@needs_root
def test_without_privilege_says_what_is_hidden(public, spawn):
    own = check(ready(spawn(*AS_NOBODY, PYTHON, "-c", ARMED)), *AS_NOBODY, "./sigwatch")
    assert [row["handler"] for row in own["signals"] if row["signo"] == 40] == [None]
    assert [kind for kind, _ in hazards(own)] == ["exec-hazard"]
    assert "interval timers" in own["hidden"][0]

    foreign = check(ready(spawn(PYTHON, "-c", ARMED)), *AS_NOBODY, "./sigwatch")
    assert foreign["descriptors"] == [] and "its descriptors" in foreign["hidden"][1]


def test_a_plain_process_has_no_hazard_until_it_is_stopped(spawn):
    pid = ready(spawn("/bin/sh", "-c", "echo; read line"))
    assert "no hazards found" in run(SIGWATCH, "check", "-p", pid).stdout
    os.kill(pid, signal.SIGSTOP)
    wait_for(lambda: process_state(pid) == "T")
    assert hazards(check(pid)) == [("left-stopped", None)]


@pytest.mark.parametrize("arguments, status, words", [
    ([], 2, "--pid PID"), (["--pid", "x"], 2, "x"), (["--pid", 2**31 - 1], 1, "no process"),
])
def test_bad_input_gets_one_line(arguments, status, words):
    [line] = run(SIGWATCH, "check", *arguments, status=status).stderr.splitlines()
    assert words in line
