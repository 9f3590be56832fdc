"""Targets and recorders for the tests of the watch."""
import textwrap

from harness import PYTHON, SIGWATCH, log, wait_for

RECORDING = "sigwatch.swr"


def python(source):
    return [PYTHON, "-u", "-c", textwrap.dedent(source)]


# Prints its pid, and then answers each line, so that a test can see that it is still well.
ECHO = python("""
    import os, sys
    print(os.getpid())
    for line in sys.stdin:
        print(line, end="")
""")


def answers(process):
    process.stdin.write("still there?\n")
    process.stdin.flush()
    return process.stdout.readline() == "still there?\n"


def attach(spawn, pid, *options, program=SIGWATCH):
    """A recorder's first line comes once it is recording."""
    recorder = spawn(program, "--pid", pid, *options)
    assert "depth" in recorder.stderr.readline()
    return recorder


def stop(recorder):
    recorder.terminate()
    errors = recorder.communicate()[1]
    assert recorder.returncode == 0, errors
    return errors


def events(kind, path=RECORDING, /, **fields):
    return [event for event in log(path, "--type", kind)
            if all(event[name] == value for name, value in fields.items())]


def await_event(kind, count=1, **fields):
    return wait_for(lambda: len(found := events(kind, **fields)) >= count and found)


def functions(event):
    return [frame["function"] for frame in event["stack"]]
