"""Explaining a large audit log, beside the time that ausearch takes just to print it."""
import re
import subprocess

from framework import measure
from harness import BUILD, FIXTURES, SIGWATCH

AUSEARCH = BUILD / "auditd" / "sbin" / "ausearch"
LOG_BYTES = 100_000_000


def write_log(path):
    """Repeats a real log, in which nearly every event is a send, with new times and pids."""
    sample = (FIXTURES / "logs" / "audit-enriched.log").read_text().split("\n", 1)[1]
    template = re.sub(r"\b(o?pid)=1(\d\d)\b", r"\1={pid}\2", sample)
    template = re.sub(r"audit\(\d+(\.\d+):(\d+)\)", lambda match: (
        f"audit({{second}}{match[1]}:{{serial}}{int(match[2]):02})"), template)
    with open(path, "w") as log:
        for copy in range(1, LOG_BYTES // len(sample)):
            log.write(template.format(pid=copy, serial=copy, second=1700000000 + copy))


def bench_audit_log(bench):
    bench.need(AUSEARCH)
    write_log("audit.log")
    runs = bench.compare(rounds=3, **{
        name: lambda command=command: measure(*command, stdout=subprocess.DEVNULL)
        for name, command in [("text", [SIGWATCH, "explain", "audit.log"]),
                              ("json", [SIGWATCH, "explain", "--json", "audit.log"]),
                              ("peer", [AUSEARCH, "-i", "--input", "audit.log"])]})
    bench.goal("explaining a 100 MB audit log", runs.text.wall, runs.peer.wall, "ausearch -i",
               1 / 2)
    bench.note("the same as JSON", runs.json.wall)
