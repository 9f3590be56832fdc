"""Keeps each recorder on a light mixed load, and looks for harm, uncounted losses and leaks."""
import collections
import ctypes
import os
import pathlib
import re
import signal
import subprocess
import sys
import tempfile
import time

from harness import COLLECT, PROGRAMS, SIGWATCH, explain, log, process_state, run, suspend, wait_for

PR_SET_CHILD_SUBREAPER = 36
READINGS = 60

# How far the last third of the run may exceed the middle third.
SLACK = {"KiB": 512, "descriptors": 2, "threads": 0}


def proc(pid, name):
    return pathlib.Path(f"/proc/{pid}/{name}")


def children(pid):
    return [int(child) for task in proc(pid, "task").iterdir()
            for child in (task / "children").read_text().split()]


class Subject:
    """A recorder that has launched a target of its own."""

    def __init__(self, program, backend):
        self.name = f"{program.name}-{backend}"
        self.path = f"{self.name}.swr"
        self.recorder = subprocess.Popen(
            [program, *["--with-sigwatch"] * (program == COLLECT), "--backend", backend, "-o",
             self.path, "--", PROGRAMS / "self_checking", "paced"], start_new_session=True,
            text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.target = int(self.recorder.stdout.readline().split()[1])
        self.family = {self.recorder.pid, *children(self.recorder.pid)} - {self.target}
        self.readings = []
        self.bpf_objects = set()

    def measure(self):
        """Counts the helpers too. Shared rings have a fixed size, and are left out."""
        reading = collections.Counter()
        for pid in self.family:
            status = proc(pid, "status").read_text()
            reading["KiB"] += int(re.search(r"RssAnon:\s+(\d+)", status)[1])
            reading["threads"] += int(re.search(r"Threads:\s+(\d+)", status)[1])
            reading["descriptors"] += len(os.listdir(proc(pid, "fd")))
        self.readings.append(reading)

    def pause(self):
        """Stops the recorder for a second, in which its descriptors also hold still."""
        suspend(self.recorder)
        for info in proc(self.recorder.pid, "fdinfo").iterdir():
            self.bpf_objects.update(re.findall(r"(?m)^(prog|map|link)_id:\s+(\d+)",
                                               info.read_text()))
        time.sleep(1)
        self.recorder.send_signal(signal.SIGCONT)

    def growth_problems(self):
        third = len(self.readings) // 3
        for unit, slack in SLACK.items():
            peaks = [max(reading[unit] for reading in self.readings[at * third:(at + 1) * third])
                     for at in range(3)]
            print(f"  {unit}, at most, in each third: {peaks}")
            if peaks[2] > peaks[1] + slack:
                yield f"{unit} grew from {peaks[1]} to {peaks[2]}"

    def ending_problems(self):
        said = self.recorder.communicate()[0]
        if self.recorder.returncode or not said.startswith("ok "):
            yield f"the target ended with status {self.recorder.returncode}: {said}"
            return
        rounds = int(said.split()[1])
        wanted = collections.Counter({
            ("signal", signal.SIGRTMIN): 3 * rounds, ("delivery", signal.SIGRTMIN): 3 * rounds,
            ("signal", signal.SIGUSR1): rounds, ("delivery", signal.SIGUSR1): rounds,
            ("fork", None): 2 * rounds, ("exec", None): rounds + 1, ("exit", None): rounds + 1})
        found = collections.Counter(
            (event["type"], event.get("signo") or None)
            for event in log(self.path) if event.get("result") != "overflow")
        recording = explain(self.path)["recording"]
        missing, lost = (wanted - found).total(), recording["lost_events"]
        print(f"  {rounds} rounds, {found.total()} events, {missing} missing, {lost} counted lost")
        if missing > lost or any(found[kind] > wanted[kind] for kind in wanted):
            yield f"the books don't balance: {wanted} happened, and {found} are on record"
        if not recording["complete"]:
            yield "the recording is not complete"


def leftover_problems(subjects, bpftool):
    # Orphans have become ours.
    for pid in children(os.getpid()):
        if process_state(pid) != "Z":
            yield f"{proc(pid, 'comm').read_text().strip()} (pid {pid}) is left"
    for name in set(os.listdir()) - {subject.path for subject in subjects}:
        yield f"the file {name} is left"
    objects = set().union(*(subject.bpf_objects for subject in subjects))
    print(f"{len(objects)} BPF objects were in use")
    for kind, number in objects:
        try:
            # The kernel frees them after a grace period.
            wait_for(lambda: run(bpftool, kind, "show", "id", number, status=None).returncode)
        except AssertionError:
            yield f"BPF {kind} {number} is left"


def soak(seconds, bpftool):
    subjects = [Subject(program, backend)
                for program in (SIGWATCH, COLLECT) for backend in ("bpf", "ptrace")]
    for number in range(READINGS):
        time.sleep(seconds / READINGS)
        if any(subject.recorder.poll() is not None for subject in subjects):
            break
        for subject in subjects:
            subject.measure()
        if number % 5 == 0:
            subjects[number // 5 % len(subjects)].pause()
    for subject in subjects:
        print(subject.name)
        if len(subject.readings) == READINGS:
            yield from (f"{subject.name}: {problem}" for problem in subject.growth_problems())
        yield from (f"{subject.name}: {problem}" for problem in subject.ending_problems())
    yield from leftover_problems(subjects, bpftool)


if __name__ == "__main__":
    if os.geteuid():
        sys.exit("the soak run needs root, for BPF")
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(HOME=folder, TMPDIR=folder)
        sys.exit("\n".join(soak(float(sys.argv[1]), sys.argv[2])) or 0)
