"""Real core files, read beside gdb."""
import json
import os
import pathlib
import re
import shutil
import signal

import pytest

from harness import BUILD, PROGRAMS, PYTHON, SIGWATCH, explain, log, run, wait_for
from stacks import LANGUAGES

MAKER = PROGRAMS / "core_maker"
DUMPING = ["prlimit", "--core=unlimited", "--stack=1048576"]
GDB = ["gdb", "-batch", "-nx", "-iex", "set debuginfod enabled off", "-iex", "set auto-load off",
       "-iex", "set debug-file-directory", "-iex", "set backtrace past-main"]
GDB_SCRIPT = """
import json
stacks = {}
for thread in gdb.selected_inferior().threads():
    thread.switch()
    frame, stacks[thread.ptid[1]] = gdb.newest_frame(), []
    while frame:
        if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
            stacks[thread.ptid[1]].append((frame.name(), frame.pc()))
        frame = frame.older()
print(json.dumps(stacks))
"""

pytestmark = pytest.mark.skipif(
    not re.fullmatch(r"core[^/]*", pathlib.Path("/proc/sys/kernel/core_pattern").read_text()),
    reason="kernel.core_pattern does not write cores to the current folder")


def the_core():
    [core] = pathlib.Path().glob("core*")
    return core


def dump(*command, **options):
    assert run(*DUMPING, *command, status=None, **options).returncode < 0
    return the_core()


def events(core, kind, *options):
    return [event for event in log(core, *options) if event["type"] == kind]


def names(stack):
    return [frame["function"] for frame in stack]


def assert_same_as_gdb(program, core):
    pathlib.Path("frames.py").write_text(GDB_SCRIPT)
    theirs = json.loads(run(*GDB, "-x", "frames.py", program, core).stdout.splitlines()[-1])
    ours = {str(event["tid"]): event["stack"] for event in events(core, "thread")}
    assert ours.keys() == theirs.keys() and ours
    for tid, stack in ours.items():
        assert len(stack) == len(theirs[tid]), (names(stack), theirs[tid])
        for frame, (name, address) in zip(stack, theirs[tid]):
            # For a caller, we give the last byte of the call and gdb the byte after.
            assert (address - int(frame["offset"], 16)) % 4096 in (0, 1)
            # libc has aliases, and a debug file that gdb is not reading.
            assert frame["function"] in (name, f"{name}.cold") or "libc.so" in frame["module"]


@pytest.mark.parametrize("way", ["fault", "abort", "handled"])
def test_stacks_are_gdbs(way):
    assert_same_as_gdb(MAKER, dump(MAKER, way))


@pytest.mark.parametrize("name", ["bad-instruction", "crash-reporter", "crashing-sampler",
                                  "failed-assertion", "forbidden-call", "truncated-mapping"])
def test_reproducers_are_as_in_gdb(name):
    program = BUILD / "libexec" / "sigwatch" / name
    assert_same_as_gdb(program, dump(program))


def test_python_is_as_in_gdb():
    assert_same_as_gdb(PYTHON, dump(PYTHON, "-c", "import ctypes; ctypes.string_at(16)"))


def test_a_raise_in_a_handler_that_took_no_siginfo_is_not_proven():
    core = dump(PYTHON, "-X", "faulthandler", "-c", "import ctypes; ctypes.string_at(0)")
    [death] = explain(core)["deaths"]
    assert (death["cause"], death["certainty"]) == ("self-signal", "likely")
    assert "such as a fault in" in death["doubts"][0]


def test_an_uncaught_exception_names_the_thrower():
    run("g++", "-x", "c++", "-o", "thrower", "-",
        input="void parse() { throw 1; } int main() { parse(); }")
    [death] = explain(dump("./thrower"))["deaths"]
    assert "exception was not caught, in parse (thrower)" in death["summary"]


def test_fault():
    core = dump(MAKER, "fault", "two words")
    [death] = explain(core)["deaths"]
    assert (death["cause"], death["signal"]) == ("fault", "SIGSEGV")
    assert death["culprit"]["cmdline"] == [str(MAKER), "fault", "two words"]
    assert names(death["culprit"]["stack"])[:2] == ["write_to", "main"]
    assert "0x10" in run(SIGWATCH, "explain", core).stdout


def test_fault_names_the_mapping():
    [region] = events(dump(MAKER, "read-only"), "region")
    assert region["mapped"] and region["path"] == str(MAKER)


@pytest.mark.parametrize("way, cause, function", [
    ("abort", "self-signal", "abort"),
    ("overflow", "stack-overflow", "overflow"),
    ("handled", "fault", "write_to"),
])
def test_cause(way, cause, function):
    [death] = explain(dump(MAKER, way))["deaths"]
    assert death["cause"] == cause
    assert function in names(death["culprit"]["stack"])


def test_sender(spawn):
    target = spawn(*DUMPING, MAKER, "wait")
    target.stdout.readline()
    target.send_signal(signal.SIGABRT)
    target.wait()
    [death] = explain(the_core())["deaths"]
    assert (death["pid"], death["cause"]) == (target.pid, "killed-by-process")
    assert (death["culprit"]["pid"], death["culprit"]["uid"]) == (os.getpid(), os.getuid())


def test_snapshot_by_gdb_is_no_death(spawn):
    target = spawn(MAKER, "wait")
    target.stdout.readline()
    wait_for(lambda: pathlib.Path(f"/proc/{target.pid}/syscall").read_text().startswith("34 "))
    run(*GDB, "-p", target.pid, "-ex", "generate-core-file core")
    assert explain("core")["deaths"] == []
    assert_same_as_gdb(MAKER, "core")


@pytest.mark.parametrize("program, arguments, function", [
    (MAKER, ["fault"], "write_to"),
    (LANGUAGES / "calls-c-go", [], "main.callC"),
])
def test_binary_replaced_and_found_elsewhere(program, arguments, function):
    shutil.copy(program, "program")
    core = dump("./program", *arguments, env={"GOTRACEBACK": "crash"})
    os.renames("program", "builds/old/program")
    shutil.copy(LANGUAGES / "busy-go", "program")
    assert "program is missing or is another build" in str(explain(core)["recording"])
    assert "--search-dir" in run(SIGWATCH, "explain", core).stdout
    assert function not in str(explain(core))
    assert function in str(explain("--search-dir", "builds", core))


def test_cut_short():
    core = dump(MAKER, "fault")
    os.truncate(core, 65536)
    answer = explain(core)
    assert answer["deaths"][0]["signal"] == "SIGSEGV"
    assert "recording-damaged" in [finding["kind"] for finding in answer["findings"]]
    os.truncate(core, 200)
    assert "ulimit -c" in run(SIGWATCH, "explain", core, status=1).stderr
