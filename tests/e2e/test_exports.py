"""The exports: their totals, their readers, and what they must not let through."""
import collections
import gzip
import hashlib
import json
import os
import pathlib
import re
import unicodedata

import pytest

import scripts
from harness import COLLECT, profile, run

SHAREABLE = ["json", "folded", "pprof", "trace", "html"]
SELF = {"memcpy": 450, "walk": 200, "compress": 200, "spin": 100, "do_syscall": 30, "deep": 20}


def export(recording, format_name, *options):
    """The export's bytes, unpacked."""
    run(COLLECT, "report", recording, "--format", format_name, "-o", "out", *options)
    written = pathlib.Path("out").read_bytes()
    return gzip.decompress(written) if format_name == "pprof" else written


def pprof(recording, *options):
    export(recording, "pprof")
    done = run("go", "tool", "pprof", *options, "out")
    assert not done.stderr
    return done.stdout


def trace(recording, *options):
    return json.loads(export(recording, "trace", *options))["traceEvents"]


def trace_paths(events):
    """Samples by path, from slices that must nest as a trace's reader would nest them."""
    paths, stacks = collections.Counter(), collections.defaultdict(list)
    slices = [event for event in events if event.get("cat") == "cpu"]
    for event in sorted(slices, key=lambda event: (event["ts"], -event["dur"])):
        stack = stacks[event["tid"]]
        while stack and stack[-1]["ts"] + stack[-1]["dur"] <= event["ts"]:
            stack.pop()
        if stack:
            assert event["ts"] + event["dur"] <= stack[-1]["ts"] + stack[-1]["dur"]
            paths[";".join(outer["name"] for outer in stack)] -= event["args"]["samples"]
        stack.append(event)
        paths[";".join(outer["name"] for outer in stack)] += event["args"]["samples"]
    return {path: count for path, count in paths.items() if count}


def folded(recording):
    lines = export(recording, "folded").decode().splitlines()
    paths = {path: int(count) for path, count in (line.rsplit(" ", 1) for line in lines)}
    assert len(paths) == len(lines)
    return paths


def test_json_counts():
    found = profile(scripts.shop("a.swr"))
    assert (found["samples"], found["lost_samples"], found["complete_stacks"]) == (1000, 10, 980)
    assert found["stack_ends"]["copy-ended"] == 20
    assert {row["name"]: row["self"] for row in found["functions"] if row["self"]} == SELF
    assert dict(name="walk", module="/srv/orders", self=200, total=200) in found["functions"]
    assert [thread["samples"] for thread in found["threads"]] == [770, 200, 30]
    assert found["verdict"]["deaths"][0]["cause"] == "killed-by-process"


def test_folded_stacks_run_from_the_root_and_gaps_go_to_standard_error():
    done = run(COLLECT, "report", scripts.shop("a.swr"), "--format", "folded")
    assert "main;load;parse;memcpy 400" in done.stdout.splitlines()
    assert "10 samples (1.0%) lost" in done.stderr


@pytest.mark.parametrize("make", [scripts.shop, lambda path: scripts.storm(path, 2000, 300)],
                         ids=["shop", "storm"])
def test_every_format_agrees_on_every_function(make):
    recording = make("a.swr")
    expected = {row["name"]: (row["self"], row["total"]) for row in profile(recording)["functions"]}
    paths = folded(recording)
    own, total = collections.Counter(), collections.Counter()
    for path, count in paths.items():
        own[path.split(";")[-1]] += count
        total.update(dict.fromkeys(path.split(";"), count))
    assert {name: (own[name], total[name]) for name in total} == expected
    assert trace_paths(trace(recording)) == paths

    top = pprof(recording, "-top", "-sample_index=samples", "-nodefraction=0", "-symbolize=none")
    table = re.findall(r"(?m)^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(.*)$", top)
    assert {name: (int(flat), int(cum)) for flat, cum, name in table} == expected
    assert f"{sum(own.values()):,} samples".encode() in export(recording, "text")


def test_pprof_has_mappings_labels_and_the_verdict():
    recording = scripts.shop("a.swr")
    top = pprof(recording, "-top")
    assert "File: orders" in top and "of 1000ms total" in top
    assert "orders (pid 100) was killed by SIGKILL" in top and "10 samples (1.0%) lost" in top
    libc = "/usr/lib/libc.so.6"
    assert f"{libc} {hashlib.sha1(libc.encode()).hexdigest()}" in pprof(recording, "-raw")
    assert "accounting for 200ms" in pprof(recording, "-top", "-tagfocus=thread=packer")


def test_trace_has_an_arrow_for_each_signal():
    events = trace(scripts.shop("a.swr"))
    names = {event["pid"]: event["args"]["name"] for event in events
             if event["name"] == "process_name"}
    senders = {event["bind_id"]: event for event in events if event.get("flow_out")}
    arrows = [(names[senders[event["bind_id"]]["pid"]], event["name"], names[event["pid"]],
               event["ts"]) for event in events if event.get("flow_in")]
    assert arrows == [("logger", "SIGUSR1", "orders", time) for time in (500e3, 550e3, 600e3)] + [
        ("kill", "SIGKILL", "orders", 1000100)]
    assert "killed by SIGKILL" in events[-1]["args"]["verdict"][0]


def test_filters_reach_the_trace():
    events = trace(scripts.shop("a.swr"), "--last", "100ms")
    assert trace_paths(events) == {"main;shutdown;spin": 100}
    assert [event["name"] for event in events if event.get("flow_in")] == ["SIGKILL"]


@pytest.mark.parametrize("format_name", SHAREABLE)
def test_arguments_stay_out_unless_asked_for(format_name):
    recording = scripts.shop("a.swr")
    assert scripts.SECRET.encode() not in export(recording, format_name)
    shown = scripts.SECRET.encode() in export(recording, format_name, "--with-args")
    assert shown == (format_name != "folded")


@pytest.mark.parametrize("name, start", [("a.html", b"<!DOCTYPE"), ("a.pb.gz", b"\x1f\x8b"),
                                         ("a.trace.json", b'{"traceEvents"'), ("a.json", b"{\n")])
def test_extension_chooses_the_format_and_the_file_is_private(name, start):
    run(COLLECT, "report", scripts.shop("a.swr"), "-o", name)
    assert pathlib.Path(name).read_bytes().startswith(start)
    assert os.stat(name).st_mode & 0o777 == 0o600


def test_page_of_swollen_names_stays_small():
    lines = [("start", 0), scripts.CPU_CLOCK]
    for pid in range(100, 3100):
        name = f"{pid}{'<' * 450}"
        lines += [("process", pid, pid, name, name), ("handler", pid, pid, 10, name, name),
                  scripts.samples(4, 1, name, pid, pid), ("exit", 5000 + pid, pid, 9)]
    page = export(scripts.write("a.swr", lines + [("end", 9000)]), "html")
    assert len(page) < 10e6
    assert b"events are shown" in page and b"more deaths and findings are left out" in page


def assert_inert(text):
    assert not [letter for letter in text.replace("\n", "")
                if unicodedata.category(letter) in ("Cc", "Cf")]
    assert "two\nlines" not in text


@pytest.mark.parametrize("options", [[], ["--function", "main"]] + [
    ["--view", view] for view in "top-down bottom-up modules threads processes lines".split()])
def test_hostile_names_stay_text_in_the_terminal(options):
    text = export(scripts.hostile("a.swr"), "text", *options).decode()
    assert_inert(text)
    assert r"two\nlines" in text.partition("truncated")[2]


def test_hostile_names_stay_text_in_exports():
    recording = scripts.hostile("a.swr")
    for format_name in "json", "folded", "trace", "html":
        assert_inert(export(recording, format_name, "--with-args").decode())
    assert_inert(pprof(recording, "-raw"))

    paths = folded(recording)
    assert [(path.count(";"), count) for path, count in paths.items()] == [(1, 10)] * 6
    assert "main;semi:colon" in paths
    names = {os.fsencode(name).decode(errors="replace") for name in scripts.HOSTILE} | {"main"}
    assert {row["name"] for row in profile(recording)["functions"]} == names
    assert {event["name"] for event in trace(recording) if event.get("cat") == "cpu"} == names
