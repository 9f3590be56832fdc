"""Verdicts on real programs: those that are killed, and those that are well."""
import os
import re
import signal

import pytest

from harness import (COLLECT, PROGRAMS, PYTHON, ROOT, SIGWATCH, explain, log, needs_root,
                     process_state, run, wait_for)

RUNTIMES = PROGRAMS / "runtimes"
JAVA = ["java", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-cp", RUNTIMES, "Server"]
SPIN = ["/bin/sh", "-c", "while :; do :; done"]
BPF = pytest.param("bpf", marks=needs_root)
LIGHT = [pytest.param("bpf light", marks=needs_root), "ptrace light"]
any_depth = pytest.mark.parametrize("backend", [BPF, "ptrace", *LIGHT])
backends = pytest.mark.parametrize("backend", [BPF, "ptrace"])


def watched(backend, *command):
    name, _, depth = backend.partition(" ")
    return [SIGWATCH, "-q", "--backend", name, "--depth", depth or "full", "-o", "run.swr", "--",
            *command]


def record(backend, *command, status=None):
    run(*watched(backend, *command), status=status)
    return explain("run.swr")


def target(explanation):
    [death] = [death for death in explanation["deaths"] if death["principal"]]
    return death


def functions(culprit):
    return [frame["function"] for frame in culprit["stack"]]


def modules(culprit):
    return " ".join(frame["module"] for frame in culprit["stack"])


def text():
    return run(SIGWATCH, "explain", "run.swr").stdout


@backends
def test_gperftools_preloaded_into_a_program_that_execs(backend):
    death = target(record(backend, "env", "LD_PRELOAD=libprofiler.so.0", "CPUPROFILE=cpu.prof",
                          "env", "-i", *SPIN, status=-signal.SIGPROF))
    assert (death["cause"], death["certainty"]) == ("timer-survived-exec", "proven")
    assert (death["comm"], death["culprit"]["comm"]) == ("sh", "env")
    assert "libprofiler" in modules(death["culprit"])
    assert [os.path.basename(file["path"]) for file in death["unfinished_files"]] == ["cpu.prof"]
    assert "May be incomplete: " in text()


@backends
def test_gprof_program_that_execs(backend):
    death = target(record(backend, RUNTIMES / "gprof_launcher", *SPIN, status=-signal.SIGPROF))
    assert (death["cause"], death["certainty"]) == ("timer-survived-exec", "proven")
    assert death["culprit"]["comm"] == "gprof_launcher"
    assert "__gmon_start__" in functions(death["culprit"])

    events = {event["id"]: event["type"] for event in log("run.swr")}
    steps = [events[link["event"]] for link in death["chain"]]
    # The timer can also fire while the exec is under way.
    assert steps[:2] == ["sigaction", "timer"] and sorted(steps[2:]) == ["exec", "signal"]


@backends
def test_go_replaces_a_preloaded_samplers_handler(backend):
    explanation = record(backend, "env", f"LD_PRELOAD={RUNTIMES}/libsampler.so",
                         RUNTIMES / "server", "take-38", status=0)
    [finding] = [each for each in explanation["findings"] if each["kind"] == "handler-overridden"]
    assert (finding["severity"], finding["signo"]) == ("warning", 38)
    assert re.search(r"runtime\..* replaced on_sample \(libsampler.so\).* 38 \(SIGRTMIN\+4\)",
                     finding["summary"])


@backends
def test_timeout_kills_after_its_grace(spawn, backend):
    recorder = spawn(*watched(backend, "timeout", "--foreground", "-k", "0.2", "60", "/bin/sh",
                              "-c", "trap '' TERM; echo $PPID; exec sleep 60"))
    timeout = int(recorder.stdout.readline())
    # SIGALRM tells timeout that the time is up, once it has settled down to wait for its child.
    wait_for(lambda: process_state(timeout) == "S")
    os.kill(timeout, signal.SIGALRM)
    recorder.communicate()
    explanation = explain("run.swr")
    [death] = [death for death in explanation["deaths"] if death["signo"] == signal.SIGKILL]
    assert (death["cause"], death["culprit"]["comm"]) == ("killed-by-process", "timeout")
    assert death["details"]["grace_ns"] > 0
    assert "to act on a SIGTERM from timeout" in death["summary"]


# Like PostgreSQL's checkpointer, it takes SIGINT as an order to work and SIGUSR2 as one to end.
CHECKPOINTER = """
import os, signal
orders = {signal.SIGINT, signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, orders)
for _ in orders:
    print(os.getpid(), flush=True)
    signal.sigwait(orders)
"""


@backends
def test_an_exit_after_two_senders_signals_is_not_proven_on_the_first(spawn, backend):
    recorder = spawn(*watched(backend, PYTHON, "-c", CHECKPOINTER))
    run("/bin/kill", "-INT", int(recorder.stdout.readline()))
    os.kill(int(recorder.stdout.readline()), signal.SIGUSR2)
    recorder.communicate()
    death = target(explain("run.swr"))
    assert (death["cause"], death["certainty"]) == ("exit-after-signal", "likely")
    assert "SIGUSR2 from" in death["doubts"][0] and f"(pid {os.getpid()})" in death["doubts"][0]


@any_depth
def test_a_wrapper_that_ends_as_its_child_did_points_to_the_child(backend):
    child, wrapper = record(backend, "timeout", 60, PYTHON, "-c", "import os; os.abort()")["deaths"]
    assert (wrapper["cause"], wrapper["signo"]) == ("self-signal", signal.SIGABRT)
    assert f"(pid {child['pid']})" in wrapper["advice"]
    assert "pid" not in child["advice"]


# What gunicorn does to a worker that has timed out.
WATCHDOG = """
import os, signal, sys
signal.signal(signal.SIGABRT, lambda *_: sys.exit(1))
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGABRT})
if worker := os.fork():
    os.kill(worker, signal.SIGABRT)
    os.wait()
else:
    while not signal.sigpending():
        pass
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
"""


@any_depth
def test_a_worker_that_exits_on_its_watchdogs_sigabrt(backend):
    worker, master = record(backend, PYTHON, "-c", WATCHDOG)["deaths"]
    assert (worker["cause"], worker["abnormal"]) == ("exit-after-signal", True)
    assert worker["culprit"]["pid"] == master["pid"]


@needs_root
def test_a_culprit_that_retitled_itself_is_named_by_its_title():
    script = "$0 = 'server: main'; my $child = fork or sleep 60; kill 'KILL', $child; wait"
    [death] = [death for death in record("bpf", "perl", "-e", script)["deaths"] if death["signo"]]
    assert death["culprit"]["cmdline"] == ["server: main"]


@any_depth
@pytest.mark.parametrize("command, cause", [
    ([*JAVA, "wait"], "exit-after-signal"),
    ([RUNTIMES / "server", "graceful"], "exit-after-signal"),
    ([RUNTIMES / "server", "abrupt"], "killed-by-process"),
], ids=["java", "go-graceful", "go-abrupt"])
def test_server_ended_by_sigterm(spawn, backend, command, cause):
    recorder = spawn(*watched(backend, *command))
    os.kill(int(recorder.stdout.readline()), signal.SIGTERM)
    recorder.communicate()
    death = target(explain("run.swr"))
    assert (death["cause"], death["culprit"]["pid"]) == (cause, os.getpid())
    assert death["abnormal"]


@any_depth
def test_faulthandler_is_not_blamed_for_a_crash_in_ctypes(backend):
    death = target(record(backend, PYTHON, "-X", "faulthandler", "-c",
                          "import ctypes; ctypes.string_at(16)", status=-signal.SIGSEGV))
    assert (death["cause"], death["certainty"]) == ("fault", "proven")
    assert death["details"]["address"] == "0x10"
    assert "ffi_call" in functions(death["culprit"])
    assert "[signal frame]" not in functions(death["culprit"])


@any_depth
def test_go_panic_on_a_nil_pointer_is_a_fault(backend):
    death = target(record(backend, RUNTIMES / "server", "crash", status=2))
    assert (death["cause"], death["exit_code"]) == ("fault", 2)
    assert functions(death["culprit"])[0] == "main.priceOf"


@any_depth
def test_keyboard_interrupt_is_blamed_on_its_sender(backend):
    script = "import os, subprocess; subprocess.run(['/bin/kill', '-INT', str(os.getpid())]); " \
             "__import__('time').sleep(60)"
    death = target(record(backend, PYTHON, "-c", script, status=-signal.SIGINT))
    assert (death["cause"], death["culprit"]["comm"]) == ("killed-by-process", "kill")


HEALTHY = {
    "bash": ["bash", "-c", "yes | head -1; seq 99999 | sort -r | grep -q 7; false; "
             "sleep 0 & wait; timeout 60 true; read -t 0.01 < <(sleep 0.05); wait"],
    "make": ["make", "-j2", "-rf", "/dev/null", "--eval", "all: a.o b.o", "--eval",
             "%.o: ; echo 'int $*;' | gcc -xc -c -o $@ -"],
    "python": [PYTHON, "-X", "faulthandler", "-c", """if True:
        import asyncio, multiprocessing, signal, subprocess
        signal.signal(signal.SIGALRM, print)
        signal.alarm(60)
        subprocess.run(["true"])
        async def main():
            await (await asyncio.create_subprocess_exec("true")).wait()
        asyncio.run(main())
        with multiprocessing.Pool(2) as pool:
            pool.map(abs, range(9))
        """],
    "go": [RUNTIMES / "server", "work"],
    "java": JAVA,
    "node": ["node", "-e", "require('child_process').execSync('true'); "
             "process.on('SIGINT', () => {}); setTimeout(() => {}, 20)"],
}


@any_depth
@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_run_draws_no_alarm(backend, name):
    explanation = record(backend, *HEALTHY[name], status=0)
    assert target(explanation)["cause"] == "exit"
    assert [death["headline"] for death in explanation["deaths"] if death["abnormal"]] == []
    assert [each["summary"] for each in explanation["findings"] if each["severity"] != "note"] == []


@backends
def test_sigpipe_is_routine_on_a_pipe_and_not_on_a_socket(backend):
    server = "import signal, socket; signal.signal(signal.SIGPIPE, signal.SIG_DFL); " \
             "ours, theirs = socket.socketpair(); theirs.close(); ours.send(b'reply')"
    deaths = record(backend, "bash", "-c", f'yes | head -1; {PYTHON} -c "$0"; true', server)
    assert {death["comm"]: death["abnormal"] for death in deaths["deaths"]
            if death["cause"] == "broken-pipe"} == {"yes": False, "python3": True}


@needs_root
def test_five_thousand_exits_give_a_short_report():
    explanation = record("bpf", "/bin/sh", "-c", "i=0; while [ $i -lt 5000 ]; do "
                         "(exit $((i % 2))); i=$((i + 1)); done; sh -c 'kill -SEGV $$'; true")
    assert len(explanation["deaths"]) == 5002
    lines = text().splitlines()
    assert "killed by SIGSEGV" in lines[0] and len(lines) < 25
    assert "2500 with status 0, 2500 with another status" in lines[-1]


@needs_root
def test_a_profile_adds_the_last_moments():
    script = "import os, time, zlib\nwhile time.process_time() < 0.3: zlib.compress(" \
             "bytes(range(256)) * 4000, 9)\nos.abort()"
    run(COLLECT, "-q", "--with-sigwatch", "-o", "run.swr", "--", PYTHON, "-c", script,
        status=-signal.SIGABRT)
    assert "libz" in modules(target(explain("run.swr"))["last_moments"][0])
    assert "Last moments (" in text()


def test_the_manual_has_every_id():
    causes = re.findall(r'\{ "([a-z-]+)", \w+ \}', (ROOT / "reports/causes/causes.c").read_text())
    findings = {kind for path in ROOT.glob("reports/findings/*.c") for kind in
                re.findall(r'finding_open\(\s*&?\w+,\s*"([a-z-]+)"', path.read_text())}
    manual = re.findall(r"(?m)^\| `([a-z-]+)` \|", (ROOT / "docs/verdicts.md").read_text()
                        .partition("## Causes")[2].partition("## JSON")[0])
    assert len(causes) > 20 and sorted(manual) == sorted([*causes, *findings])
