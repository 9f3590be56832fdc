"""A process that takes over a pid is neither blamed for its predecessor nor merged with it."""
import signal

import pytest

from harness import COLLECT, PROGRAMS, SIGWATCH, explain, needs_root, run
from watching import RECORDING

PID_REUSE = PROGRAMS / "pid_reuse"
OWN_PIDS = ["unshare", "--pid", "--fork", "--mount-proc"]
REUSED = 5000

pytestmark = needs_root


@pytest.mark.parametrize("depth", ["full", "light"])
@pytest.mark.parametrize("backend", ["bpf", "ptrace"])
@pytest.mark.parametrize("program", [[SIGWATCH], [COLLECT, "--with-sigwatch"]],
                         ids=["sigwatch", "collect"])
def test_each_holder_of_a_pid_has_a_death_of_its_own(program, backend, depth):
    run(*OWN_PIDS, *program, "--backend", backend, "--depth", depth, "--", PID_REUSE, "children",
        100)
    *children, _ = explain(RECORDING)["deaths"]
    assert [(death["pid"], death["cause"], death["certainty"]) for death in children] == [
        (REUSED, "exit-after-signal", "proven"), (REUSED, "self-signal", "proven")] * 50
    cited = [link["event"] for death in children for link in death["chain"]]
    assert len(cited) == len(set(cited))


@pytest.mark.parametrize("way", ["unblock", "ppoll", "sigwait", "signalfd", "stopped", "launcher",
                                 "thread"])
@pytest.mark.parametrize("backend", ["bpf", "ptrace"])
def test_a_signal_that_waited_is_not_blamed_on_its_senders_successor(backend, way):
    run(*OWN_PIDS, PID_REUSE, "replace", way, SIGWATCH, "--backend", backend, "--",
        PID_REUSE, "wait", way)
    death = explain(RECORDING)["deaths"][0]
    assert (death["culprit"]["pid"], death["culprit"]["uid"]) == (REUSED, 0)
    assert death["culprit"]["comm"] == ("sender" if backend == "bpf" else None)


@pytest.mark.parametrize("depth", ["full", "light"])
def test_a_signal_that_waited_is_not_blamed_on_a_watched_successor(depth):
    run(*OWN_PIDS, PID_REUSE, "replace", "child", SIGWATCH, "--backend", "ptrace", "--depth", depth,
        "--", PID_REUSE, "wait", "child")
    culprit = explain(RECORDING)["deaths"][0]["culprit"]
    assert (culprit["pid"], culprit["comm"]) == (REUSED, None)


@pytest.mark.parametrize("receiver", ["child", "parent"])
def test_a_young_relative_is_named_for_a_signal_that_waited(receiver):
    run(SIGWATCH, "--backend", "ptrace", "--depth", "light", "--", PID_REUSE, "young", receiver,
        status=0 if receiver == "child" else -signal.SIGTERM)
    [death] = [death for death in explain(RECORDING)["deaths"] if death["cause"] != "exit"]
    assert (death["cause"], death["culprit"]["comm"]) == ("killed-by-process", "pid_reuse")
