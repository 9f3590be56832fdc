"""`sigwatch reproduce --kernel`: real kernels in QEMU, baselines, and git bisect."""
import json
import os
import pathlib
import shutil
import signal

import pytest

from guest import kernel_image, kernel_package
from harness import AS_NOBODY, SIGWATCH, explain, needs_root, process_state, run, wait_for
from reproducing import by_name, children, install, reproduce

OLD, NEW = kernel_image("6.1"), kernel_image("6.12")


def test_matrix_shows_which_thread_gets_a_cpu_timer_and_a_baseline_notices():
    table = run(SIGWATCH, "reproduce", "behaviours", "--kernel", OLD,
                "--kernel", kernel_package("6.12"), "--save", "both.json").stdout.splitlines()
    assert [word[:4] for word in table[0].split()[1:]] == ["6.1.", "6.12"]
    assert [" ".join(row.split()) for row in table if row.startswith("*")] == [
        "* cpu-timer-thread the idle main thread the busy thread"]

    results = json.loads(pathlib.Path("both.json").read_text())["results"]
    assert {result["status"] for result in results} == {"pass"}
    old = [result for result in results if result["kernel"].startswith("6.1.")]
    assert by_name(old)["perf-signal-across-exec"] == "killed by SIGIO"
    assert by_name(old)["perf-signal-across-exec.remove-on-exec"] == "survived"

    pathlib.Path("old.json").write_text(json.dumps({"results": old}))
    tap = run(SIGWATCH, "reproduce", "cpu-timer-thread", "exec-keeps", "--kernel", OLD,
              "--kernel", NEW, "--baseline", "old.json", "--tap", status=1).stdout
    assert tap.startswith("TAP version 13\n1..4\n")
    assert [line.split(" - ")[0] for line in tap.splitlines() if " - " in line] == [
        "ok 1", "ok 2", "not ok 3", "ok 4"]
    assert "# the baseline has: the idle main thread\n" in tap


def test_git_bisect_run_finds_the_commit_that_changes_the_kernel():
    def git(*arguments):
        return run("git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *arguments,
                   env={**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}).stdout.strip()

    git("init", "-q")
    commits = []
    for kernel in OLD, OLD, "never-built", OLD, NEW, NEW:
        pathlib.Path("bzImage").unlink(missing_ok=True)
        pathlib.Path("bzImage").symlink_to(kernel)
        git("add", "bzImage")
        git("commit", "-q", "--allow-empty", "-m", f"Step {len(commits)}")
        commits.append(git("rev-parse", "HEAD"))
    reproduce("cpu-timer-thread", "--kernel", OLD, "--save", "good.json")

    git("bisect", "start", commits[-1], commits[0])
    git("bisect", "run", SIGWATCH, "reproduce", "--kernel", "bzImage", "--baseline", "good.json")
    assert git("rev-parse", "refs/bisect/bad") == commits[4]
    assert f"git bisect skip {commits[2]}" in git("bisect", "log")


def test_a_panic_is_that_reproducers_result_and_the_rest_still_run():
    results = reproduce("memory-limit", "failed-assertion", "exec-keeps", "--kernel", NEW,
                        "--backend", "ptrace", "--append", "sysctl.vm.panic_on_oom=2", status=1)
    assert by_name(results, "status") == {
        "memory-limit": "fail", "failed-assertion": "pass", "exec-keeps": "pass"}
    assert by_name(results)["memory-limit"] == "panic"
    assert "Kernel panic - not syncing: Out of memory" in by_name(results, "log")["memory-limit"]


def test_a_panic_that_does_not_repeat_still_fails(scratch):
    qemu = scratch / "qemu-system-x86_64"
    qemu.write_text(f"""#!/bin/bash
mkdir {scratch}/booted 2>/dev/null && once=sysctl.vm.panic_on_oom=2
exec /usr/bin/{qemu.name} "${{@:1:$#-1}}" "${{!#}} $once"
""")
    qemu.chmod(0o755)
    results = reproduce("memory-limit", "failed-assertion", "--kernel", OLD, "--backend", "ptrace",
                        status=1, env={**os.environ, "PATH": f"{scratch}:{os.environ['PATH']}"})
    assert [result["status"] for result in results] == ["fail", "fail"]
    for result in results:
        assert "alone" in result["detail"] and "Kernel panic" in result["log"]


def test_a_hang_ends_within_the_time_limit():
    [result] = reproduce("--kernel", OLD, "--timeout", "8s", "--backend", "ptrace",
                         "--", "sh", "-c", "test -d /.jobs && halt -f", status=1)
    assert result["observed"] == "hang"
    assert "System halted" in result["log"]


def test_kernels_that_do_not_boot_cannot_be_tested():
    pathlib.Path("text").write_text("not a kernel")
    pathlib.Path("cut.deb").write_bytes(kernel_package("6.1").read_bytes()[:5000])
    results = reproduce("exec-keeps", "--append", "rdinit=/missing", "--kernel", OLD,
                        "--kernel", "text", "--kernel", "absent", "--kernel", "cut.deb", status=125)
    assert {(result["status"], result["observed"]) for result in results} == {("skip", "no boot")}
    assert "Kernel panic" in results[0]["log"]
    for result, reason in zip(results[1:], ["is not an x86", "No such file", "can't unpack"]):
        assert reason in result["detail"]


@needs_root
def test_any_user_runs_their_own_reproducer_in_a_guest_and_gets_the_recording(public):
    sigwatch = install(public)
    shutil.copy(NEW, "bzImage")
    pathlib.Path("signal").write_text("USR1")
    pathlib.Path("mine.sh").write_text('uname -r | grep ^6.12 && kill -"$(cat signal)" $$\n')
    (public / "tmp").mkdir()
    (public / "tmp").chmod(0o777)
    [result] = reproduce("--kernel", "bzImage", "--with", "signal", "--keep", "kept",
                         "--", "sh", "mine.sh", status=1, sigwatch=[*AS_NOBODY, sigwatch],
                         env={**os.environ, "TMPDIR": str(public / "tmp")})
    assert result["observed"] == "killed by SIGUSR1; self-signal"
    assert explain(result["recording"])["deaths"][-1]["signal"] == "SIGUSR1"
    assert not os.listdir("tmp")


@pytest.mark.parametrize("signo", [signal.SIGINT, signal.SIGKILL])
def test_no_qemu_and_no_file_outlives_the_command(spawn, scratch, signo):
    runner = spawn(SIGWATCH, "reproduce", "--kernel", OLD, "--", "sleep", "100",
                   env={**os.environ, "TMPDIR": str(scratch)})

    def qemu():
        for child in children(runner.pid):
            try:
                if pathlib.Path(f"/proc/{child}/comm").read_text().startswith("qemu"):
                    return child
            except (FileNotFoundError, ProcessLookupError):
                pass

    pid = wait_for(qemu)
    runner.send_signal(signo)
    assert runner.wait() == -signo
    wait_for(lambda: process_state(pid) in (None, "Z"), seconds=10)
    assert not os.listdir()
