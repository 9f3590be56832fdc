"""What a benchmark is written with.

A file bench_NAME.py holds functions bench_WHAT(bench). Each runs in an empty folder, may import
the tests' harness, and reports through `bench`:

    def bench_start(bench):
        runs = bench.compare(ours=[COLLECT, "--", "true"], perf=["perf", "record", "true"])
        bench.goal("profiling `true`: wall time", runs.ours.wall, runs.perf.wall, "perf", 1 / 2)
"""
import contextlib
import dataclasses
import os
import pathlib
import shutil
import statistics
import subprocess
import tempfile
import time
import types

from harness import BUILD

PARANOID = pathlib.Path("/proc/sys/kernel/perf_event_paranoid")
SAMPLY_PARANOID_MAX = 1
SAMPLY_PACKAGE = "samply=0.13.1"


class Skip(Exception):
    """Raised, with the reason, by a benchmark that can't run here."""


@dataclasses.dataclass
class Row:
    what: str
    ours: str = ""
    theirs: str = ""
    peer: str = ""
    ratio: str = ""
    goal: str = ""
    result: str = ""


def process_cpu(pid):
    """The CPU seconds of all of a process's threads, without its children; a zombie's too."""
    return time.clock_gettime(~pid << 3 | 2)


def resident_bytes(pid):
    """The memory that a process has allocated and touched, without mapped files and rings."""
    status = pathlib.Path(f"/proc/{pid}/status").read_text()
    return int(status.split("RssAnon:")[1].split()[0]) * 1024


def measure(*command, status=0, **options):
    """Runs a command, and returns its figures in seconds, with its output.

    `cpu` is the command's own, and `children_cpu` that of the processes it waited for.
    """
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        options = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr, **options}
        began = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], **options)
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        wall = time.perf_counter() - began
        cpu = process_cpu(process.pid)
        _, wait_status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(wait_status)
        stdout.seek(0)
        stderr.seek(0)
        output, errors = (stream.read().decode(errors="replace") for stream in (stdout, stderr))
    if status is not None and process.returncode != status:
        raise RuntimeError(f"{command[0]} ended with {process.returncode}: {errors[-500:]}")
    return types.SimpleNamespace(wall=wall, cpu=cpu, stdout=output, stderr=errors,
                                 children_cpu=usage.ru_utime + usage.ru_stime - cpu)


def median(results):
    """Of numbers; or of each numeric field of namespaces, whose other fields are the last's."""
    if isinstance(results[0], types.SimpleNamespace):
        return types.SimpleNamespace(**{field: median([vars(each)[field] for each in results])
                                        for field in vars(results[0])})
    return statistics.median(results) if isinstance(results[0], (int, float)) else results[-1]


def quantity(value, unit):
    scales = {"s": [(1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")],
              "B": [(1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "B")]}.get(unit, [(1, unit)])
    scale, name = next((each for each in scales if abs(value) >= each[0]), scales[-1])
    scaled = value / scale
    return (f"{scaled:.0f} {name}" if abs(scaled) >= 100 else f"{scaled:.3g} {name}").strip()


class Bench:
    def __init__(self, rounds=None, lower_paranoid=False):
        self.rounds = rounds
        self.lower_paranoid = lower_paranoid
        self.rows = []

    def compare(self, rounds=5, **contenders):
        """Runs the contenders in turn, `rounds` times, and returns their medians by name.

        A contender is a command, or a function that returns a number or what `measure` does.
        """
        results = {name: [] for name in contenders}
        names = list(contenders)
        for _ in range(self.rounds or rounds):
            for name in names:
                each = contenders[name]
                results[name].append(each() if callable(each) else measure(*each))
            names.append(names.pop(0))
        return types.SimpleNamespace(**{name: median(each) for name, each in results.items()})

    def goal(self, what, ours, theirs, peer, at_most, unit="s"):
        """Reports a cost that should be at most `at_most` times the peer's."""
        self.rows.append(Row(what, quantity(ours, unit), quantity(theirs, unit), peer,
                             f"{ours / theirs:.2f}" if theirs > 0 else "", f"≤ {at_most:.2f}",
                             "met" if ours <= at_most * theirs else "MISSED"))

    def limit(self, what, ours, at_most, unit=""):
        """Reports a figure that should be at most a fixed value."""
        self.rows.append(Row(what, quantity(ours, unit), goal=f"≤ {quantity(at_most, unit)}",
                             result="met" if ours <= at_most else "MISSED"))

    def note(self, what, ours, unit="s"):
        """Reports a figure that has no goal."""
        self.rows.append(Row(what, quantity(ours, unit)))

    def need(self, *programs, root=False):
        """Skips the benchmark unless the programs are installed and, with `root`, we are root."""
        if root and os.geteuid():
            raise Skip("needs root")
        for program in programs:
            if not shutil.which(program):
                raise Skip(f"needs {program}")

    def samply(self, *arguments):
        """A contender that runs samply, from PATH or else from conda-forge."""
        program = samply_find()
        if int(PARANOID.read_text()) > SAMPLY_PARANOID_MAX:
            if not self.lower_paranoid:
                raise Skip("samply needs perf_event_paranoid ≤ 1; LOWER_PARANOID=1 lowers it "
                           "while samply runs")
            self.need(root=True)

        def contender():
            with paranoid_at_most(SAMPLY_PARANOID_MAX):
                return measure(program, *arguments)
        return contender


def samply_find():
    installed = BUILD / "samply" / "bin" / "samply"
    if shutil.which("samply"):
        return "samply"
    if not installed.exists():
        if not shutil.which("micromamba"):
            raise Skip("needs samply in PATH, or micromamba to install it")
        measure("micromamba", "create", "--yes", "--quiet", "--prefix", BUILD / "samply",
                "--override-channels", "--channel", "conda-forge", SAMPLY_PACKAGE)
    return installed


@contextlib.contextmanager
def paranoid_at_most(level):
    before = PARANOID.read_text()
    if int(before) <= level:
        yield
        return
    try:
        PARANOID.write_text(str(level))
        yield
    finally:
        PARANOID.write_text(before)
