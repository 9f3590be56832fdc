"""`sigwatch doctor` agrees with what the recorders can do."""
import json
import pathlib

from guest import run_in_guest
from harness import AS_NOBODY, BUILD, PROGRAMS, SIGWATCH, explain, needs_root, run


def doctor(*command, status=0):
    report = json.loads(run(*command, "doctor", "--json", status=status).stdout)
    return report["backend"], {check["name"]: check for check in report["checks"]}


@needs_root
def test_it_names_the_back_end_that_is_then_used(public):
    for prefix, expected in ([], "bpf"), (AS_NOBODY, "ptrace"):
        assert doctor(*prefix, "./sigwatch")[0] == expected
        run(*prefix, "./sigwatch", "-o", f"{expected}.swr", "--", "true")
        assert explain(f"{expected}.swr")["recording"]["backends"][0] == expected


@needs_root
def test_each_gap_has_a_reason_a_cost_and_a_fix(public):
    gaps = [check for check in doctor(*AS_NOBODY, "./sigwatch")[1].values() if not check["works"]]
    text = run(*AS_NOBODY, "./sigwatch", "doctor").stdout
    assert {"bpf", "audit"} <= {gap["name"] for gap in gaps}
    for gap in gaps:
        assert all(gap[part] and gap[part] in text for part in ("reason", "hides", "fix"))


def test_it_fails_where_nothing_can_watch():
    backend, checks = doctor("strace", "-f", "-o", "/dev/null", PROGRAMS / "old_kernel", SIGWATCH,
                             status=1)
    assert backend is None and "strace" in checks["ptrace-launch"]["reason"]


@needs_root
def test_it_notices_a_container():
    checks = doctor("unshare", "--pid", "--fork", "--mount-proc", SIGWATCH)[1]
    assert "pid namespace" in checks["host-view"]["reason"]


def test_it_changes_nothing():
    run_in_guest("""
        state() { auditctl -s; auditctl -l; cat /proc/sys/kernel/perf_event_*; }
        state > before; sigwatch doctor --json > report; state > after""",
                 programs=[BUILD / "auditd" / "sbin" / "auditctl"])
    before, after, report = (pathlib.Path(name).read_text()
                             for name in ("before", "after", "report"))
    assert before == after and "enabled 0" in before
    assert all(check["works"] for check in json.loads(report)["checks"])
