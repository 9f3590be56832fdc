"""Runs the built programs as a user would."""
import json
import os
import pathlib
import signal
import subprocess
import time

import pytest

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
SIGWATCH = BUILD / "sigwatch"
COLLECT = BUILD / "collect"
PROGRAMS = BUILD / "tests" / "programs"
FIXTURES = ROOT / "tests" / "fixtures"
PYTHON = "/usr/bin/python3"
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def run(*command, status=0, **options):
    """Runs a command to its end and checks its status, unless that is None."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          errors="replace", start_new_session=True, **options)
    assert status is None or done.returncode == status, done.stderr + done.stdout[-2000:]
    return done


def explain(*arguments):
    return json.loads(run(SIGWATCH, "explain", "--json", *arguments).stdout)


def log(path, *filters):
    lines = run(SIGWATCH, "log", "--json", path, *filters).stdout.splitlines()
    return [json.loads(line) for line in lines]


def profile(path, *options):
    return json.loads(run(COLLECT, "report", "--format", "json", path, *options).stdout)


def wait_for(condition, seconds=30):
    """Polls for a state that nothing announces, and returns the first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the awaited state never came"
        time.sleep(0.01)
    return value


def suspend(child):
    """Stops a child of ours, and returns once all its threads have stopped."""
    child.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, child.pid, os.WSTOPPED)


def process_state(pid):
    """The letter that ps shows, or None once the process is gone."""
    try:
        return pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return None
