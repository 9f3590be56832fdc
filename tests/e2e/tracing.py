"""Starts targets under the ptrace back end."""
import pathlib

from harness import PROGRAMS, SIGWATCH

TRACEE = PROGRAMS / "tracee"
DEPTHS = ["light", "full"]


def watcher(depth="full", output="out.swr"):
    return [SIGWATCH, "--backend", "ptrace", "--depth", depth, "-o", output]


def ready_pid(process):
    line = process.stdout.readline()
    assert line.startswith("ready "), line + process.stderr.read()
    return int(line.split()[1])


def launch(spawn, depth, *command):
    """Returns what has the target's streams and status, the recorder, and the target's pid."""
    watch = spawn(*watcher(depth), "--", *command)
    return watch, watch, ready_pid(watch)


def attach(spawn, depth, *command):
    """Like launch."""
    target = spawn(*command)
    watch = spawn(*watcher(depth), "--pid", ready_pid(target))
    assert "ptrace" in watch.stderr.readline()
    return target, watch, target.pid


def status_field(pid, name):
    return pathlib.Path(f"/proc/{pid}/status").read_text().split(f"\n{name}:")[1].split()[0]


def tracer_of(pid):
    return int(status_field(pid, "TracerPid"))
