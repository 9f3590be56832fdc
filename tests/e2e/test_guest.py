"""The guest runner that tests and `sigwatch reproduce --kernel` share."""
import os
import pathlib

from guest import run_in_guest


def test_script_gets_programs_and_files_and_returns_its_own():
    data = os.urandom(70000)
    pathlib.Path("given").write_bytes(data)
    done = run_in_guest("""
        uname -r; sigwatch --version; sqlite3 :memory: 'select 6 * 7'
        grep -o memory /sys/fs/cgroup/cgroup.subtree_control; ls /sys/class/net
        mkdir out; cp in/put out/copy; echo complaint >&2; exit 3
    """, kernel="6.1", programs=["sqlite3"], files={"in/put": "given"}, status=3)
    release, version, *rest = done.stdout.splitlines()
    assert release.startswith("6.1.") and version.startswith("sigwatch ")
    assert rest == ["42", "memory", "lo"]
    assert done.stderr == "complaint\n"
    assert pathlib.Path("out/copy").read_bytes() == data
    assert sorted(os.listdir()) == ["given", "out"]
