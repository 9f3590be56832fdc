"""Reports of real recordings."""
import gzip
import pathlib
import re
import signal

import pytest

from harness import COLLECT, PYTHON, needs_root, profile, run
from stacks import SHAPES_SOURCE, build_shapes

pytestmark = needs_root


def report(*options):
    return run(COLLECT, "report", *options).stdout


def test_no_export_holds_the_arguments_of_target_child_or_killer():
    script = ("import os, subprocess, time\n"
              "subprocess.run(['/bin/true', 'child-secret'])\n"
              "while time.process_time() < 0.1: pass\n"
              "subprocess.run(['sh', '-c', f'kill -9 {os.getpid()}', 'killer-secret'])")
    pathlib.Path("victim.py").write_text(script)
    run(COLLECT, "--with-sigwatch", "--", PYTHON, "victim.py", "target-secret",
        status=-signal.SIGKILL)

    def secrets(*options):
        run(COLLECT, "report", "-o", "out", *options)
        written = pathlib.Path("out").read_bytes()
        text = gzip.decompress(written) if "pprof" in options else written
        assert b"SIGKILL" in text
        return set(re.findall(rb"(target|child|killer)-secret", text))

    for format_name in "json", "pprof", "trace", "html":
        assert not secrets("--format", format_name)
        assert b"killer" in secrets("--format", format_name, "--with-args")
    assert secrets("--format", "html", "--with-args") == {b"target", b"child", b"killer"}


@pytest.fixture
def stripped():
    """Records a program without symbols; they are in the folder `debug`."""
    build_shapes("-g", output="whole")
    pathlib.Path("debug").mkdir()
    run("objcopy", "--only-keep-debug", "whole", "debug/shapes.debug")
    run("strip", "-o", "shapes", "whole")
    return run(COLLECT, "--no-sigwatch", "--", "./shapes", "leaf", "busy")


def test_unnamed_function_is_one_row_in_the_summary_and_the_report(stripped):
    start = re.search(r"0*(\w+) t hidden_leaf\n", run("nm", "whole").stdout)[1]
    hottest = profile("sigwatch.swr")["functions"][0]
    assert hottest["name"] == f"shapes+0x{start}"
    assert re.search(rf"Module\n.* shapes\+0x{start} ", stripped.stderr)


def test_search_dir_gives_names_inlined_frames_and_lines(stripped):
    lines = SHAPES_SOURCE.read_text().splitlines()
    number = next(at for at, line in enumerate(lines, 1) if "the inlined line" in line)
    found = ["--search-dir", "debug"]
    assert profile("sigwatch.swr", *found)["functions"][0]["name"] == "hidden_leaf"
    assert "inlined_sum" not in report("--format", "folded", *found)
    assert ";hidden_leaf;inlined_sum " in report("--format", "folded", "--inline", *found)
    assert f"stack_shapes.c:{number} inlined_sum" in report("--view", "lines", *found)
    report("-o", "a.pb.gz", "--inline", *found)
    top = run("go", "tool", "pprof", "-top", "-lines", "a.pb.gz").stdout
    assert f"stack_shapes.c:{number}" in top
