"""Sampled stacks of real programs are whole, and named from the right file."""
import os
import pathlib
import shutil

import pytest

from harness import (AS_NOBODY, COLLECT, PYTHON, ROOT, needs_root, process_state, profile, run,
                     wait_for)
from sampling import stacks
from stacks import BUSY_PYTHON, BUSY_SQL, LANGUAGES, SHAPES, build_shapes, passes_through

RECORD = [COLLECT, "--no-sigwatch", "-F", "4000", "-o", "run.swr"]


def record(*command):
    for line in run(*RECORD, "--", *command).stderr.splitlines():
        if line.startswith("/tmp/perf-") and os.path.exists(line):
            os.unlink(line)


def attach(*command):
    """On a busy host, a target may get little CPU within a recording's time."""
    wait_for(lambda: run(*command, "-d", "0.3") and profile("run.swr")["samples"] > 100)


def share(*path):
    counts = stacks("run.swr")
    return sum(n for frames, n in counts.items() if passes_through(frames, *path)) / counts.total()


@pytest.mark.parametrize("command, function", [
    ([PYTHON, "-c", BUSY_PYTHON], "Py_BytesMain"),
    (["sqlite3", ":memory:", BUSY_SQL], "sqlite3VdbeExec"),
    (["g++", "-O1", "-S", "-o", "/dev/null", "-include", "regex", "-include", "iostream",
      ROOT / "tests/programs/languages/templates.cc"], "toplev::main"),
    ([LANGUAGES / "busy-rust"], "busy::shelf::churn"),
    ([LANGUAGES / "busy-go-stripped"], "main.churn"),
], ids=["python3", "sqlite3", "g++", "rust", "go"])
def test_stacks_are_complete(command, function):
    record(*command)
    summary = profile("run.swr")
    assert summary["samples"] > 100
    # A few samples of any run fall in an exec, or in code that has no rules.
    assert summary["complete_stacks"] >= 0.99 * summary["samples"] - 20
    assert share(function) > 0.5


BUSY_NODE = """
console.error(`/tmp/perf-${process.pid}.map`);
function fibonacci(n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
while (process.cpuUsage().user < 5e5) fibonacci(27);
"""


@pytest.mark.parametrize("flags", [["--perf-basic-prof"], []])
def test_node_is_named_from_its_map_or_the_report_says_how(flags):
    record("node", *flags, "-e", BUSY_NODE)
    counts = stacks("run.swr")
    named = sum(count for frames, count in counts.items()
                if frames[0] == "_start" and "fibonacci" in frames[-1])
    assert named > counts.total() / 3 if flags else named == 0
    assert ("--perf-basic-prof" in run(COLLECT, "report", "run.swr").stdout) != bool(flags)


def test_deeper_than_the_copy_is_marked():
    record(SHAPES, "deep", "spin")
    summary = profile("run.swr")
    assert summary["complete_stacks"] < 0.1 * summary["samples"]
    assert share("recurse", "touch", "hidden_leaf") > 0.8
    assert share("main", "recurse") < 0.1


def test_frame_pointers_go_on_where_the_copy_ends():
    record(build_shapes("-fno-omit-frame-pointer"), "deep", "spin")
    assert share("main", "deep", *["recurse"] * 81, "touch", "hidden_leaf") > 0.8
    assert share(*["recurse"] * 82) == 0


def test_from_the_kernel_and_vdso_into_the_program():
    record(SHAPES, "vdso", "spin")
    assert share("_start", "main", "through_vdso", "clock_gettime") > 0.5


def test_binary_deleted_before_attaching(public, spawn):
    """An ordinary user has no map_files."""
    shutil.copy(SHAPES, "gone")
    user = AS_NOBODY if os.geteuid() == 0 else []
    target = spawn(*user, "sh", "-c", "exec ./gone deep spin forever")
    wait_for(lambda: pathlib.Path(f"/proc/{target.pid}/comm").read_text() == "gone\n")
    os.unlink("gone")
    shutil.copy(PYTHON, "gone")
    attach(*user, "./collect", *RECORD[1:], "-p", target.pid)
    assert share("touch", "hidden_leaf") > 0.5


def test_first_thread_has_ended(spawn):
    target = spawn(SHAPES, "orphan")
    wait_for(lambda: process_state(target.pid) == "Z")
    attach(*RECORD, "-p", target.pid)
    assert share("spin_for_ever") > 0.9


@needs_root
@pytest.mark.parametrize("flags", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_container(flags, scratch):
    """Its binary's path is another program's on the host, and its perf map has its own pid."""
    for folder in "host", "tmp", "usr/bin":
        os.makedirs(f"root/{folder}")
    build_shapes("-static", flags, output="root/usr/bin/sqlite3")
    run(*RECORD, "--", "unshare", "--mount", "--pid", "--fork", "sh", "-c",
        "mount --bind root root && cd root && pivot_root . host && "
        "exec /usr/bin/sqlite3 jit spin")
    assert share("main", "generated", "JS:*compiled a.js:1", "hidden_leaf") > 0.7
