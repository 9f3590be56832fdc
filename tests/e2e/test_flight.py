"""The flight recorder, and what it feeds to a fleet's systems."""
import json
import os
import pathlib
import socket
import urllib.request

import pytest

from guest import KERNELS, run_in_guest
from harness import BUILD, PROGRAMS, ROOT, SIGWATCH, explain, needs_root, run, wait_for
from watching import attach, stop

TOOLS = BUILD / "prometheus" / "usr" / "bin"

KILLED = "sh -c '/bin/kill $$; exit'"

HOST_SCRIPT = r"""
set -e
mkdir -p /var/log
mkfifo told ready
sigwatch --all --output-dir /var/log/sigwatch --max-size 4M >deaths.json 2>told &
recorder=$!
read -r line <told

victim() {
    mkdir /sys/fs/cgroup/$1
    sh -c "echo \$\$ >/sys/fs/cgroup/$1/cgroup.procs; $2" --password=hunter2 &
    read -r line <ready
}

victim script 'echo >ready; exec sleep 100'
echo '/bin/kill -9 $1; exit 0' >cleanup.sh
sh cleanup.sh $!
wait $! || script=$!

victim oom 'echo 16M >/sys/fs/cgroup/oom/memory.max; echo >ready; x=x; while :; do x=$x$x; done'
wait $! || oom=$!

victim cgroup 'echo >ready; exec sleep 100'
echo 1 >/sys/fs/cgroup/cgroup/cgroup.kill
wait $! || cgroup=$!

victim box 'exec unshare --pid --fork sh -c "sleep 100 & kill -9 \$!; wait; echo >ready"'
wait $!

until [ "$(wc -l <deaths.json)" -ge 4 ] && sigwatch log -t exit -p $! /var/log/sigwatch | grep -q .
do :; done 2>/dev/null
sigwatch explain --json --pid $script >script.json
sigwatch explain --json --pid $oom >oom.json
sigwatch explain --json --pid $cgroup >cgroup.json
kill $recorder
wait $recorder

sigwatch --cgroup /box -o box.swr 2>told &
recorder=$!
read -r line <told
sh -c 'kill $$' || true
sh -c 'echo $$ >/sys/fs/cgroup/box/cgroup.procs; kill -USR1 $$' || true
kill $recorder
wait $recorder
"""


@pytest.mark.parametrize("kernel", KERNELS)
def test_deaths_on_a_host_are_explained_afterwards_from_the_pid(kernel):
    run_in_guest(HOST_SCRIPT, kernel, programs=["/bin/kill", "unshare"])
    script, oom, cgroup = (json.loads(pathlib.Path(f"{name}.json").read_text())["deaths"][0]
                           for name in ("script", "oom", "cgroup"))
    assert (script["cause"], script["certainty"]) == ("killed-by-process", "proven")
    assert "cleanup.sh" in script["culprit"]["ancestors"][0]["cmdline"]
    assert oom["cause"] == "oom-kill" and "/oom" in oom["summary"]
    assert cgroup["cause"] == "killed-by-cgroup" and "/cgroup" in cgroup["summary"]

    stream = pathlib.Path("deaths.json").read_text()
    lines = [json.loads(line) for line in stream.splitlines()]
    assert [line["pid"] for line in lines[:3]] == [script["pid"], oom["pid"], cgroup["pid"]]
    assert (lines[3]["inner_pid"], lines[3]["cgroup"]) == (2, "/box")
    assert "hunter2" not in stream
    assert [death["signal"] for death in explain("box.swr")["deaths"]] == ["SIGUSR1"]


def folder_size(path):
    return sum(entry.stat().st_size for entry in os.scandir(path))


def order(shell, command):
    shell.stdin.write(f"{command}; echo $?\n")
    shell.stdin.flush()
    return shell.stdout.readline()


@needs_root
def test_rotation_keeps_the_budget_and_deaths_outlast_routine_traffic(spawn):
    shell = spawn("sh")
    order(shell, "true")
    recorder = attach(spawn, shell.pid, "--output-dir", "flight", "--max-size", "1M")
    order(shell, KILLED)
    first = min(os.listdir("flight"))
    for _ in range(100):
        order(shell, f"{PROGRAMS}/storm self 50000 >/dev/null")
        if first not in os.listdir("flight"):
            break
    stop(recorder)

    segments = sorted(pathlib.Path("flight").iterdir())
    assert segments[0].name == first.replace(".swr", ".deaths.swr")
    assert folder_size("flight") <= 1 << 20
    [death] = [death for death in explain("flight")["deaths"] if death["signo"]]
    assert (death["comm"], death["culprit"]["comm"]) == ("sh", "kill")
    for segment in segments:
        assert explain(segment)["recording"]["complete"]
    signals = run(SIGWATCH, "log", "--signal", "USR1", segments[-2]).stdout.splitlines()
    assert " storm " in signals[0]


@needs_root
def test_promtool_accepts_the_metrics_and_node_exporter_serves_them(spawn):
    shell = spawn("sh")
    order(shell, "true")
    recorder = attach(spawn, shell.pid, "--output-dir", "flight", "--metrics", "sigwatch.prom")
    order(shell, KILLED)
    assert json.loads(recorder.stdout.readline())["cause"] == "killed-by-process"
    counted = 'sigwatch_deaths_total{cause="killed-by-process"} 1\n'
    wait_for(lambda: counted in pathlib.Path("sigwatch.prom").read_text())

    run(TOOLS / "promtool", "check", "metrics", input=pathlib.Path("sigwatch.prom").read_text())
    assert "3 rules found" in run(TOOLS / "promtool", "check", "rules",
                                  ROOT / "packaging" / "alerts.yml").stdout
    with socket.create_server(("127.0.0.1", 0)) as listener:
        fd = listener.fileno()
        spawn("sh", "-c", 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0', "sh",
              TOOLS / "prometheus-node-exporter", "--web.systemd-socket",
              "--collector.disable-defaults", "--collector.textfile",
              "--collector.textfile.directory=.", stdin=fd)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        page = direct.open(f"http://127.0.0.1:{listener.getsockname()[1]}/metrics").read().decode()
    assert counted in page and "node_textfile_scrape_error 0" in page


@needs_root
def test_a_folder_in_use_or_behind_another_users_link_is_refused_untouched(spawn):
    shell = spawn("sh")
    attach(spawn, shell.pid, "--output-dir", "flight")
    old = pathlib.Path("flight/20200101T000000.000000Z.swr")
    old.write_bytes(bytes(2 << 20))
    os.symlink("flight", "planted")
    os.lchown("planted", 65534, 65534)
    for folder, reason in ("flight", "another flight recorder"), ("planted", "link"):
        assert reason in run(SIGWATCH, "--pid", shell.pid, "--output-dir", folder, "--max-size",
                             "1M", status=125).stderr
    assert old.exists() and len(os.listdir("flight")) == 2
