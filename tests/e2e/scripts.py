"""Recordings whose every sample and event is known, written by scripted_recording."""
import os
import re

from harness import PROGRAMS, run

MS = 1000
COMPLETE, COPY_ENDED = 0, 1
CPU_CLOCK = ("sampling", 0, "cpu-clock", "nanoseconds")
SECRET = "hunter2-secret"
HOSTILE = [
    "</script><img src=x onerror=alert(1)><!--<script>",
    "\x1b]0;title\x07\x1b[31m\x9b2J",
    "two\nlines 99",
    "semi;colon",
    b"bad\xff\xfebytes",
    "quote\"\\%%data%%%s%n\u202eflip",
]


def write(path, lines):
    def escaped(field):
        raw = field if isinstance(field, bytes) else str(field).encode()
        return re.sub(rb"[^ -\[\]-~]", lambda byte: b"\\%03o" % byte[0][0], raw).decode()

    script = "".join("\t".join(map(escaped, line)) + "\n" for line in lines)
    run(PROGRAMS / "scripted_recording", path, input=script)
    return path


def samples(ms, count, path, pid=100, tid=100, thread="orders", end=COMPLETE):
    """One sample each millisecond after `ms`. `path` runs from the root, with spaces between."""
    modules = {"memcpy": "/usr/lib/libc.so.6", "do_syscall": "[kernel]"}
    frames = [field for name in path.split() for field in (modules.get(name, "/srv/orders"), name)]
    return ("samples", (ms + 1) * MS, count, pid, tid, thread, end, *frames)


def shop(path):
    """1,000 samples of two processes; kill ends orders after 1 s. 10 more samples are lost."""
    return write(path, [
        ("start", 0, "/srv/orders", f"--token={SECRET}"),
        CPU_CLOCK,
        ("process", 0, 100, "orders", "/srv/orders", f"--token={SECRET}"),
        ("process", 0, 200, "logger", "/srv/logger"),
        ("outsider", 0, 300, "kill", "/bin/kill", "-9", "100", SECRET),
        ("handler", 50 * MS, 100, 10, "/srv/orders", "on_reload"),
        samples(0, 400, "main load parse memcpy"),
        samples(400, 200, "main serve walk walk walk"),
        samples(600, 50, "main serve memcpy"),
        samples(300, 200, "worker compress", tid=101, thread="packer"),
        samples(100, 30, "flush do_syscall", pid=200, tid=200, thread="logger"),
        samples(700, 20, "deep", end=COPY_ENDED),
        ("exec", 200 * MS, 200, "logger", "/srv/logger", f"--password={SECRET}"),
        ("signals", 500 * MS, 3, 50 * MS, 100, 10, 200),
        ("loss", 800 * MS, 10),
        samples(900, 100, "main shutdown spin"),
        ("signals", 1000 * MS + 100, 1, 0, 100, 9, 300),
        ("exit", 1000 * MS + 500, 100, 9),
        ("exit", 1200 * MS, 200, 0),
        ("end", 1200 * MS),
    ])


def hostile(path):
    """Every name that a target controls is an attack. Each of them has 10 samples."""
    everything = b" ".join(os.fsencode(name) for name in HOSTILE)
    lines = [("start", 0, everything, everything), CPU_CLOCK,
             ("outsider", 0, 300, everything, everything, everything)]
    for pid, name in enumerate(HOSTILE, 100):
        lines += [("process", pid * MS, pid, name, name, name),
                  ("handler", pid * MS, pid, 10, name, name),
                  ("samples", pid * MS, 10, pid, pid + 50, name, COMPLETE,
                   "/a", "main", name, name),
                  ("signals", pid * MS + 500, 1, 0, pid, 9, 300),
                  ("exit", pid * MS + 600, pid, 9)]
    return write(path, lines + [("end", 200 * MS)])


def storm(path, count, functions=20000):
    """`count` varied samples on 8 threads, and as many signals; then kill ends the process."""
    length = count // 8 * MS
    lines = [("start", 0, "/srv/orders"), CPU_CLOCK, ("process", 0, 100, "orders", "/srv/orders"),
             ("handler", 0, 100, 10, "/srv/orders", "on_reload"),
             ("outsider", 0, 300, "kill", "/bin/kill", "-9", "100")]
    for part in range(4):
        lines += [("outsider", 0, 400 + part, "pinger", "/srv/pinger"),
                  ("signals", part * length // 4, count // 4, MS // 8, 100, 10, 400 + part)]
    lines += [("crowd", MS, count // 8, 100, 100 + thread, f"worker-{thread}", functions)
              for thread in range(8)]
    return write(path, lines + [("signals", length + MS, 1, 0, 100, 9, 300),
                                ("exit", length + 2 * MS, 100, 9), ("end", length + 2 * MS)])
