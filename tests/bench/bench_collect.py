"""The collector beside samply and perf."""
import os
import pathlib
import subprocess
import time

from framework import measure, resident_bytes
from harness import COLLECT, PROGRAMS, PYTHON, profile

RATE = 10000
RECORD = [COLLECT, "--no-sigwatch", "-F", RATE, "-o", "ours.swr", "--"]
PERF_RECORD = ["perf", "record", "--quiet", "--no-buildid-cache", "-F", RATE, "-o", "perf.data"]

CHURN = """
import json
rows = [{"id": n, "name": f"row {n}", "tags": list(range(n % 9))} for n in range(2000)]
for _ in range(1000):
    json.loads(json.dumps(rows))
"""
QUERY = """
create table t as with recursive n(i) as (select 1 union all select i + 1 from n limit 1000000)
    select i, hex(i * 7919 % 100003) as name from n;
create index by_name on t(name);
select count(*), max(total) from (select sum(i) as total from t group by name);
"""
SOURCE = """
#include <regex>
bool matches(const std::string &text) { return std::regex_match(text, std::regex("a+b")); }
"""
WORKLOADS = {
    "python3": [PYTHON, "-c", CHURN],
    "sqlite3": ["sqlite3", ":memory:", QUERY],
    "g++": ["g++", "-c", "source.cpp"],
}


def ours(*command):
    """Records, with no earlier recording to move aside."""
    def contender():
        pathlib.Path("ours.swr").unlink(missing_ok=True)
        return measure(*command)
    return contender


def bench_recording(bench):
    pathlib.Path("source.cpp").write_text(SOURCE)
    for name, workload in WORKLOADS.items():
        runs = bench.compare(ours=ours(*RECORD, *workload), samply=bench.samply(
            "record", "--save-only", "--rate", RATE, "-o", "theirs.json.gz", *workload))
        bench.goal(f"{name} at 10 kHz: recorder's CPU", runs.ours.cpu, runs.samply.cpu, "samply",
                   1 / 3)
        bench.goal(f"{name} at 10 kHz: file", os.path.getsize("ours.swr"),
                   os.path.getsize("theirs.json.gz"), "samply", 1 / 2, "B")


def bench_start(bench):
    runs = bench.compare(rounds=11, ours=ours(COLLECT, "-o", "ours.swr", "--", "true"),
                         samply=bench.samply("record", "--save-only", "true"))
    bench.goal("collect -- true, watcher on: wall time", runs.ours.wall, runs.samply.wall,
               "samply", 1 / 2)


def bench_slowdown(bench):
    bench.need("perf")
    timed = [PYTHON, "-c", f"import time\nbegan = time.perf_counter()\n{CHURN}\n"
             "print(time.perf_counter() - began)"]
    runs = bench.compare(
        alone=lambda: float(measure(*timed).stdout),
        ours=lambda: float(ours(*RECORD, *timed)().stdout),
        perf=lambda: float(measure(*PERF_RECORD, "--no-buildid", "--call-graph", "dwarf,32768",
                                   *timed).stdout))
    bench.goal("python3 at 10 kHz: the target's own time", runs.ours, runs.perf, "perf record", 1)
    bench.note("python3 with no profiler", runs.alone)


def bench_perf_data(bench):
    bench.need("perf")
    for name, options in ("perf.data", []), ("perf.data -z", ["-z"]):
        measure(*PERF_RECORD, *options, "--call-graph", "dwarf", *WORKLOADS["python3"])
        runs = bench.compare(rounds=3, ours=[COLLECT, "report", "perf.data"],
                             perf=["perf", "report", "--stdio", "--no-inline", "-i", "perf.data"])
        bench.goal(f"report of a DWARF {name}: wall time", runs.ours.wall, runs.perf.wall,
                   "perf report", 1 / 5)


def bench_busy(bench):
    bench.need(root=True)
    measure(*RECORD, PROGRAMS / "sampled", "threads", os.cpu_count(), 5000)
    bench.limit("10 kHz with every core busy: lost samples", profile("ours.swr")["lost_samples"], 0)


def memory_peaks(command):
    """Records a command over and over for 20 s: the peaks of seconds 5 to 10, and of the last 5."""
    done = pathlib.Path("done")
    done.unlink(missing_ok=True)
    with subprocess.Popen([*map(str, RECORD), "sh", "-c", f"until [ -e done ]; do {command}; done"],
                          stderr=subprocess.DEVNULL) as recorder:
        try:
            sizes = []
            for _ in range(20):
                time.sleep(1)
                sizes.append(resident_bytes(recorder.pid))
        finally:
            done.touch()
    return max(sizes[5:10]), max(sizes[15:])


def bench_memory(bench):
    """Each distinct code address keeps its name, so a large program takes a while to level off."""
    early, late = memory_peaks(f"{PROGRAMS / 'sampled'} children 20 50")
    bench.limit("short-lived children, 10 kHz: memory gained from 10 to 20 s", late - early, 2e6,
                "B")
    pathlib.Path("source.c").write_text("int twice(int n) { return 2 * n; }\n")
    early, late = memory_peaks("gcc -O2 -c source.c")
    bench.goal("gcc over and over, 10 kHz: memory at 20 s", late, early, "at 10 s", 1.1, "B")
