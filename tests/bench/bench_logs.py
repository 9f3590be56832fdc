"""Explaining a large audit log, beside the time that ausearch takes just to print it."""
import re
import subprocess

from framework import measure
from harness import BUILD, FIXTURES, SIGWATCH

AUSEARCH = BUILD / "auditd" / "sbin" / "ausearch"
LOG_BYTES = 100_000_000


def write_log(path, copies_per_pid):
    """Repeats a real log, in which nearly every event is a send, with new times and pids."""
    sample = (FIXTURES / "logs" / "audit-enriched.log").read_text().split("\n", 1)[1]
    template = re.sub(r"\b(o?pid)=1(\d\d)\b", r"\1={pid}\2", sample)
    template = re.sub(r"audit\(\d+(\.\d+):(\d+)\)", lambda match: (
        f"audit({{second}}{match[1]}:{{serial}}{int(match[2]):02})"), template)
    with open(path, "w") as log:
        for copy in range(1, LOG_BYTES // len(sample)):
            log.write(template.format(pid=1 + copy // copies_per_pid, serial=copy,
                                      second=1700000000 + copy))


def compare(bench, what, copies_per_pid):
    bench.need(AUSEARCH)
    write_log("audit.log", copies_per_pid)
    runs = bench.compare(
        ours=lambda: measure(SIGWATCH, "explain", "audit.log", stdout=subprocess.DEVNULL),
        peer=lambda: measure(AUSEARCH, "-i", "--input", "audit.log", stdout=subprocess.DEVNULL))
    bench.goal(f"explaining a 100 MB audit log {what}", runs.ours.wall, runs.peer.wall,
               "ausearch -i", 1 / 2)


def bench_many_sends(bench):
    compare(bench, "of sends to 500 processes", 100)


def bench_many_deaths(bench):
    compare(bench, "with 40,000 deaths", 1)
