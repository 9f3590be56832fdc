"""collect diff."""
import json

import pytest

import scripts
from harness import COLLECT, run


def recording(path, seconds, sampling=scripts.CPU_CLOCK, **counts):
    lines = [("start", 0), sampling, ("process", 0, 100, "orders", "/srv/orders")]
    lines += [scripts.samples(0, count, f"main {name}") for name, count in counts.items()]
    return scripts.write(path, lines + [("end", seconds * 1000 * scripts.MS)])


def diff(*arguments):
    return [" ".join(line.split()) for line in run(COLLECT, "diff", *arguments).stdout.splitlines()]


def test_what_grew_and_shrank_for_each_second_of_the_run():
    before = recording("a.swr", 1, steady=200, grows=100, shrinks=400, gone=50, noise=10)
    after = recording("b.swr", 4, steady=800, grows=1600, shrinks=800, new=400, noise=48)
    assert diff(before, after)[7:-2] == [
        "Change Before After Grew Module",
        "+30.0% 10.0% 40.0% grows orders",
        "+10.0% 0.0% 10.0% new orders",
        "",
        "Change Before After Shrank Module",
        "-20.0% 40.0% 20.0% shrinks orders",
        "-5.0% 5.0% 0.0% gone orders"]
    assert "+15.2% 76.0% 91.2% main orders" in diff(before, after, "--total")

    found = json.loads(run(COLLECT, "diff", before, after, "--format", "json").stdout)
    changes = {row["name"]: (row["change"], row["significant"]) for row in found["functions"]}
    assert changes["steady"] == (0, False) and changes["noise"] == (pytest.approx(0.2), False)


def test_a_longer_run_of_the_same_is_no_change():
    lines = diff(recording("a.swr", 1, work=500), recording("b.swr", 10, work=5000))
    assert "Nothing grew by more than sampling noise." in lines
    assert "Nothing shrank by more than sampling noise." in lines


def test_hostile_names_stay_text():
    text = run(COLLECT, "diff", scripts.hostile("a.swr"), recording("b.swr", 1, work=500)).stdout
    assert r"two\nlines" in text and "\x1b" not in text


def test_refuses_what_cannot_be_compared():
    timed = recording("a.swr", 1, work=5)
    faults = recording("b.swr", 1, ("sampling", 0, "page-faults", "count"), work=5)
    assert "same --event" in run(COLLECT, "diff", timed, faults, status=1).stderr
    assert "no samples" in run(COLLECT, "diff", timed, recording("c.swr", 1), status=1).stderr
    assert "two recordings" in run(COLLECT, "diff", timed, status=2).stderr
