"""`sigwatch reproduce` as a command, on the host."""
import json
import os
import pathlib
import signal

import pytest

from harness import SIGWATCH, explain, process_state, run, wait_for
from reproducing import by_name, reproduce


def listed(*patterns):
    catalogue = json.loads(run(SIGWATCH, "reproduce", "--list", "--json", *patterns).stdout)
    return [reproducer["name"] for reproducer in catalogue["reproducers"]]


def test_names_globs_and_causes_pick_reproducers():
    assert listed("keyboard") == ["keyboard"]
    assert listed("keyb*") == listed("terminal") == [
        "keyboard", "keyboard.quit", "keyboard.hang-up"]
    assert set(listed()) - set(listed("causes", "findings", "behaviours")) == {
        "perf-signal-across-exec.during-exec"}
    assert "stack-overflow" in run(SIGWATCH, "reproduce", "--list", "runaway-recursion").stdout


@pytest.mark.parametrize("arguments, status, message", [
    (["no-such"], 2, "no reproducer matches 'no-such'"),
    (["--repeat", "0"], 2, "--repeat takes a number"),
    (["--backend", "bfp"], 2, "not 'bfp'"),
    (["--timeout", "soon"], 2, "soon"),
    (["--with", "ls"], 2, "add --kernel"),
    (["keyboard", "--", "true"], 2, "not both"),
    (["--", "./absent"], 2, "can't run ./absent"),
    (["--baseline", "absent.json"], 125, "absent.json"),
    (["--baseline", "/etc/passwd"], 125, "is not a baseline"),
])
def test_mistakes_get_one_line(arguments, status, message):
    [line] = run(SIGWATCH, "reproduce", *arguments, status=status).stderr.splitlines()
    assert message in line


def test_inherited_masks_and_dispositions_do_not_matter():
    def spoil():
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        for signo in signal.SIGINT, signal.SIGPIPE, signal.SIGCHLD, signal.SIGIO:
            signal.signal(signo, signal.SIG_IGN)

    results = reproduce("keyboard", "departed-reader", "async-pipe", preexec_fn=spoil)
    assert set(by_name(results, "grade").values()) == {"right"}


def test_recordings_are_kept_for_each_run():
    [result] = reproduce("async-socket-exec", "--repeat", "2", "--keep", "kept")
    assert result["runs"] == {"fd-signal-survived-exec": 2}
    reproduce("async-socket-exec", "--keep", "kept")
    for path in result["recording"], result["recording"] + ".1", "kept/run-2/async-socket-exec.swr":
        assert explain(path)["deaths"][0]["cause"] == "fd-signal-survived-exec"


def test_own_reproducer_is_compared_by_status_and_verdict():
    def attempt(script, *options, status):
        [result] = reproduce(*options, "--", "sh", "-c", script, status=status)
        return result["observed"]

    compare = "--baseline", "saved.json"
    assert attempt("true", status=0) == "exit 0"
    assert attempt("kill $$", "--save", "saved.json", status=1) == "killed by SIGTERM; self-signal"
    attempt("kill $$", *compare, status=0)
    assert attempt("/bin/kill $$; sleep 9", *compare, status=1) == (
        "killed by SIGTERM; killed-by-process")
    attempt("exit 0", *compare, status=1)
    attempt("exit 125", *compare, status=125)

    saved = pathlib.Path("saved.json")
    saved.write_bytes(b"\xef\xbb\xbf" + saved.read_bytes().replace(b"\n", b"\r\n"))
    attempt("kill $$", *compare, status=0)


def test_repeats_give_a_rate():
    [result] = reproduce("--repeat", "4", "--", "sh", "-c", "echo >>runs; [ $(wc -l <runs) != 2 ]",
                         status=1)
    assert result["observed"] == "exit 0 (3/4), exit 1 (1/4)"


def test_output_of_a_failure_stays_text():
    table = run(SIGWATCH, "reproduce", "--", "sh", "-c", r"printf 'a\033[2Jb\377\n'; exit 3",
                status=1).stdout
    assert "FAIL: exit 3" in table and "| a" in table and "\033" not in table


STUBBORN = "trap '' TERM; setsid sh -c 'echo $$ >pid.new; mv pid.new pid; exec sleep 100' & wait"


def test_time_limit_ends_every_descendant():
    [result] = reproduce("--timeout", "3s", "--", "sh", "-c", STUBBORN, status=1)
    assert result["observed"] == "timeout"
    assert process_state(int(pathlib.Path("pid").read_text())) is None


def test_interruption_leaves_no_process_and_no_file(spawn, scratch):
    os.mkdir("tmp")
    runner = spawn(SIGWATCH, "reproduce", "--", "sh", "-c", STUBBORN,
                   env={**os.environ, "TMPDIR": str(scratch / "tmp")})
    wait_for(pathlib.Path("pid").exists)
    assert os.listdir("tmp")
    runner.terminate()
    assert runner.wait() == -signal.SIGTERM
    assert process_state(int(pathlib.Path("pid").read_text())) is None
    assert not os.listdir("tmp")


def test_nohup_keeps_a_run_going(spawn):
    os.mkfifo("gate")
    runner = spawn("nohup", SIGWATCH, "reproduce", "--", "sh", "-c", "cat gate")
    with open("gate", "w"):
        runner.send_signal(signal.SIGHUP)
    assert runner.wait() == 0
