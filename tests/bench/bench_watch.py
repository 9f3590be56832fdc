"""The BPF watcher beside perf and killsnoop, and the flight recorder."""
import os
import signal
import statistics
import subprocess

from framework import measure, resident_bytes
from guest import run_in_guest
from harness import PROGRAMS, SIGWATCH, explain

STORM = PROGRAMS / "storm"
SIGNALS = 500000
CALLS = 5000000

# perf's tracepoints and bcc's tools need tracefs, which a private namespace can mount.
WITH_TRACEFS = ["unshare", "--mount", "sh", "-c",
                "mount -t tracefs none /sys/kernel/tracing; "
                'mount -t debugfs none /sys/kernel/debug; exec "$@"', "sh"]


def loop(mode, count, *wrapper):
    """A contender that gives the seconds of each turn, as the loop itself timed them."""
    return lambda: float(measure(*wrapper, STORM, mode, count).stdout)


def watcher(depth):
    return [SIGWATCH, "--backend", "bpf", "--depth", depth, "-o", f"{depth}.swr", "--"]


def bench_signals(bench):
    bench.need("perf", root=True)
    runs = bench.compare(
        rounds=9,
        bare=loop("self", SIGNALS),
        full=loop("self", SIGNALS, *watcher("full")),
        light=loop("self", SIGNALS, *watcher("light")),
        perf=loop("self", SIGNALS, *WITH_TRACEFS, "perf", "record", "-q", "-e",
                  "signal:signal_generate", "-e", "signal:signal_deliver", "--"))
    for depth in "full", "light":
        bench.goal(f"added to each signal, {depth} depth", vars(runs)[depth] - runs.bare,
                   runs.perf - runs.bare, "perf record", 1 / 2)
    bench.limit("events lost in that storm", explain("full.swr")["recording"]["lost_events"], 0)
    bench.limit("on disk for each signal with its delivery", os.stat("full.swr").st_size / SIGNALS,
                10, "B")
    for name, command in [("explain", ["explain"]), ("log", ["log"]),
                          ("log --json", ["log", "--json"])]:
        bench.note(f"`sigwatch {name}` on its million events",
                   measure(SIGWATCH, *command, "full.swr", stdout=subprocess.DEVNULL).wall)


def beside(*command):
    """A contender that times unrelated calls while the command, once it has spoken, runs."""
    def contender():
        with subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as tool:
            try:
                if not tool.stdout.readline():
                    raise RuntimeError(f"{command} did not start")
                return loop("calls", CALLS)()
            finally:
                tool.send_signal(signal.SIGINT)
    return contender


def bench_bystanders(bench):
    bench.need("/usr/sbin/killsnoop", root=True)
    runs = bench.compare(
        bare=loop("calls", CALLS),
        full=beside(*watcher("full"), STORM, "catch"),
        # Limited to this process, so that it reports on nobody else.
        killsnoop=beside(*WITH_TRACEFS, "stdbuf", "-oL", "/usr/sbin/killsnoop", "-p", os.getpid()))
    bench.goal("added to other processes' system calls, full depth", runs.full - runs.bare,
               runs.killsnoop - runs.bare, "killsnoop", 1)


FLIGHT_SCRIPT = """
mkfifo told
for round in 1 2 3 4 5 6 7; do
    echo bare $(storm forks 300)
    sigwatch --all --output-dir /tmp/flight 2>told &
    read -r line <told
    echo flight $(storm forks 300)
    echo hooks $(grep -l prog_id /proc/$!/fdinfo/* | xargs grep -h tp_name | grep -c sys_)
    kill $!
    wait $!
done
"""


def bench_flight_recorder(bench):
    figures = {}
    for line in run_in_guest(FLIGHT_SCRIPT, programs=[STORM], timeout=300).stdout.splitlines():
        name, value = line.split()
        figures.setdefault(name, []).append(float(value))
    bench.goal("fork and exec under the flight recorder, in a guest",
               statistics.median(figures["flight"]), statistics.median(figures["bare"]),
               "no recorder", 1.05)
    bench.limit("its system-call hooks", max(figures["hooks"]), 0)


def bench_flight_memory(bench):
    bench.need(root=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    script = f"while read count; do {STORM} self $count >/dev/null; {STORM} forks $count; done"
    with subprocess.Popen(["sh", "-c", script], **pipes) as shell, subprocess.Popen(
            [SIGWATCH, "--pid", str(shell.pid), "--depth", "light", "--output-dir", "flight",
             "--max-size", "1M"], stderr=subprocess.PIPE) as recorder:
        recorder.stderr.readline()
        sizes = []
        # The first step fills the folder, so that both figures include reducing old segments.
        for count in 30000, 60000:
            print(count, file=shell.stdin, flush=True)
            shell.stdout.readline()
            sizes.append(resident_bytes(recorder.pid))
        recorder.terminate()
    bench.goal("flight recorder's memory after 90,000 processes", sizes[1], sizes[0],
               "after 30,000", 1.25, "B")
