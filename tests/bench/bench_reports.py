"""A million samples and a million signals in each format, beside a tenth of that."""
import os
import pathlib
import statistics
import subprocess

import browser
import scripts
from framework import measure
from harness import COLLECT

LARGE, SMALL = 1_000_000, 100_000
FORMATS = ["text", "json", "folded", "pprof", "trace", "html"]

# Times an action up to the end of the frame that shows its result.
TIME_ACTION = """
    const [done] = arguments, find = selector => document.querySelector(selector);
    const type = (selector, text, event) => {
        find(selector).value = text;
        find(selector).dispatchEvent(new Event(event));
    };
    const start = performance.now();
    (ACTION)();
    requestAnimationFrame(() => setTimeout(() => done((performance.now() - start) / 1000)));
"""
ACTIONS = {
    "zoom": "find('.box:nth-child(6)').click()",
    "reset the zoom": "find('#unzoom').click()",
    "invert": "find('#invert').click()",
    "invert back": "find('#invert').click()",
    "search": "type('#search', 'step_1', 'input')",
    "clear the search": "type('#search', '', 'input')",
    "select a range": "type('#range-from', '10', 'change')",
    "zoom the timeline": "find('#range-zoom').click()",
    "choose a lane": "find('#lane-names button').click()",
    "reset": "find('#range-reset').click()",
    "jump to an event": "find('.steps button').click()",
    "switch the theme": "find('#theme').click()",
}


def report(recording, format_name):
    # A child of ours would start with our own peak memory as its peak.
    done = measure("time", "--format=%M", "--output=peak", COLLECT, "report", recording,
                   "--format", format_name, stdout=subprocess.DEVNULL)
    done.peak = int(pathlib.Path("peak").read_text()) * 1024
    return done


def bench_growth(bench):
    bench.need("time")
    large, small = scripts.storm("large.swr", LARGE), scripts.storm("small.swr", SMALL)
    for name in FORMATS:
        runs = bench.compare(rounds=3, large=lambda: report(large, name),
                             small=lambda: report(small, name))
        bench.goal(f"{name} report of 1M samples and 1M signals: CPU", runs.large.children_cpu,
                   runs.small.children_cpu, "a tenth of it", LARGE / SMALL)
        bench.goal("  its peak memory", runs.large.peak, runs.small.peak, "a tenth of it",
                   LARGE / SMALL, unit="B")


def bench_page(bench):
    bench.need("chromium", "chromedriver")
    measure(COLLECT, "report", scripts.storm("large.swr", LARGE), "-o", "page.html")
    bench.limit("page of 1M samples and 1M signals: size", os.path.getsize("page.html"), 10e6, "B")
    times = {name: [] for name in ACTIONS}
    with browser.chromium() as driver:
        browser.load(driver, "page.html")
        bench.note("  time to open it", driver.execute_script(
            "return performance.getEntriesByType('navigation')[0].duration / 1000"))
        for _ in range(bench.rounds or 5):
            for name, action in ACTIONS.items():
                script = TIME_ACTION.replace("ACTION", f"() => {action}")
                times[name].append(driver.execute_async_script(script))
        assert not browser.complaints(driver)
    medians = {name: statistics.median(each) for name, each in times.items()}
    slowest = max(medians, key=medians.get)
    bench.limit(f"  slowest of {len(ACTIONS)} clicks ({slowest})", medians[slowest], 0.2, "s")
