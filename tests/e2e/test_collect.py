"""collect: what it samples, how it is controlled, and what it says."""
import os
import pathlib
import pty
import random
import re
import signal

import pytest

from harness import (AS_NOBODY, COLLECT, PROGRAMS, PYTHON, explain, log, needs_root, process_state,
                     profile, run, suspend, wait_for)
from sampling import (FILE, OLD_PERF, PLAIN, SAMPLED, about, attached, finish, stacks, started,
                      within, work)


def test_split_is_reported_within_two_points():
    errors = run(COLLECT, *PLAIN, "-F", 4999, "--", SAMPLED, "split", 1000).stderr
    counts = stacks()
    shares = {name: within(counts, "main", name, "spin") for name in ("sixty", "thirty", "ten")}
    total = sum(shares.values())
    assert about(total, 5000)
    assert {name: 100 * count / total for name, count in shares.items()} == pytest.approx(
        {"sixty": 60, "thirty": 30, "ten": 10}, abs=2)
    assert "cpu-clock at 4999 Hz" in errors and "spin" in errors and FILE in errors


@needs_root
def test_python_killed_by_a_script(spawn):
    recorder = started(spawn, COLLECT, "--with-sigwatch", "--", PYTHON, "-uc", """
import os, time
print("ready")
while time.process_time() < 0.3: sum(range(10000))
print(os.getpid())
input()""")
    pid = recorder.stdout.readline().strip()
    pathlib.Path("reaper.sh").write_text("#!/bin/sh\n/bin/kill -9 $1\necho killed\n")
    os.chmod("reaper.sh", 0o755)
    run("./reaper.sh", pid)
    errors = finish(recorder, -signal.SIGKILL)
    assert "SIGKILL" in errors and f"kill -9 {pid}" in errors and "reaper.sh" in errors
    story = explain(FILE)
    culprit = story["deaths"][0]["culprit"]
    assert story["recording"]["complete"]
    assert culprit["cmdline"] == ["/bin/kill", "-9", pid]
    assert culprit["ancestors"][0]["comm"] == "reaper.sh"
    assert profile(FILE)["lost_samples"] == 0
    assert within(stacks(), "_PyEval_EvalFrameDefault") > 150


def test_ends_as_the_command_did_and_leaves_its_output_alone():
    done = run(COLLECT, "-q", "--", "sh", "-c", "echo out; exit 7", status=7)
    assert (done.stdout, done.stderr) == ("out\n", "")


def test_command_gets_none_of_our_descriptors_or_priority():
    look = ["sh", "-c", "ls /proc/$$/fd; nice; ulimit -n; ulimit -l"]
    assert run(COLLECT, "--", *look).stdout == run(*look).stdout


@needs_root
def test_page_faults_by_count_run_from_the_kernel_into_main():
    run(COLLECT, "--no-sigwatch", "-e", "faults", "-c", 10, "--", SAMPLED, "faults", 500)
    assert within(stacks(), "main", "pages_touch") == pytest.approx(50, abs=os.cpu_count())
    run(COLLECT, *PLAIN, "-F", 10000, "--", SAMPLED, "faults", 30000)
    assert within(stacks(), "_start", "pages_touch", "handle_mm_fault") > 10


@pytest.mark.parametrize("options, whole", [
    (["-g"], True), (["--call-graph", "dwarf,8192"], True), (["--call-graph=dwarf,64K"], True),
    (["--call-graph", "dwarf,16"], False), (["--call-graph", "fp"], False)])
def test_call_graph(options, whole):
    run(COLLECT, "record", *PLAIN, *options, "--", SAMPLED, "brief", 60)
    counts = stacks()
    assert about(within(counts, "spin"), 60)
    assert bool(within(counts, "_start", "spin")) == whole


def test_delay_leaves_out_the_start(spawn):
    recorder = started(spawn, COLLECT, *PLAIN, "--delay", "1.5s", "--", SAMPLED, "serve", 30)
    wait_for(lambda: work(recorder, 50) or within(stacks(), "after"))
    finish(recorder)
    assert within(stacks(), "before") == 0


@pytest.mark.parametrize("signo", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_ends_an_attached_recording(spawn, signo):
    target = started(spawn, SAMPLED, "serve")
    recorder = attached(spawn, COLLECT, *PLAIN, "--pid", target.pid)
    work(target, 60)
    recorder.send_signal(signo)
    finish(recorder)
    assert explain(FILE)["recording"]["complete"]
    assert about(within(stacks(), "main", "after"), 60)
    work(target, 1)


def test_duration_finishes_the_file_and_not_the_command(spawn):
    recorder = started(spawn, COLLECT, "--duration", "200ms", "--", SAMPLED, "serve")
    wait_for(lambda: explain(FILE)["recording"]["complete"])
    work(recorder, 1)
    finish(recorder)


@needs_root
@pytest.mark.parametrize("stopper", [AS_NOBODY, []], ids=["same user", "root"])
def test_stop_from_another_terminal(spawn, public, stopper):
    target = started(spawn, *AS_NOBODY, "sh", "-c", "echo ready; read line; echo done")
    recorder = attached(spawn, *AS_NOBODY, "./collect", "-p", target.pid)
    run(*stopper, "./collect", "stop", FILE)
    assert explain(FILE)["recording"]["complete"]
    finish(recorder)
    work(target, 1)
    assert FILE in run("./collect", "stop", FILE, status=1).stderr


def test_status_line_on_a_terminal(spawn):
    target = started(spawn, SAMPLED, "serve")
    screen, terminal = pty.openpty()
    recorder = spawn(COLLECT, *PLAIN, "-p", target.pid, stderr=terminal)
    os.close(terminal)
    shown = b""
    while not re.search(rb"\r\d+ s, [1-9]\d* samples, 0 lost, [\d.]+ \w+", shown):
        shown += os.read(screen, 4096)
        work(target, 20)
    recorder.terminate()
    finish(recorder)
    os.close(screen)


def test_killed_recorder_leaves_the_target_and_a_named_profile(spawn):
    target = started(spawn, SAMPLED, "serve")
    recorder = attached(spawn, COLLECT, "-p", target.pid)
    work(target, 100)
    wait_for(lambda: within(stacks(), "main", "after", "spin") > 50)
    recorder.kill()
    recorder.wait()
    work(target, 1)
    assert within(stacks(), "main", "after", "spin") > 50
    assert not explain(FILE)["recording"]["complete"]


def test_recorder_killed_at_any_moment_of_a_launch(spawn):
    moments = random.Random(1)
    for _ in range(10):
        recorder = started(spawn, COLLECT, "-F", 5000, "--", SAMPLED, "serve")
        work(recorder, moments.uniform(0, 30))
        recorder.kill()
        work(recorder, 1)
        finish(recorder, -signal.SIGKILL)
        assert not explain(FILE)["recording"]["complete"]


def work_unread(spawn, milliseconds):
    """Has a target work while its recorder is stopped."""
    target = started(spawn, SAMPLED, "serve")
    recorder = attached(spawn, COLLECT, *PLAIN, "-p", target.pid)
    suspend(recorder)
    work(target, milliseconds)
    return target, recorder


def test_samples_lost_while_stopped_are_counted(spawn):
    target, recorder = work_unread(spawn, 500)
    recorder.send_signal(signal.SIGCONT)
    finish(target)
    assert "lost" in finish(recorder)
    report = profile(FILE)
    assert report["lost_samples"] > 0 and about(report["samples"] + report["lost_samples"], 500)
    assert within(stacks(), "main", "after") > 0.9 * report["samples"]


def test_a_target_that_ended_before_its_samples_were_read_keeps_its_names(spawn):
    target, recorder = work_unread(spawn, 50)
    target.kill()
    wait_for(lambda: process_state(target.pid) == "Z")
    recorder.send_signal(signal.SIGCONT)
    finish(recorder)
    assert within(stacks(), "main", "after") > 0.5 * profile(FILE)["samples"]


@needs_root
def test_full_disk_ends_the_recording_and_not_the_command(spawn):
    recorder = started(spawn, "unshare", "--mount", "sh", "-c", f"""
        mkdir small && mount -t tmpfs -o size=4k none small &&
        exec {COLLECT} -q -F 10000 -o small/full.swr -- {SAMPLED} serve 1500""")
    assert "No space left" in recorder.stderr.readline()
    work(recorder, 1)
    recorder.communicate()


def test_program_truncated_while_it_is_mapped(spawn):
    run("cp", "/usr/lib/x86_64-linux-gnu/libm.so.6", "hostile.so")
    run(COLLECT, "--", PYTHON, "-c", """
import ctypes, os, time
library = ctypes.CDLL("./hostile.so")
while time.process_time() < 0.3:
    library.jn(50000, ctypes.c_double(60000))
os.truncate("hostile.so", 0)
os.unlink("hostile.so")
os.mkfifo("hostile.so")
os._exit(0)""")
    assert explain(FILE)["recording"]["complete"] and profile(FILE)["samples"] > 100


def test_runs_on_the_perf_events_of_linux_3_10():
    run(*OLD_PERF, PROGRAMS / "old_kernel", COLLECT, "--", SAMPLED, "children", 4, 30)
    assert about(within(stacks(), "_start", "main", "brief"), 120)
    assert explain(FILE)["deaths"][-1]["exit_code"] == 0
    assert not [event for event in log(FILE) if event["type"] == "loss"]


@pytest.mark.parametrize("arguments, status, words", [
    (["-p", 2 ** 22 + 1], 125, "4194305"),
    (["--", "./absent"], 127, "absent"),
    (["--", "/etc/passwd"], 126, "passwd"),
    (["-o", "/absent/out.swr", "--", "touch", "ran"], 125, "/absent"),
    (["-e", "bogus", "--", "touch", "ran"], 125, "cpu-clock"),
    (["-F", "0", "--", "touch", "ran"], 125, "-F takes"),
    (["-F", "999999999", "--", "touch", "ran"], 125, "perf_event_max_sample_rate"),
    (["-F", "99", "-c", "1", "--", "touch", "ran"], 125, "not both"),
    (["-e", "cpu-clock", "-c", "1000", "--", "touch", "ran"], 125, "at least 10000"),
    (["--call-graph", "lbr", "--", "touch", "ran"], 125, "dwarf"),
    (["--call-graph", "dwarf,1M", "--", "touch", "ran"], 125, "64K"),
    (["--delay", "soon", "--", "touch", "ran"], 125, "soon"),
    (["--with-sigwatch", "--no-sigwatch", "--", "touch", "ran"], 125, "rules out"),
])
def test_bad_input_gets_one_line_and_loses_nothing(arguments, status, words):
    run(COLLECT, "--no-sigwatch", "--", "true")
    earlier = pathlib.Path(FILE).read_bytes()
    lines = run(COLLECT, "-q", *arguments, status=status).stderr.splitlines()
    assert len(lines) == 1 and words in lines[0]
    assert earlier in [path.read_bytes() for path in pathlib.Path().glob(f"{FILE}*")]
    assert not os.path.exists("ran")


def test_hardware_event_works_or_says_that_the_machine_lacks_it():
    done = run(COLLECT, "-e", "instructions", "--", SAMPLED, "brief", 50, status=None)
    if any(pathlib.Path("/sys/bus/event_source/devices").glob("cpu*")):
        assert within(stacks(), "spin")
    else:
        assert done.returncode == 125 and "no such counter" in done.stderr
