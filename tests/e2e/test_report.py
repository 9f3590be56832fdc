"""collect report in a terminal: views, filters, width, colour and bad input."""
import os
import pathlib
import pty
import re
import subprocess
import termios
import unicodedata

import pytest

import scripts
from harness import COLLECT, profile, run

pytestmark = pytest.mark.usefixtures("plain_environment")


@pytest.fixture
def plain_environment(monkeypatch):
    for name in "COLUMNS", "NO_COLOR":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")


@pytest.fixture
def shop():
    return scripts.shop("sigwatch.swr")


def report(*options):
    return run(COLLECT, "report", *options).stdout


def rows(*options):
    """The lines below the totals, with single spaces."""
    below = report(*options).partition(" truncated")[2].split("\n\n", 1)[1]
    return [" ".join(line.split()) for line in below.splitlines()]


def on_terminal(*options, columns=80):
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (24, columns))
    with subprocess.Popen([COLLECT, "report", *options], stdout=slave, stderr=slave):
        os.close(slave)
        output = b""
        with open(master, "rb", buffering=0) as screen, pytest.raises(OSError):
            while True:
                output += screen.read(65536)
    return output.decode().replace("\r\n", "\n")


def test_verdict_then_losses_then_hottest_functions(shop):
    text = report()
    assert re.match(r"orders \(pid 100\) was killed by SIGKILL", text)
    assert "1,000 samples, 1.00 s of CPU (cpu-clock at 1000 Hz)" in text
    assert "10 samples (1.0%) lost. 20 stacks (2.0%) truncated: 20 copy-ended." in text
    assert rows()[:4] == ["Self Total Function Module",
                          "45.0% 450 ms 45.0% 450 ms memcpy libc.so.6",
                          "20.0% 200 ms 20.0% 200 ms compress orders",
                          "20.0% 200 ms 20.0% 200 ms walk orders"]


def test_routine_exit_has_no_verdict_and_says_nothing_was_lost():
    scripts.write("calm.swr", [("start", 0), scripts.CPU_CLOCK, ("process", 0, 100, "a", "/a"),
                               scripts.samples(0, 5, "main"), ("exit", 9000, 100, 0),
                               ("end", 9000)])
    assert report("calm.swr").splitlines()[:2] == [
        "5 samples, 5.0 ms of CPU (cpu-clock at 1000 Hz)", "No samples lost. No stacks truncated."]


def test_top_down(shop):
    assert rows("--view", "top-down", "--min-percent", "6")[1:-1] == [
        "75.0% 750 ms - ├ main orders",
        "40.0% 400 ms - │ ├ load orders",
        "40.0% 400 ms - │ │ parse orders",
        "40.0% 400 ms 40.0% 400 ms │ │ memcpy libc.so.6",
        "25.0% 250 ms - │ ├ serve orders",
        "20.0% 200 ms - │ │ walk orders",
        "20.0% 200 ms - │ │ walk orders",
        "20.0% 200 ms 20.0% 200 ms │ │ walk orders",
        "10.0% 100 ms - │ └ shutdown orders",
        "10.0% 100 ms 10.0% 100 ms │ spin orders",
        "20.0% 200 ms - └ worker orders",
        "20.0% 200 ms 20.0% 200 ms compress orders"]


@pytest.mark.parametrize("options, expected", [
    (["--view", "bottom-up"], ["45.0% 450 ms ├ memcpy libc.so.6", "40.0% 400 ms │ ├ parse orders"]),
    (["--view", "modules"], ["52.0% 520 ms 100.0% 1.00 s /srv/orders",
                             "45.0% 450 ms 45.0% 450 ms /usr/lib/libc.so.6"]),
    (["--view", "threads"], ["77.0% 770 ms orders (tid 100) orders (pid 100)",
                             "20.0% 200 ms packer (tid 101) orders (pid 100)"]),
    (["--view", "processes"], ["97.0% 970 ms orders (pid 100)", "3.0% 30.0 ms logger (pid 200)"]),
    (["--limit", "1"], ["45.0% 450 ms 45.0% 450 ms memcpy libc.so.6",
                        "and 12 more; --limit 0 shows all"]),
])
def test_view(shop, options, expected):
    assert rows(*options)[1:3] == expected


def test_callers_and_callees_count_recursion_once(shop):
    assert rows("--function", "walk")[1:] == [
        "20.0% 200 ms 20.0% 200 ms walk orders", "",
        "Total Called by Module", "20.0% 200 ms walk orders", "20.0% 200 ms serve orders", "",
        "Total Calls Module", "20.0% 200 ms walk orders"]


@pytest.mark.parametrize("options, count", [
    (["--pid", "200"], 30),
    (["--thread", "101"], 200),
    (["--thread", "packer"], 200),
    (["--since", "600.5ms", "--until", "0.71"], 60),
    (["--since", "600.5ms", "--pid", "200"], 0),
    (["--last", "100ms"], 100),
    (["--last", "1080.5ms", "--pid", "200"], 11),
])
def test_filter(shop, options, count):
    found = profile(shop, *options)
    assert (found["samples"], found["filtered_samples"]) == (count, 1000 - count)
    assert found["lost_samples"] == 10


def test_last_counts_back_from_the_death_even_on_a_pipe(shop):
    text = run("sh", "-c", 'cat "$1" | "$0" report - --last 100ms', COLLECT, shop).stdout
    assert "the last 100 ms before pid 100 died of SIGKILL" in text
    assert re.search(r"100.0% +100 ms +100.0% +100 ms +spin", text)


def test_cut_file_says_so(shop):
    os.truncate(shop, os.path.getsize(shop) - 1)
    assert "The file is cut short." in report()
    assert profile(shop)["cut_short"]


@pytest.mark.parametrize("columns", [30, 60])
@pytest.mark.parametrize("view", ["functions", "top-down", "threads"])
def test_fits_the_terminal(columns, view):
    scripts.write("wide.swr", [("start", 0), scripts.CPU_CLOCK,
                               ("process", 0, 100, "漢字" * 20, "/a"),
                               scripts.samples(0, 5, "main " + "長" * 60), ("exit", 9000, 100, 9)])
    text = re.sub(r"\x1b\[\d+m", "", on_terminal("wide.swr", "--view", view, columns=columns))
    widths = [sum(1 + (unicodedata.east_asian_width(letter) == "W") for letter in line)
              for line in text.splitlines()]
    assert columns - 2 <= max(widths) <= columns


def test_colour_only_on_a_terminal_that_wants_it(shop, monkeypatch):
    assert "\x1b[1m" in on_terminal()
    assert "\x1b" not in report()
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in on_terminal()


def test_binary_output_stays_off_the_terminal(shop):
    assert "-o report.pb.gz" in on_terminal("--format", "pprof")


@pytest.mark.parametrize("options, status, words", [
    (["missing.swr"], 1, "missing.swr"),
    (["/etc/passwd"], 1, "/etc/passwd"),
    (["--format", "svg"], 2, "folded, pprof"),
    (["--view", "sideways"], 2, "top-down"),
    (["--view", "threads", "--format", "json"], 2, "text format"),
    (["--last", "soon"], 2, "not a duration"),
    (["--since", "2s", "--until", "1s"], 2, "leaves no time"),
    (["--pid", "orders"], 2, "not a pid"),
    (["--search-dir", "missing"], 2, "not a folder"),
    (["--function", "nothing"], 1, "no sample has"),
    (["--function", "se"], 1, "parse, serve"),
    (["-o", "missing/out.html"], 1, "can't write"),
    (["-o", "/dev/full"], 1, "No space"),
    (["-o", "/dev/full", "--format", "pprof"], 1, "No space"),
])
def test_bad_input_gets_one_line(shop, options, status, words):
    done = run(COLLECT, "report", *options, status=status)
    assert words in done.stderr and done.stderr.count("\n") == 1 and not done.stdout


def test_mistakes_destroy_nothing(shop):
    other = pathlib.Path(scripts.shop("other.swr"))
    old = pathlib.Path("old.html")
    old.write_text("kept")
    recorded = other.read_bytes()
    assert "won't write over" in run(COLLECT, "report", "-o", other, status=1).stderr
    run(COLLECT, "report", "/etc/passwd", "-o", old, status=1)
    assert (other.read_bytes(), old.read_text()) == (recorded, "kept")


def test_last_moments_group_unnamed_code_by_module_and_caller():
    paths = [f"__libc_start_main 7 {address}" for address in range(100, 130)] + [
        f"__libc_start_main 7 inflate 8 {address}" for address in range(200, 215)
    ] + ["__libc_start_main 7 9 memcpy"] * 5
    scripts.write("sigwatch.swr", [
        ("start", 0), scripts.CPU_CLOCK, ("process", 0, 100, "orders", "/srv/orders"),
        *(scripts.samples(ms, 1, path) for ms, path in enumerate(paths)),
        ("exit", 60 * scripts.MS, 100, 11), ("end", 61 * scripts.MS)])
    assert re.findall(r"(?m)^ +(\d+%  .*)", report()) == [
        "60%  unnamed code (orders)",
        "30%  unnamed code (orders) ← inflate ← unnamed code (orders)",
        "10%  memcpy (libc.so.6) ← unnamed code (orders)"]
    first = profile("sigwatch.swr")["verdict"]["deaths"][0]["last_moments"][0]
    assert (first["function"], first["module"], first["samples"]) == (None, "/srv/orders", 30)
    assert "unnamed code in orders (30)" in report("--format", "html")
