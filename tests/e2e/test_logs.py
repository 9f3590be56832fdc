"""Postmortems from audit logs and kernel logs, as they are written and as people paste them."""
import gzip
import json
import pathlib
import re
import textwrap

import pytest

from harness import FIXTURES, SIGWATCH, explain, run

LOGS = FIXTURES / "logs"
AUDIT = LOGS / "audit-enriched.log"
DMESG = LOGS / "dmesg.txt"
INTERPRETED = LOGS / "ausearch-interpreted.txt"

SENDS = {102: ("billing", 38, "killed-by-process", "likely"),
         103: ("search", 15, "killed-by-process", "likely")}
KERNEL_DEATHS = {115: ("resizer", 11, "fault", "proven"), 118: ("indexer", 9, "oom-kill", "proven")}
CRASHES = {140: (11, "fault"), 143: (11, "fault"), 145: (4, "fault"), 147: (8, "fault"),
           149: (11, "altstack-too-small"), 153: (31, "seccomp"), 155: (6, "self-signal"),
           157: (15, "killed-by-process"), 161: (9, "oom-kill"), 162: (9, "oom-kill")}


def deaths(answer):
    found = {death["pid"]: (death["comm"], death["signo"], death["cause"], death["certainty"])
             for death in answer["deaths"]}
    assert len(found) == len(answer["deaths"]), "a death is told twice"
    return found


def story(path):
    """The events of a log, less their stamps and the user names that only some forms have."""
    lines = run(SIGWATCH, "log", "--json", path).stdout.splitlines()
    events = [json.loads(line, object_hook=lambda fields: {
        key: fields[key] for key in fields.keys() - {"id", "time", "user", "login_user"}})
        for line in lines]
    return [event for event in events if event["type"] in ("process", "signal", "oom", "exit")]


def saved(text, name="pasted.txt"):
    pathlib.Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def lines_of(text):
    return text.rstrip("\n").split("\n")


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in lines_of(text))


def pager(width, trim=False):
    def wrap(line):
        pieces = [line[at:at + width] for at in range(0, len(line), width)]
        return "\n".join(piece.rstrip(" ") if trim else piece for piece in pieces)
    return each_line(wrap)


def editor(width):
    return each_line(lambda line: "\n".join(textwrap.wrap(
        line.split("\x1d")[0], width, break_on_hyphens=False)))


def as_printk(text):
    numbers = {"SYSCALL": 1300, "OBJ_PID": 1318, "PROCTITLE": 1327, "ANOM_ABEND": 1701}
    return re.sub(r"^type=(\w+) msg=(audit\(\d{8}(\d\d\.\d+)[^\x1d\n]*).*", lambda match: (
        f"[   {match[3]}000] audit: type={numbers.get(match[1], 1305)} {match[2]}"), text,
        flags=re.M)


def as_journal(text):
    return re.sub(r"^type=(\w+) msg=audit\((\d+\.\d+):\d+\):([^\x1d\n]*).*",
                  r"\g<2>000 web1 audit: \1\3", text, flags=re.M)


def without_uptime(prefix):
    return each_line(lambda line: prefix + line.split("] ", 1)[1])


ANY_FORM = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "utf-16": lambda text: text.encode("utf-16"),
    "no-final-newline": lambda text: text.rstrip("\n"),
    "prompt": lambda text: f"root@web1:~# ausearch -k signals | tail\n{text}root@web1:~# \n",
    "fenced": lambda text: f"Here is the log:\n\n```\n{text}```\nAny ideas?\n",
    "quoted": each_line(lambda line: "> " + line),
    "reversed": lambda text: "\n".join(reversed(lines_of(text))) + "\n",
    "twice": lambda text: text + text,
    "pager-80": pager(80),
    "pager-113-trimmed": pager(113, trim=True),
    "pager-crlf": lambda text: pager(100)(text).replace("\n", "\r\n"),
    "editor-72": editor(72),
    "mailed": lambda text: each_line(lambda line: "> > " + line)(editor(72)(text)),
    "no-break-spaces": lambda text: text.replace("  ", " \xa0"),
    "colour": lambda text: re.sub("(kill|pid)", "\x1b[01;31m\x1b[K\\1\x1b[m\x1b[K", text),
}
AUDIT_FORMS = {
    **ANY_FORM,
    "raw": each_line(lambda line: line.split("\x1d")[0]),
    "separator-dropped": lambda text: text.replace("\x1d", ""),
    "node": each_line(lambda line: "node=web1.example.org " + line),
    "syslog": each_line(lambda line: "Jan  2 16:07:08 web1 audispd[90]: node=web1 " + line),
    "syslog-wrapped": lambda text: pager(80)(each_line(
        lambda line: "2027-01-02T16:07:08.404+00:00 web1 audisp-syslog: " + line)(text)),
    "grep": each_line(lambda line: "/var/log/audit/audit.log.1:" + line),
    "dmesg": as_printk,
    "kernel-in-journal": lambda text: without_uptime("Jan 02 16:07:08 web1 kernel: ")(
        as_printk(text)),
    "journal": as_journal,
    "journal-reversed": lambda text: ANY_FORM["reversed"](as_journal(text)),
    "journal-and-dmesg": lambda text: as_journal(text) + as_printk(text),
    "i386": lambda text: text.replace("c000003e syscall=234", "40000003 syscall=270").replace(
        "c000003e syscall=62", "40000003 syscall=37"),
    "aarch64": lambda text: text.replace("c000003e syscall=234", "c00000b7 syscall=131").replace(
        "c000003e syscall=62", "c00000b7 syscall=129"),
}
KERNEL_FORMS = {
    **ANY_FORM,
    "dmesg-T": without_uptime("[Sat Jan  2 16:07:08 2027] "),
    "dmesg-t": without_uptime(""),
    "dmesg-r": each_line(lambda line: "<6>" + line),
    "dmesg-x": each_line(lambda line: "kern  :info  : " + line),
    "dmesg-iso": without_uptime("2027-01-02T16:07:08,123456+00:00 "),
    "journal": without_uptime("Jan 02 16:07:08 web1 kernel: "),
    "journal-full": without_uptime("Sat 2027-01-02 16:07:08 CET web1 kernel: "),
    "journal-monotonic": lambda text: re.sub(r"^(\[.*?\]) ", r"\1 web1 kernel: ", text, flags=re.M),
    "syslog": each_line(lambda line: "Jan  2 16:07:08 web1 kernel: " + line),
    "rsyslog": each_line(lambda line: "2027-01-02T16:07:08.123456+01:00 web1 kernel: " + line),
}
INTERPRETED_FORMS = {
    **ANY_FORM,
    "as-printed": lambda text: text,
    "day-first": lambda text: text.replace("01/02/27", "25/01/2027"),
    "reflowed": lambda text: editor(76)(text.replace(" \ntype=", " type=")),
    "reflowed-nodes": lambda text: editor(200)(
        re.sub("(?m)^type=", "node=web1 type=", text).replace(" \nnode=", " node=")),
    "dotted": lambda text: text.replace("01/02/27", "02.01.2027"),
    "aarch64": lambda text: text.replace("x86_64", "aarch64"),
}


@pytest.mark.parametrize("name", ["audit-enriched.log", "ausearch.txt", "ausearch-interpreted.txt"])
def test_audit_log_names_senders_and_never_blames_a_probe(name):
    answer = explain(LOGS / name)
    found = deaths(answer)
    crash = found.pop(115, None)
    assert found == SENDS
    assert name == "ausearch.txt" or crash[:2] == ("resizer", 11)
    culprits = {death["pid"]: death["culprit"] for death in answer["deaths"]}
    assert culprits[102]["cmdline"] == ["/opt/perf tools/injector", "102", "38"]
    assert (culprits[102]["exe"], culprits[102]["via"]) == ("/opt/perf tools/injector", "tgkill")
    assert (culprits[103]["comm"], culprits[103]["uid"]) == ("pkilltool", 0)
    findings = {(finding["kind"], finding["pid"]): finding for finding in answer["findings"]}
    assert findings["liveness-probe", 101]["severity"] == "note"
    assert findings["denied-signal", 103]["culprit"]["uid"] == 65534


def test_probes_alone_are_no_cause():
    text = run(SIGWATCH, "explain", AUDIT, "--pid", 101).stdout
    assert "signal 0" in text.lower() and "nothing" in text and "killed" not in text
    assert "a2!=0" in text and "sigwatch --pid" in text


def test_kernel_log_gives_faults_and_oom_kills():
    assert deaths(explain(DMESG)) == KERNEL_DEATHS
    text = run(SIGWATCH, "explain", DMESG).stdout
    assert "0x10" in text and "/indexer.service" in text and "16" in text


@pytest.mark.parametrize("source, clean, forms", [
    (AUDIT, AUDIT, AUDIT_FORMS), (INTERPRETED, AUDIT, INTERPRETED_FORMS),
    (DMESG, DMESG, KERNEL_FORMS)], ids=["audit", "interpreted", "kernel"])
def test_pasted_logs_read_like_clean_ones(source, clean, forms):
    expected = story(clean)
    assert len(expected) >= 7
    differing = [name for name, form in forms.items()
                 if story(saved(form(source.read_text()), name)) != expected]
    assert not differing


def test_arch_decides_what_a_number_means():
    """On aarch64, 62 and 234 are calls that send nothing."""
    answer = explain(saved(AUDIT.read_text().replace("c000003e", "c00000b7")))
    assert list(deaths(answer)) == [115]


def test_excerpt_that_starts_mid_event():
    text = AUDIT.read_text()
    answer = explain(saved(text[text.index("a3=1999"):]))
    assert deaths(answer) == deaths(explain(AUDIT))
    assert "a part of 1 event" in str(answer["recording"]["blind_spots"])


@pytest.mark.parametrize("sender, owner", [("1000", "1001"), ("alice", "alicia")])
def test_group_send_kills_only_the_members_that_allowed_it(sender, owner):
    date = "1798906028" if sender.isdigit() else "01/25/27 16:07:08"
    stamp = f"msg=audit({date}.404:4):"
    answer = explain(saved(
        f"type=SYSCALL {stamp} arch=c000003e syscall=62 success=yes exit=0 a0=ffffffff a1=9 a2=0 "
        f'a3=0 ppid=7 pid=8 auid={sender} uid={sender} euid={sender} comm="kill" exe="/bin/kill"\n'
        f'type=OBJ_PID {stamp} opid=20 oauid=-1 ouid={sender} oses=-1 ocomm="mine"\n'
        f'type=OBJ_PID {stamp} opid=21 oauid=-1 ouid={owner} oses=-1 ocomm="theirs"\n'))
    [death] = answer["deaths"]
    assert (death["pid"], death["comm"]) == (20, "mine")
    assert sender in (str(death["culprit"]["login_uid"]), death["culprit"].get("login_user"))


def test_another_program_cannot_forge_a_kernel_message():
    forged = "Jan  2 16:07:09 web1 sshd[7]: Invalid user db[50]: segfault at 0 ip 1 sp 2 error 4\n"
    syslog = KERNEL_FORMS["syslog"](DMESG.read_text())
    assert deaths(explain(saved(syslog + forged))) == KERNEL_DEATHS


@pytest.mark.parametrize("paths", [
    (AUDIT, DMESG), (DMESG, AUDIT), (AUDIT, INTERPRETED, LOGS / "ausearch.txt", DMESG, DMESG)])
def test_files_merge_into_one_story(paths, monkeypatch):
    monkeypatch.setenv("TZ", "JST-9")  # not the zone that ausearch -i ran in
    assert deaths(explain(*paths)) == {**SENDS, **KERNEL_DEATHS}
    probes = [finding["summary"] for finding in explain(*paths)["findings"]]
    assert probes == [finding["summary"] for finding in explain(AUDIT)["findings"]]


@pytest.mark.parametrize("names", [
    ["journal.txt"], ["audit.log", "dmesg.txt"], ["audit.log", "dmesg-T.txt"],
    ["journal.txt", "audit.log", "dmesg.txt", "dmesg-T.txt"]], ids="+".join)
def test_each_kind_of_crash_is_told_once(names):
    """Thread 141 of process 140 faults; 151 returns from a handler that it was never in."""
    found = deaths(explain(*(LOGS / f"crashes-{name}" for name in names)))
    assert found.pop(151)[1] == 11
    assert {pid: death[1:3] for pid, death in found.items()} == CRASHES


def from_host(prefix, source):
    return each_line(lambda line: prefix + line)(source.read_text())


@pytest.mark.parametrize("web, db", [
    ("node=web1.example.org ", "node=db1 "), ("node=web1 ", ""),
    ("Jan  2 16:07:08 relay audispd: node=web1 ", "Jan  2 16:07:08 relay audispd: node=db1 "),
    ("Jan  2 16:07:08 web1 audispd: ", "Jan  2 16:07:08 db1 audispd: "),
    ("audit.log:node=web1 ", "audit.log:node=db1 ")])
def test_a_sender_is_never_blamed_for_another_hosts_death(web, db):
    """Pid 102 is sent SIGABRT on one host, and another pid 102 aborts on the other."""
    sends = from_host(web, AUDIT).replace("a2=26", "a2=6")
    crash = (f"{db}type=ANOM_ABEND msg=audit(1798906028.900:77): auid=0 uid=0 gid=0 ses=1 pid=102 "
             'comm="billing" exe="/bin/billing" sig=6 res=1\n')
    both, other = saved(sends + crash), "db1" if db else "unnamed"
    for paths in [[both]] + [[saved(sends, "web"), saved(crash, "db")]] * bool(db):
        refusal = run(SIGWATCH, "explain", *paths, status=1)
        assert "web1" in refusal.stderr and other in refusal.stderr and not refusal.stdout
        [death] = explain(*paths, "--host", other)["deaths"]
        assert death["pid"] == 102 and "injector" not in str(death)
        assert deaths(explain(*paths, "--host", "web1")) == deaths(explain(saved(sends, "web")))
    assert "web1" in run(SIGWATCH, "explain", both, "--host", "web", status=1).stderr


@pytest.mark.parametrize("prefix", ["", "kern.log:"])
def test_a_kernel_log_must_be_from_the_audit_logs_host(prefix):
    audit = saved(from_host("node=web1.example.org ", AUDIT), "audit")
    kernel = from_host(f"{prefix}Jan  2 16:07:08 web1 kernel: ", DMESG)
    assert deaths(explain(audit, saved(kernel))) == {**SENDS, **KERNEL_DEATHS}
    other = saved(kernel.replace("web1", "db1"))
    assert "several hosts" in run(SIGWATCH, "explain", audit, other, status=1).stderr
    assert deaths(explain(audit, other, "--host", "db1")) == KERNEL_DEATHS
    assert len(deaths(explain(audit, other, "--host", "db1", "--host", "web1"))) == 4


def test_a_log_older_than_the_recording_keeps_its_clock(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    text = run(SIGWATCH, "explain", FIXTURES / "format-1.swr", AUDIT).stdout
    assert re.search(r"16:07:08\.\d+ +injector", text) and not re.search(r" -[\d.]+ s ", text)


def test_older_kernels_oom_report():
    answer = explain(saved(textwrap.dedent("""\
        [9.1] java invoked oom-killer: gfp_mask=0xd0, order=0, oom_score_adj=0
        [9.100] Task in /docker/ab12 killed as a result of limit of /docker
        [9.100] memory: usage 524288kB, limit 524288kB, failcnt 7
        [9.100] Memory cgroup out of memory: Kill process 70 (java) score 1000 or sacrifice child
        [9.100] Killed process 71 (a (b) c), UID 48, total-vm:9kB, anon-rss:8kB, file-rss:0kB
        [9.900] Out of memory: Killed process 80 (pg) total-vm:9kB, anon-rss:8kB, file-rss:0kB
        """)))
    assert deaths(answer) == {71: ("a (b) c", 9, "oom-kill", "proven"),
                              80: ("pg", 9, "oom-kill", "proven")}
    assert ["/docker" in str(death) for death in answer["deaths"]] == [True, False]


def test_standard_input():
    text = run(SIGWATCH, "explain", "-", "--name", "indexer", input=DMESG.read_text()).stdout
    assert "indexer" in text and "resizer" not in text


@pytest.mark.parametrize("content, message", [
    (b"", "is empty; expected"), (b"hello\nworld\n", "expected a recording"),
    (bytes(range(256)), "is not a recording"), (gzip.compress(b"x"), "zcat")],
    ids=["empty", "prose", "binary", "gzip"])
def test_unusable_file_says_what_was_expected(content, message):
    done = run(SIGWATCH, "explain", saved(content), status=1)
    assert message in done.stderr and len(done.stderr.splitlines()) == 1 and not done.stdout


def test_output_never_replaces_the_evidence():
    path = saved(DMESG.read_text())
    run(SIGWATCH, "explain", path, "-o", path, status=1)
    assert pathlib.Path(path).read_text() == DMESG.read_text()


def test_bad_usage():
    assert "name a file" in run(SIGWATCH, "explain", status=1).stderr
    assert "--pid" in run(SIGWATCH, "explain", "--pid", 0, status=2).stderr
