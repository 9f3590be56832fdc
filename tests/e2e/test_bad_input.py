"""Bad input gets one line that says what to do, and loses nothing."""
import os
import pathlib

import pytest

from harness import AS_NOBODY, COLLECT, FIXTURES, SIGWATCH, needs_root, run
from watching import ECHO, RECORDING


def one_line(done):
    [line] = [line for line in done.stderr.splitlines() if " depth (" not in line]
    assert not done.stdout
    return line


@pytest.mark.parametrize("program", [SIGWATCH, COLLECT], ids=["sigwatch", "collect"])
@pytest.mark.parametrize("arguments, status, words", [
    (["--pid", "4194303"], 125, "no such process"),
    (["--pid", "orders"], 125, "use --name"),
    (["--pid", ""], 125, "empty list"),
    (["--name", "nothing-is-called-this"], 125, "no process is named"),
    (["--cgroup", "/no/such.slice"], 125, "no cgroup"),
    (["--", "no-such-command"], 127, "check its name"),
    (["--", "./not-executable"], 126, "execute permission"),
    (["--", "./bad-interpreter"], 127, "#! line"),
    (["-o", "missing/file.swr", "--", "touch", "ran"], 125, "choose another path"),
    (["-o", ".", "--", "touch", "ran"], 125, "it is a folder"),
    (["-o", "/dev/full", "--", "touch", "ran"], 125, "No space left"),
    (["--backend", "kprobe", "--", "touch", "ran"], 125, "use auto, bpf"),
    (["--depth", "deep", "--", "touch", "ran"], 125, "use light or full"),
    (["-d", "soon", "--", "touch", "ran"], 125, "like 250ms"),
    (["touch", "ran"], 125, "put -- before it"),
    (["--pid", "4194303", "--", "touch", "ran"], 125, "only one"),
    ([], 125, "--help"),
], ids=lambda value: " ".join(value) if isinstance(value, list) else "")
def test_recorders(program, arguments, status, words):
    pathlib.Path(RECORDING).write_text("evidence")
    pathlib.Path("not-executable").touch()
    pathlib.Path("bad-interpreter").write_text("#!/no/such/shell\n")
    os.chmod("bad-interpreter", 0o755)
    before = sorted(os.listdir())
    assert words in one_line(run(program, *arguments, status=status))
    assert sorted(os.listdir()) == before
    assert pathlib.Path(RECORDING).read_text() == "evidence"


@needs_root
@pytest.mark.parametrize("program", ["./sigwatch", "./collect"])
def test_another_users_process(public, spawn, program):
    target = spawn(*ECHO)
    line = one_line(run(*AS_NOBODY, program, "--pid", target.pid, status=125))
    assert "user" in line and ("sudo" in line or "as root" in line)
    assert not os.path.exists(RECORDING)


@pytest.mark.parametrize("reader", [[SIGWATCH, "log"], [SIGWATCH, "explain"], [COLLECT, "report"]],
                         ids=["log", "explain", "report"])
@pytest.mark.parametrize("path", ["missing.swr", "empty.swr", "/bin/true", "/dev/zero"])
def test_readers(reader, path):
    pathlib.Path("empty.swr").touch()
    assert path in one_line(run(*reader, path, status=1))


@pytest.mark.parametrize("option, value", [
    ("--signal", "SIGNOPE"), ("--type", "nope"), ("--pid", "x"), ("--since", "noon")])
def test_log_filters(option, value):
    assert value in one_line(run(SIGWATCH, "log", FIXTURES / "format-1.swr", option, value,
                                 status=2))
