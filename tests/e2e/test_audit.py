"""The audit back end, in guests, since its rules are host-wide. The steps are in guest/audit.sh."""
import collections
import contextlib
import json

import pytest

from guest import run_in_guest
from harness import BUILD, PROGRAMS, ROOT, explain, log

TOOLS = BUILD / "auditd" / "sbin"
CALLS = ["kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "pidfd_send_signal"]


def boot(folders, steps, kernel):
    folder = folders.mktemp(steps)
    with contextlib.chdir(folder):
        run_in_guest(f"sh /audit.sh {steps}", kernel, timeout=250,
                     files={"/audit.sh": ROOT / "tests" / "guest" / "audit.sh"},
                     programs=[TOOLS / "auditctl", TOOLS / "auditd", "prlimit", "setpriv",
                               "unshare", PROGRAMS / "audit_sender", PROGRAMS / "audit_crasher"])
    return folder


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """What a guest left that had audit off and no auditd."""
    return boot(tmp_path_factory, "without_auditd", "6.12")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """What a guest left that had auditd and rules of its own."""
    return boot(tmp_path_factory, "with_auditd", "6.1")


pytestmark = pytest.mark.timeout(300)


def blind_spots(recording):
    return str(explain(recording)["recording"]["blind_spots"])


def assert_killer_named(answer):
    [death] = answer["deaths"]
    assert (death["signo"], death["cause"]) == (9, "killed-by-process")
    assert death["culprit"]["cmdline"] == ["audit_sender", "kill", str(death["pid"]), "9"]
    return death


@pytest.mark.parametrize("guest, name", [
    ("bare", "ptrace"), ("bare", "light"), ("site", "ptrace"), ("site", "full"),
    ("site", "from-log")])
def test_every_send_shows_once(request, guest, name):
    recording = request.getfixturevalue(guest) / f"{name}.swr"
    death = assert_killer_named(explain(recording))
    assert death["certainty"] == "proven"
    assert death["culprit"]["ancestors"][0]["comm"] == "sh"

    events = log(recording, "--type", "signal")
    assert {event["pid"] for event in events} == {death["pid"]}
    seen = collections.Counter((event["signo"], event["via"], event["sender"]["comm"])
                               for event in events)
    assert seen == {**{(0, call, "audit_sender"): 2 for call in CALLS},
                    (15, "kill", "audit_sender"): 1, (9, "kill", "audit_sender"): 1,
                    (10, "kill", "audit_sender"): 1}
    assert [event["result"] for event in events if event["signo"] == 15] == ["denied"]


@pytest.mark.parametrize("guest, enabled, endings", [
    ("bare", 0, "older ptrace light killed unguarded swept second flood refusals"),
    ("site", 1, "ptrace full from-log killed")], ids=["bare", "site"])
def test_settings_are_as_before_however_we_ended(request, guest, enabled, endings):
    folder = request.getfixturevalue(guest)
    before = (folder / "before").read_text()
    assert f"enabled {enabled}" in before
    assert "sigwatch:" in (folder / "killed.rules").read_text()
    assert (folder / "killed.target-lived").exists()
    for ending in endings.split():
        assert (folder / f"{ending}.after").read_text() == before, ending


def test_rules_outlive_recorder_and_guard_only_until_the_next_start(bare):
    assert "sigwatch:" in (bare / "abandoned.rules").read_text()
    assert "No rules" in (bare / "swept.after").read_text()


def test_recorder_that_leaves_first_keeps_audit_on_for_the_other(bare):
    assert_killer_named(explain(bare / "second.swr"))


def test_the_stream_of_deaths_names_a_killer(bare):
    assert_killer_named({"deaths": [json.loads((bare / "stream.json").read_text())]})


def test_target_older_than_audit_is_pointed_out(bare):
    assert assert_killer_named(explain(bare / "older.swr"))["certainty"] == "proven"
    assert "predate audit" in blind_spots(bare / "older.swr")
    assert "predate audit" not in blind_spots(bare / "second.swr")


def test_audit_alone_sees_short_lived_children_end(bare):
    ends = [(death["signo"], death["exit_code"]) for death in explain(bare / "child.swr")["deaths"]]
    assert ends == [(11, None), (None, 3), (None, 0)]


def test_a_kill_just_after_an_oom_kill_is_not_proven(bare):
    death = assert_killer_named(explain(bare / "oom.swr"))
    assert death["certainty"] == "likely" and "OOM killer" in death["doubts"][0]
    assert assert_killer_named(explain(bare / "second.swr"))["certainty"] == "proven"


def test_flood_narrows_the_rules_and_keeps_the_kill(bare):
    assert_killer_named(explain(bare / "flood.swr"))
    assert "flood" in blind_spots(bare / "flood.swr")
    probes = collections.Counter(event["via"] for event in log(bare / "flood.swr")
                                 if event["type"] == "signal" and event["signo"] == 0)
    assert probes["kill"] > 900 and not probes["tkill"]


@pytest.mark.parametrize("guest, name, reason", [
    ("bare", "panic", "panic the host"), ("bare", "never", "auditctl -d never,task"),
    ("site", "stopped", "stall the host"), ("site", "immutable", "immutable")])
def test_refusals_give_their_reason(request, guest, name, reason):
    folder = request.getfixturevalue(guest)
    [line] = (folder / f"{name}.err").read_text().splitlines()
    assert reason in line
    assert (folder / f"{name}.status").read_text() == "125\n"


def test_unnamed_audit_only_listens(site):
    answer = explain(site / "listening.swr")
    assert answer["recording"]["backends"] == ["ptrace", "audit"]
    assert_killer_named(answer)
    assert (site / "listening.after").read_text() == (site / "immutable.before").read_text()


def test_pid_alone_searches_the_hosts_logs(site):
    kill = assert_killer_named(json.loads((site / "searched-kill.json").read_text()))
    assert kill["certainty"] == "likely"
    crash = json.loads((site / "searched-crash.json").read_text())
    assert [death["cause"] for death in crash["deaths"]] == ["fault"]
    places = {place["place"]: place["problem"] for place in crash["searched"]}
    assert places["/var/log/audit/audit.log"] is None and places["/var/log/sigwatch"] == "not there"
    assert "/var/log/audit/audit.log" in (site / "searched-crash.txt").read_text()


def test_recording_and_audit_log_tell_each_send_once(site):
    alone = log(site / "ptrace.swr", "--type", "signal")
    pid = alone[0]["pid"]
    files = [site / "audit.log", site / "ptrace.swr", site / "ptrace.swr"]
    assert len(log(*files, "--type", "signal", "--pid", pid)) == len(alone)
    assert assert_killer_named(explain(*files, "--pid", pid))["certainty"] == "proven"


def test_core_and_logs_tell_one_crash(site):
    [core] = site.glob("core*")
    answer = explain(site / "dmesg.txt", core, site / "audit.log")
    [crash] = [death for death in answer["deaths"] if death["signo"] == 11]
    assert crash["pid"] == explain(core)["deaths"][0]["pid"]
    assert (crash["cause"], len(crash["threads"])) == ("fault", 2)
    assert "placed last" not in str(answer["recording"]["blind_spots"])
