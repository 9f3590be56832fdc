"""Builds variants of a program, and reads stacks from the tracer in tests/tools."""
import collections
import os
import pathlib

from harness import BUILD, PROGRAMS, ROOT, run

TOOLS = BUILD / "tests" / "tools"
LANGUAGES = PROGRAMS / "languages"
SHAPES = PROGRAMS / "stack_shapes"
SHAPES_SOURCE = ROOT / "tests" / "programs" / "stack_shapes.c"
BUSY_PYTHON = """import json, time
data = {str(i): [i, {"x": i / 3}] for i in range(2000)}
while time.process_time() < 0.5:
    json.loads(json.dumps(data))"""
BUSY_SQL = """with recursive c(x) as (select 1 union all select x + 1 from c limit 500000)
select count(distinct hex(x * 7919)) from c"""

Stop = collections.namedtuple("Stop", "end libdw frames")


def build_shapes(*flags, compiler="gcc", output="shapes"):
    """The source avoids C23, since the point is to unwind what any compiler makes."""
    run(compiler, "-D_GNU_SOURCE", "-O2", "-pthread", "-Wl,--build-id", *flags,
        "-o", output, SHAPES_SOURCE)
    return pathlib.Path(output).absolute()


def trace(mode, count, *command, **environment):
    """A Stop for each time that the command was stopped; frames run from the root."""
    done = run(TOOLS / "trace_stacks", mode, count, *command, env=os.environ | environment)
    for line in done.stderr.splitlines():
        if line.startswith("/tmp/perf-"):
            os.unlink(line)
    rows = (line.split("\t") for line in done.stdout.splitlines())
    return [Stop(end, libdw, frames.split(";")) for end, libdw, frames in rows]


def passes_through(frames, *names):
    """Whether the names occur in this order, with or without others between."""
    rest = iter(frames)
    return all(name in rest for name in names)


def functions(stops):
    return {name for stop in stops for name in stop.frames}
