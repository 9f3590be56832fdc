"""Fixtures that all tests share."""
import contextlib
import fcntl
import os
import pathlib
import shutil
import signal
import subprocess
import tempfile

import pytest

from harness import COLLECT, SIGWATCH

GUEST_FILES = {"test_audit", "test_flight", "test_guest", "test_kernel_regressions"}


def pytest_configure(config):
    """A background job starts with signals ignored, and every target would inherit that."""
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for signo in signal.valid_signals() - {signal.SIGPIPE, signal.SIGXFSZ}:
        if signal.getsignal(signo) == signal.SIG_IGN:
            signal.signal(signo, signal.SIG_DFL)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`make test` runs two lanes side by side. A guest needs one core and nothing of the host's."""
    for item in items:
        in_guest = item.path.stem in GUEST_FILES or "guest" in item.originalname
        item.add_marker(pytest.mark.xdist_group("guests" if in_guest else "host"))


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    """The other lane waits while a test that is marked `alone` runs."""
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if item.get_closest_marker("alone") else fcntl.LOCK_SH)
        yield


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Each test runs in an empty folder of its own."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def public(scratch, monkeypatch):
    """Moves the test to a folder that any user can write, with ./sigwatch and ./collect in it."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        for program in SIGWATCH, COLLECT:
            shutil.copy(program, folder)
        monkeypatch.chdir(folder)
        yield pathlib.Path(folder)


@pytest.fixture
def spawn():
    """Starts commands on pipes, each in a session of its own that ends with the test."""
    started = []

    def start(*command, **options):
        for stream in "stdin", "stdout", "stderr":
            options.setdefault(stream, subprocess.PIPE)
        started.append(subprocess.Popen([str(word) for word in command], text=True,
                                        errors="replace", start_new_session=True, **options))
        return started[-1]

    yield start
    for process in started:
        # Once it is reaped, its number may be somebody else's.
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
        with contextlib.suppress(BrokenPipeError), process:
            pass
