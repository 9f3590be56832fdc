"""Every reproducer gets its verdict: under each back end, and on each kernel."""
import functools
import json
import os
import re

import pytest

from guest import KERNELS, kernel_image
from harness import AS_NOBODY, ROOT, SIGWATCH, needs_root, run
from reproducing import by_name, install, reproduce

SCENARIOS = "causes", "findings"
SIGHTS = ["bpf", "bpf light", "ptrace", "ptrace light", "audit"]

# Whether a CPU's signal frame is large enough is up to the hardware.
NEED_WIDE_REGISTERS = {"small-altstack.frame", "tiny-altstack"}
NEED_THE_PTRACE_SLOT = {"debugger-exit", "injector"}
NEED_ROOT = {"reused-pid", "daemon", "cgroup-kill", "memory-limit", "wrong-user", "privilege-drop"}
NEED_PERF_EVENTS = {"sigio-after-exec", "terminated-perf", "stalled-collector"}
NEED_NAMESPACES = {"container-exit", "deaf-init"}
# Version 2 gives a new cgroup no memory controller unless we are in the root, as guests are.
NEED_HOST_CGROUPS = {"memory-limit"}

pytestmark = pytest.mark.timeout(900)


@functools.cache
def catalogue():
    listing = run(SIGWATCH, "reproduce", "--list", "--json", *SCENARIOS).stdout
    return json.loads(listing)["reproducers"]


def watched():
    """The scenarios whose verdict depends on the back end."""
    return [entry["name"] for entry in catalogue()
            if entry["method"] in ("launch", "attach") and not entry["backend"]]


def check(results, may_skip=frozenset()):
    """The run has passed, so nothing was wrong, and all that is promised was right."""
    skipped = {result["name"]: result["detail"] for result in results if result["status"] == "skip"}
    assert set(skipped) <= may_skip | NEED_WIDE_REGISTERS, skipped
    return {result["name"]: result["grade"] for result in results if result["name"] not in skipped}


@needs_root
def test_bpf_gets_every_verdict_right_on_the_host():
    grades = check(reproduce(*SCENARIOS, "--backend", "bpf"), NEED_HOST_CGROUPS)
    assert set(grades.values()) == {"right"}


@pytest.mark.parametrize("series", KERNELS)
def test_bpf_gets_the_same_verdicts_in_a_guest(series):
    results = reproduce(*watched(), "--backend", "bpf", "--kernel", kernel_image(series))
    assert {name: by_name(results)[name] for name, grade in check(results).items()
            if grade != "right"} == {"failure-status": "exit (weaker: no stack with give_up)"}
    assert by_name(results, "kernel")["keyboard"].startswith(series + ".")


@needs_root
def test_bpf_at_light_depth():
    check(reproduce(*watched(), "--backend", "bpf", "--depth", "light", "--together"),
          NEED_HOST_CGROUPS)


@pytest.mark.parametrize("depth", ["full", "light"])
def test_ptrace_without_root(public, depth):
    sigwatch = [*(AS_NOBODY if os.geteuid() == 0 else []), install(public)]
    results = reproduce(*watched(), "--backend", "ptrace", "--depth", depth,
                        *(["--together"] if depth == "light" else []), sigwatch=sigwatch)
    check(results, NEED_ROOT | NEED_THE_PTRACE_SLOT | NEED_PERF_EVENTS | NEED_NAMESPACES)


def test_audit_in_a_guest():
    check(reproduce(*watched(), "--backend", "audit", "--kernel", kernel_image("6.12")))


def test_ptrace_at_full_depth_promises_every_death_by_a_catchable_signal():
    missed = [entry["name"] for entry in catalogue()
              if entry["cause"] and entry["signal"] != "SIGKILL" and entry["method"] == "launch"
              and "ptrace" not in entry["right_under"]]
    assert missed == []


def test_every_documented_cause_and_finding_has_a_reproducer():
    page = (ROOT / "docs" / "verdicts.md").read_text().partition("## JSON")[0]
    documented = set(re.findall(r"^\| `([a-z-]+)` \|", page, re.MULTILINE))
    assert len(documented) > 40
    assert documented == {entry["cause"] or entry["finding"] for entry in catalogue()}


def table_row(entry):
    cells = [f"`{entry['name']}`", entry["description"].replace("\\", "\\\\"),
             f"`{entry['cause'] or entry['finding']}`",
             *("✓" if sight in entry["right_under"] else "" for sight in SIGHTS)]
    return f"| {' | '.join(cells)} |"


def test_the_table_in_the_docs_is_the_catalogues():
    page = (ROOT / "docs" / "reproducers.md").read_text()
    table = page.partition("## Scenarios")[2].partition("\n## ")[0]
    assert re.findall(r"^\| `.*", table, re.MULTILINE) == list(map(table_row, catalogue()))
