"""The remaining commands, each on a small and a large input, beside a peer where there is one."""
import contextlib
import pathlib
import re
import signal
import subprocess
import time

import scripts
from bench_collect import PERF_RECORD, RECORD, SOURCE, WORKLOADS, ours
from bench_reports import FORMATS
from framework import Skip, measure
from guest import kernel_image
from harness import COLLECT, FIXTURES, PROGRAMS, PYTHON, SIGWATCH, wait_for

PERF_REPORT = ["perf", "report", "--stdio", "--no-inline", "--no-children"]
THREADS = """
import sys, threading
threading.stack_size(1 << 16)
for _ in range(int(sys.argv[1])):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
print(flush=True)
sys.stdin.read()
"""


def cost(*command):
    """A contender that gives a command's CPU time, its children's included."""
    def contender():
        done = measure(*command, stdout=subprocess.DEVNULL)
        return done.cpu + done.children_cpu
    return contender


def row(bench, what, command, peers=None, rounds=3):
    """Reports the command's CPU time, which should not pass that of the fastest of the peers."""
    contenders = {"ours": command, **(peers or {})}
    times = vars(bench.compare(rounds, **{name: cost(*each) for name, each in contenders.items()}))
    if peers:
        fastest = min(peers, key=times.get)
        bench.goal(f"{what}: CPU", times["ours"], times[fastest], fastest, 1)
    else:
        bench.note(f"{what}: CPU", times["ours"])


@contextlib.contextmanager
def idle_threads(count, *wrapper):
    with subprocess.Popen([*wrapper, PYTHON, "-c", THREADS, str(count)], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        yield target


def bench_check(bench):
    for count in 4, 2000:
        with idle_threads(count) as target:
            row(bench, f"check, {count:,} threads", [SIGWATCH, "check", "--pid", target.pid])


def bench_doctor(bench):
    row(bench, "doctor", [SIGWATCH, "doctor"])


def bench_cores(bench):
    bench.need("gdb", "eu-stack")
    if not re.fullmatch(r"core[^/]*", pathlib.Path("/proc/sys/kernel/core_pattern").read_text()):
        raise Skip("kernel.core_pattern does not write cores to the current folder")
    for count in 4, 500:
        with idle_threads(count, "prlimit", "--core=unlimited") as target:
            target.send_signal(signal.SIGABRT)
            target.wait()
        [core] = pathlib.Path().glob("core*")
        row(bench, f"explain --json, a core of {count} threads",
            [SIGWATCH, "explain", "--json", core],
            {"eu-stack": ["eu-stack", "--core", core, "--executable", PYTHON],
             "gdb": ["gdb", "-batch", "-nx", "-ex", "thread apply all backtrace", PYTHON, core]})
        core.unlink()


def bench_kernel_logs(bench):
    """The large one repeats real crashes and OOM kills, with new times and pids."""
    small = FIXTURES / "logs" / "crashes-dmesg.txt"
    template = re.sub(r"(\[|pid=|PID: |process )(1\d\d)\b", r"\1{copy}\2", small.read_text())
    template = re.sub(r"(?m)^\[ +", "[{copy}", template)
    pathlib.Path("large").write_text("".join(template.format(copy=n) for n in range(1, 5001)))
    row(bench, "explain, a kernel log of 22 lines", [SIGWATCH, "explain", small])
    row(bench, "explain, a kernel log of 110,000 lines", [SIGWATCH, "explain", "large"])


def bench_events(bench):
    bench.need(root=True)
    for count in 500, 500_000:
        measure(SIGWATCH, "-o", "storm.swr", "--", PROGRAMS / "storm", "self", count)
        for words in ("explain", "explain --json", "explain --html", "log", "log --json",
                      "log --type exec,exit", "log --signal TERM --since 1ms"):
            row(bench, f"{words}, {count:,} signals", [SIGWATCH, *words.split(), "storm.swr"])


def profiles_record(name, *workload):
    """perf follows frame pointers, which makes its file the quickest to read."""
    ours(*RECORD, *workload)()
    measure(*PERF_RECORD, "-g", *workload)
    return (pathlib.Path("ours.swr").rename(f"{name}.swr"),
            pathlib.Path("perf.data").rename(f"{name}.data"))


def bench_profiles(bench):
    bench.need("perf")
    pathlib.Path("source.cpp").write_text(SOURCE)
    for name, workload in ("sqlite3 at rest", ["sqlite3", "-version"]), ("g++", WORKLOADS["g++"]):
        before, perf_before = profiles_record("before", *workload)
        after, perf_after = profiles_record("after", *workload)
        row(bench, f"diff, {name}", [COLLECT, "diff", before, after],
            {"perf diff": ["perf", "diff", perf_before, perf_after]})
        row(bench, f"explain, perf.data of {name}", [SIGWATCH, "explain", perf_after],
            {"perf report --stats": ["perf", "report", "--stats", "-i", perf_after]})
        for view, options in (("functions", "-g none"), ("top-down", "--children -g caller"),
                              ("bottom-up", "-g callee"), ("modules", "-g none --sort dso"),
                              ("threads", "-g none --sort pid")):
            row(bench, f"report --view {view}, {name}", [COLLECT, "report", "--view", view, after],
                {"perf report": [*PERF_REPORT, *options.split(), "-i", perf_after]})
        for format_name in FORMATS[1:]:
            row(bench, f"report --format {format_name}, {name}",
                [COLLECT, "report", "--format", format_name, after])


def bench_lines(bench):
    """The collector itself is the program with debug information."""
    bench.need("perf")
    recording, data = profiles_record("own", COLLECT, "report", scripts.storm("storm.swr", 20_000))
    row(bench, "report --view lines", [COLLECT, "report", "--view", "lines", recording],
        {"perf report": [*PERF_REPORT, "-g", "none", "--sort", "srcline", "--dsos", "collect",
                         "-i", data]}, rounds=1)
    row(bench, "report --inline", [COLLECT, "report", "--inline", recording])


def bench_large_profile(bench):
    large = scripts.storm("large.swr", 200_000)
    for words in "report --view top-down", "report --view bottom-up", "report --last 1s":
        row(bench, f"{words}, 200,000 samples", [COLLECT, *words.split(), large])
    row(bench, "diff, 200,000 samples each", [COLLECT, "diff", large, large])


def bench_stop(bench):
    """From the request to the recorder's exit, once its file has begun to grow."""
    def stopping(command, stop):
        def contender():
            output = pathlib.Path("out")
            output.unlink(missing_ok=True)
            with subprocess.Popen([*command, "-q", "-o", output, "-p", str(target.pid)]) as process:
                wait_for(lambda: output.exists() and output.stat().st_size)
                began = time.perf_counter()
                stop(process)
            return time.perf_counter() - began
        return contender

    bench.need("perf")
    for count in 4, 200:
        with idle_threads(count) as target:
            runs = bench.compare(
                3, ours=stopping([COLLECT], lambda _: measure(COLLECT, "stop", "out")),
                perf=stopping(["perf", "record", "--no-buildid-cache"], subprocess.Popen.terminate))
        bench.goal(f"collect stop, {count} threads: wall time", runs.ours, runs.perf,
                   "SIGTERM to perf record", 1)


def bench_reproduce(bench):
    def timed(what, *arguments):
        runs = bench.compare(1, ours=[SIGWATCH, "reproduce", *arguments])
        bench.note(f"reproduce, {what}: wall time", runs.ours.wall)

    timed("one scenario", "plain-kill")
    timed("every killed-by-process, --together", "killed-by-process", "--together")
    bench.need("qemu-system-x86_64")
    guest = "--kernel", kernel_image("6.12")
    timed("one behaviour in a guest", "exec-keeps", *guest)
    timed("every killed-by-process in a guest", "killed-by-process", *guest)
