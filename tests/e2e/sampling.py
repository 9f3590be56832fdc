"""What the collector's tests share."""
import collections

from harness import COLLECT, PROGRAMS, run

SAMPLED = PROGRAMS / "sampled"
FILE = "sigwatch.swr"
OLD_PERF = ["env", f"LD_PRELOAD={PROGRAMS / 'old_perf'}"]
# The CPU clock makes the number of samples follow from CPU time, with a PMU or without.
PLAIN = ["--no-sigwatch", "-e", "cpu-clock"]


def stacks(path=FILE):
    """Counts the samples of each stack, which is a tuple of names from the root."""
    counts = collections.Counter()
    for line in run(COLLECT, "report", "--format", "folded", path).stdout.splitlines():
        frames, _, count = line.rpartition(" ")
        counts[tuple(frames.split(";"))] += int(count)
    return counts


def within(counts, *functions):
    """How many samples have all of these functions on their stack."""
    return sum(count for frames, count in counts.items() if set(functions) <= set(frames))


def about(count, expected):
    """Leaves room for time that a virtual machine's host steals, and none for doubles."""
    return 0.5 * expected <= count <= 1.5 * expected + 5


def started(spawn, *command, **options):
    """Starts a target, or a recorder that launches one, and waits until it says so."""
    process = spawn(*command, **options)
    assert process.stdout.readline() == "ready\n", process.stderr.read()
    return process


def attached(spawn, *command, **options):
    """Starts a recorder and waits until it samples."""
    recorder = spawn(*command, **options)
    line = recorder.stderr.readline()
    assert line.startswith("collect: sampling"), line
    return recorder


def work(target, milliseconds):
    """Has `sampled serve` spin in the function `after`, and waits until it has."""
    print(milliseconds, file=target.stdin, flush=True)
    assert target.stdout.readline() == "done\n"


def finish(process, status=0):
    """Closes its input, waits for its end, and returns its standard error."""
    errors = process.communicate()[1]
    assert process.returncode == status, errors
    return errors
