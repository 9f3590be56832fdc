"""collect on the things that people run: many threads, many children, daemons, cgroups, Go."""
import os
import pathlib
import shutil
import signal

import pytest

from guest import run_in_guest
from harness import (AS_NOBODY, COLLECT, FIXTURES, PYTHON, explain, log, needs_root, profile, run,
                     suspend, wait_for)
from sampling import (FILE, OLD_PERF, PLAIN, SAMPLED, about, attached, finish, stacks, started,
                      within, work)

needs_paranoid_2 = pytest.mark.skipif(
    int(pathlib.Path("/proc/sys/kernel/perf_event_paranoid").read_text()) != 2,
    reason="needs perf_event_paranoid 2")


def gaps():
    return [event for event in log(FILE) if event["type"] == "loss"]


def test_hundreds_of_threads_that_come_and_go(spawn):
    target = started(spawn, SAMPLED, "churn", 300, 3)
    recorder = attached(spawn, COLLECT, *PLAIN, "-F", 4000, "--pid", target.pid)
    finish(target)
    finish(recorder)
    counts = stacks()
    assert about(within(counts, "waiter_run", "after"), 300 * 3 * 4)
    assert within(counts, "spinner_run", "brief") > 0


@needs_root
def test_a_thousand_short_lived_children():
    run(COLLECT, *PLAIN, "-F", 4000, "--", SAMPLED, "children", 1000, 1)
    counts = stacks()
    assert within(counts, "_start", "main", "brief", "spin") > 0.99 * within(counts, "spin") > 2000


def test_by_name_with_the_children_already_there(spawn):
    name = f"parent{os.getpid()}"
    shutil.copy("/bin/sh", name)
    target = started(spawn, f"./{name}", "-c", f"{SAMPLED} serve; exit")
    recorder = attached(spawn, COLLECT, *PLAIN, "--name", name)
    work(target, 60)
    finish(target)
    finish(recorder)
    assert about(within(stacks(), "main", "after"), 60)


@needs_root
def test_root_profiles_a_daemon_that_dropped_its_privileges(spawn, public):
    target = started(spawn, SAMPLED, "daemon")
    refusal = run(*AS_NOBODY, "./collect", "-p", target.pid, "-o", "own.swr", status=125).stderr
    assert "not dumpable" in refusal or "paranoid" in refusal
    recorder = attached(spawn, COLLECT, "-e", "cpu-clock", "-p", target.pid)
    work(target, 60)
    finish(target)
    finish(recorder)
    assert about(within(stacks(), "_start", "main", "after"), 60)


@needs_root
@needs_paranoid_2
@pytest.mark.parametrize("locked, rate, shortened", [(8 << 20, 1000, False), (0, 4000, True)])
def test_ordinary_user_within_the_locked_memory_limit(public, locked, rate, shortened):
    shutil.copy(SAMPLED, public)
    errors = run("prlimit", f"--memlock={locked}", *AS_NOBODY, "./collect", "-e", "cpu-clock",
                 "-F", rate, "--", "./sampled", "brief", 200).stderr
    assert about(within(stacks(), "_start", "brief") + profile(FILE)["lost_samples"], rate / 5)
    assert "kernel is not sampled" in errors
    assert ("locked-memory limit" in errors) == shortened


@needs_root
@needs_paranoid_2
@pytest.mark.parametrize("arguments, reason", [
    (["-p", "TARGET"], "runs as user 0"),
    (["-e", "cs", "--", "true"], "perf_event_paranoid=1")])
def test_refusals_give_the_real_reason(spawn, public, arguments, reason):
    target = started(spawn, SAMPLED, "serve")
    arguments = [target.pid if word == "TARGET" else word for word in arguments]
    lines = run(*AS_NOBODY, "./collect", *arguments, status=125).stderr.splitlines()
    assert len(lines) == 1 and reason in lines[0]


def test_refusal_by_a_containers_filter():
    errors = run(PYTHON, "-c", """
import ctypes, errno, os, sys
ALLOW, ERRNO = 0x7fff0000, 0x50000
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))
call = seccomp.seccomp_syscall_resolve_name(b"perf_event_open")
seccomp.seccomp_rule_add(rules, ERRNO | errno.EPERM, call, 0)
seccomp.seccomp_load(rules)
os.execv(sys.argv[1], sys.argv[1:])""", COLLECT, "--", "true", status=125).stderr
    assert len(errors.splitlines()) == 1 and "seccomp" in errors and "--cap-add" in errors


def set_user_id_copy(owner):
    shutil.copy(SAMPLED, "privileged")
    os.chown("privileged", owner, owner)
    os.chmod("privileged", 0o4755)


@needs_root
@pytest.mark.parametrize("kernel", [[], OLD_PERF], ids=["this kernel", "3.10"])
def test_set_user_id_exec_is_sampled_again(spawn, kernel):
    set_user_id_copy(65534)
    recorder = started(spawn, *kernel, COLLECT, "-e", "cpu-clock", "--", "sh", "-c",
                       "./privileged serve; exit 3")
    assert "resumed" in wait_for(gaps)[0]["reason"]
    work(recorder, 60)
    assert explain(FILE)["deaths"] == []
    finish(recorder, 3)
    assert about(within(stacks(), "_start", "main", "after"), 60)
    assert "sampling-gap" in [finding["kind"] for finding in explain(FILE)["findings"]]


@needs_root
def test_set_user_id_program_that_soon_ends_keeps_its_names(spawn):
    """The recorder runs only between the program's start and its work."""
    set_user_id_copy(65534)
    recorder = started(spawn, COLLECT, *PLAIN, "--", "sh", "-c",
                       "echo ready; read line; ./privileged serve; echo gone")
    suspend(recorder)
    print(file=recorder.stdin, flush=True)
    assert recorder.stdout.readline() == "ready\n"
    recorder.send_signal(signal.SIGCONT)
    assert "resumed" in wait_for(gaps)[0]["reason"]
    suspend(recorder)
    work(recorder, 60)
    recorder.stdin.close()
    assert recorder.stdout.readline() == "gone\n"
    recorder.send_signal(signal.SIGCONT)
    assert recorder.wait() == 0
    assert about(within(stacks(), "_start", "main", "after"), 60)


@needs_root
def test_set_user_id_exec_during_a_delay(spawn):
    set_user_id_copy(65534)
    recorder = started(spawn, COLLECT, *PLAIN, "--delay", "500ms", "--", "sh", "-c",
                       "./privileged serve; exit")
    wait_for(lambda: work(recorder, 50) or within(stacks(), "main", "after"))
    finish(recorder)


@needs_root
@needs_paranoid_2
def test_a_descendant_that_is_closed_to_us_is_named(spawn, public):
    set_user_id_copy(65533)
    target = started(spawn, *AS_NOBODY, "sh", "-c", "./privileged serve; exit")
    recorder = attached(spawn, *AS_NOBODY, "./collect", *PLAIN, "-p", target.pid)
    finish(target)
    assert "runs as user 65533" in recorder.stderr.read()
    finish(recorder)
    assert "runs as user 65533" in str(explain(FILE)["recording"]["blind_spots"])


@needs_root
@needs_paranoid_2
def test_set_user_id_exec_that_we_may_not_follow_is_no_death(spawn, public):
    set_user_id_copy(65533)
    recorder = started(spawn, *AS_NOBODY, "./collect", "--", "./privileged", "serve")
    assert "runs as user 65533" in wait_for(gaps)[0]["reason"]
    work(recorder, 1)
    assert explain(FILE)["deaths"] == []
    finish(recorder)
    assert [death["exit_code"] for death in explain(FILE)["deaths"]] == [0]


def test_cgroup_and_whole_host_in_a_guest():
    refusals = run_in_guest("""
        set -e
        record() {
            output=$1; shift
            mkfifo said; collect --no-sigwatch -F 200 -o $output "$@" 2>said &
            exec 3<said; read line <&3
            sh -c 'echo $$ >/sys/fs/cgroup/inside/cgroup.procs; exec sampled brief 300'
            sampled split 300
            collect stop $output; cat <&3 >/dev/null; wait $!; rm said
        }
        mkdir /sys/fs/cgroup/inside
        record cgroup.swr --cgroup /sys/fs/cgroup/inside
        record all.swr --all
        cd /tmp
        as_nobody() { setpriv --reuid=65534 --regid=65534 --clear-groups "$@" 2>&1 || true; }
        echo 3 >/proc/sys/kernel/perf_event_paranoid; as_nobody collect -- true
        echo 2 >/proc/sys/kernel/perf_event_paranoid; as_nobody collect --no-sigwatch --all
        """, programs=[SAMPLED, "setpriv"]).stdout.splitlines()
    inside, host = stacks("cgroup.swr"), stacks("all.swr")
    assert within(inside, "main", "brief") and not within(inside, "sixty")
    assert within(host, "main", "brief") and within(host, "main", "sixty")
    assert "paranoid is 3" in refusals[0] and "paranoid=2" in refusals[0]
    assert "paranoid is 2" in refusals[1] and "paranoid=0" in refusals[1]


def test_a_cpu_that_comes_online_is_a_blind_spot():
    run_in_guest("""
        online=/sys/devices/system/cpu/cpu1/online
        collect --no-sigwatch -o fewer.swr -- sh -c "echo 0 >$online"
        collect --no-sigwatch -o more.swr -- sh -c "echo 1 >$online"
        """)
    assert "came online" not in str(explain("fewer.swr")["recording"]["blind_spots"])
    assert "came online" in str(explain("more.swr")["recording"]["blind_spots"])


@pytest.fixture(scope="module")
def go_qsort(tmp_path_factory):
    program = tmp_path_factory.mktemp("go") / "go_qsort"
    run("go", "build", "-o", program, FIXTURES / "go_qsort.go")
    return program


@needs_root
@pytest.mark.parametrize("way", ["launched", "attached", "a child"])
def test_c_called_from_go_has_its_go_callers(spawn, go_qsort, way):
    if way == "launched":
        run(COLLECT, *PLAIN, "--", go_qsort, 300)
    elif way == "attached":
        target = started(spawn, go_qsort, 300)
        recorder = attached(spawn, COLLECT, *PLAIN, "-p", target.pid)
        finish(target)
        finish(recorder)
    else:
        run(COLLECT, *PLAIN, "--", "sh", "-c", f"{go_qsort} 1500; exit")
    counts = stacks()
    in_c = within(counts, "numbers_sort")
    whole = within(counts, "main.main", "main.sortUntil", "runtime.cgocall", "numbers_sort")
    # Go that turns up later is followed only from the moment that it is noticed.
    assert about(in_c, 1500 if way == "a child" else 300)
    assert whole >= in_c * (0.5 if way == "a child" else 0.9)


@needs_root
def test_what_follows_go_is_sampled_after_a_delay(go_qsort):
    run(COLLECT, *PLAIN, "--delay", "100ms", "--", "sh", "-c",
        f"{go_qsort} 600; {SAMPLED} brief 100; exit")
    assert about(within(stacks(), "main", "brief"), 100)


@needs_root
@needs_paranoid_2
def test_c_called_from_go_is_marked_truncated_without_bpf(public, go_qsort):
    shutil.copy(go_qsort, public)
    errors = run(*AS_NOBODY, "./collect", *PLAIN, "--", "./go_qsort", 300).stderr
    counts, report = stacks(), profile(FILE)
    cut = within(counts, "numbers_sort") - within(counts, "numbers_sort", "main.main")
    assert 100 < cut <= report["samples"] - report["complete_stacks"]
    assert "Go callers" in errors
