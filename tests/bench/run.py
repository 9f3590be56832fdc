"""Runs the benchmarks and prints one table. Exits with 1 if a goal was missed or one broke."""
import argparse
import contextlib
import dataclasses
import importlib
import pathlib
import signal
import sys
import tempfile
import traceback

HERE = pathlib.Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "e2e"))

from framework import Bench, Row, Skip  # noqa: E402

HEADINGS = Row("Measure", "Ours", "Peer's", "Peer", "Ratio", "Goal", "Result")


def benchmarks():
    """Yields each one as FILE.FUNCTION, both without their prefix, and the function."""
    for path in sorted(HERE.glob("bench_*.py")):
        for name, function in vars(importlib.import_module(path.stem)).items():
            if name.startswith("bench_") and callable(function):
                yield f"{path.stem[len('bench_'):]}.{name[len('bench_'):]}", function


def run_one(bench, name, function):
    print(f"running {name}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        try:
            function(bench)
        except Skip as reason:
            bench.rows.append(Row(name, result=f"skipped: {reason}"))
        except Exception:
            traceback.print_exc()
            bench.rows.append(Row(name, result="BROKEN"))


def table_print(rows):
    lines = [dataclasses.astuple(row) for row in (HEADINGS, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths)).rstrip())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="FILE or FILE.FUNCTION, without bench_")
    parser.add_argument("--rounds", type=int, help="runs of each contender")
    parser.add_argument("--lower-paranoid", action="store_true",
                        help="lower kernel.perf_event_paranoid while samply runs")
    arguments = parser.parse_args()
    known = dict(benchmarks())
    wanted = set(arguments.names)
    if unknown := wanted - set(known) - {name.split(".")[0] for name in known}:
        parser.error(f"no benchmark {min(unknown)}; there are {', '.join(known)}")

    # As exceptions, these let a benchmark restore what it changed.
    for signo in signal.SIGTERM, signal.SIGHUP:
        signal.signal(signo, signal.default_int_handler)
    bench = Bench(arguments.rounds, arguments.lower_paranoid)
    for name, function in known.items():
        if not wanted or wanted & {name, name.split(".")[0]}:
            run_one(bench, name, function)
    table_print(bench.rows)
    return any(row.result in ("MISSED", "BROKEN") for row in bench.rows)


if __name__ == "__main__":
    sys.exit(main())
