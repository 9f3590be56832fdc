"""What the ptrace back end costs its target, beside strace's cheapest mode."""
from framework import measure
from harness import PROGRAMS, SIGWATCH

STRACE = ["strace", "-f", "--seccomp-bpf", "-e", "trace=%signal", "-o", "strace.txt"]
SIGNALS = 10000
CALLS = 2000000


def watcher(depth):
    return [SIGWATCH, "-q", "--backend", "ptrace", "--depth", depth, "-o", "out.swr", "--"]


def per_step(prefix, mode, count):
    """A contender: the seconds that each step took, by the target's own clock."""
    return lambda: float(measure(*prefix, PROGRAMS / "tracee", mode, count).stdout)


def bench_storm(bench):
    bench.need("strace")
    runs = bench.compare(full=per_step(watcher("full"), "storm", SIGNALS),
                         light=per_step(watcher("light"), "storm", SIGNALS),
                         strace=per_step(STRACE, "storm", SIGNALS))
    bench.goal("ptrace, full depth: each signal", runs.full, runs.strace, "strace", 1 / 2)
    bench.goal("ptrace, light depth: each signal", runs.light, runs.strace, "strace", 1 / 2)


def bench_unrelated_calls(bench):
    """Under both tools the kernel lets these pass without running the filter: a tie, in noise."""
    bench.need("strace")
    runs = bench.compare(rounds=9, full=per_step(watcher("full"), "unrelated-calls", CALLS),
                         light=per_step(watcher("light"), "unrelated-calls", CALLS),
                         strace=per_step(STRACE, "unrelated-calls", CALLS))
    bench.goal("ptrace, full depth: each unrelated call", runs.full, runs.strace, "strace", 1)
    bench.goal("ptrace, light depth: each unrelated call", runs.light, runs.strace, "strace", 1)


def bench_processes(bench):
    bench.need("strace")
    command = ["sh", "-c", "for i in $(seq 300); do /bin/true; done"]
    runs = bench.compare(ours=watcher("full") + command, strace=STRACE + command)
    bench.goal("ptrace, full depth: 300 short commands", runs.ours.wall, runs.strace.wall,
               "strace", 1)
