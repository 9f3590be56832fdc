"""The filters of `sigwatch log`."""
from harness import FIXTURES, SIGWATCH, log, run

PATH = FIXTURES / "format-1.swr"


def test_each_filter_keeps_what_it_names():
    everything = log(PATH)
    [death] = [event for event in everything if event["type"] == "exit"]
    for filters, wanted in [
        (["--type", "exec,exit"], lambda event: event["type"] in ("exec", "exit")),
        (["--signal", "io"], lambda event: event.get("signal") == "SIGIO"),
        (["--pid", death["pid"]], lambda event: event["pid"] == death["pid"]),
        (["--since", death["time"] / 2], lambda event: event["time"] >= death["time"] / 2),
        (["--until", death["time"] / 2], lambda event: event["time"] <= death["time"] / 2),
    ]:
        kept = log(PATH, *filters)
        assert kept == list(filter(wanted, everything)) and 0 < len(kept) < len(everything)


def test_text_has_a_line_for_each_event_and_reads_standard_input():
    with open(PATH, "rb") as recording:
        lines = run(SIGWATCH, "log", "-", stdin=recording).stdout.splitlines()
    assert [int(line.split()[0]) for line in lines] == [event["id"] for event in log(PATH)]
    assert any("armed" in line and "arm_counter (libprof.so)" in line for line in lines)
