"""A target's own files, however odd, can't stall, swell or mislead its recorder."""
import os
import pathlib
import shutil
import stat
import struct

import pytest

import forged
from harness import AS_NOBODY, COLLECT, PYTHON, needs_root, run, wait_for
from sampling import PLAIN, finish, stacks, within
from stacks import SHAPES, build_shapes

MIB = 1 << 20
# CPU time, for the recorder and for its target; a recorder that blocks runs into the timeout.
RECORD = ["prlimit", "--cpu=20", COLLECT, *PLAIN]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A stripped program without a build id, which names `kept` as its debug file."""
    folder = tmp_path_factory.mktemp("odd")
    build_shapes("-Wl,--build-id=none", output=folder / "shapes")
    run("objcopy", "--only-keep-debug", "shapes", "kept", cwd=folder)
    run("objcopy", "--strip-all", "--add-gnu-debuglink=kept", "shapes", cwd=folder)
    return folder


def leaf_is_named():
    run(*RECORD, "--", "./shapes", "leaf", "spin", timeout=120)
    counts = stacks()
    assert within(counts, "__libc_start_main")
    return within(counts, "hidden_leaf") > 0


def sparse_copy(source, path):
    os.truncate(shutil.copy(source, path), 60 << 30)


@pytest.mark.parametrize("make, named", [
    (os.symlink, True),
    (lambda _, path: os.mkfifo(path), False),
    (lambda _, path: os.symlink("/dev/zero", path), False),
    (lambda _, path: os.symlink("/proc/self/pagemap", path), False),
    (lambda _, path: os.symlink(os.path.basename(path), path), False),
    (sparse_copy, False),
], ids=["link", "fifo", "device", "proc", "loop", "huge"])
def test_debug_link(built, make, named):
    shutil.copy(built / "shapes", ".")
    os.mkdir(".debug")
    for path in "kept", ".debug/kept":
        make(built / "kept", path)
    assert leaf_is_named() == named


def test_a_fifo_is_never_opened(built, spawn):
    """Opening it would release a writer that waits there."""
    shutil.copy(built / "shapes", ".")
    os.mkfifo("kept")
    writer = spawn("sh", "-c", "echo unread >kept")
    assert not leaf_is_named()
    assert stat.S_ISFIFO(os.stat("kept").st_mode) and writer.poll() is None
    assert pathlib.Path("kept").read_text() == "unread\n"


@pytest.mark.parametrize("padding, named", [(0, True), (16 * MIB, False)])
def test_mini_debug_info_that_expands(built, padding, named):
    os.truncate(shutil.copy(built / "kept", "mini"), os.path.getsize("mini") + padding)
    run("xz", "-0", "mini")
    run("objcopy", "--add-section", ".gnu_debugdata=mini.xz", built / "shapes", "shapes")
    assert leaf_is_named() == named


def test_go_table_of_long_names(built):
    """Millions of functions share one name, and nothing says where their code is."""
    count, names = 4_000_000, b"x" * 65000 + b"\0"
    header = struct.pack("II8Q", 0xfffffff1, 0x08010000, count, 0, 0, 72, 0, 0, 0, 72 + len(names))
    forged.saved(header + names + struct.pack("II", 0, 8 * count + 8) * (count + 1) + bytes(64))
    run("objcopy", "--add-section", ".gopclntab=input", built / "shapes", "shapes")
    shutil.copy(built / "kept", ".")
    run("prlimit", "--cpu=4", *RECORD[2:], "--", "./shapes", "leaf", "spin")
    assert within(stacks(), "hidden_leaf")


def test_libraries_with_huge_tables(spawn):
    """Their files take no room on disk, and together claim 4 GiB of symbols."""
    forged.saved(b"#include <time.h>\nvoid spin(void) { for (long end = clock() + 20000; "
                 b"clock() < end;) for (volatile int i = 0; i < 100000; i++); }", "spin.c")
    for number in range(16):
        run("gcc", "-shared", "-fPIC", f"-Wl,-soname,{number}", "-o", f"{number}.so", "spin.c")
        forged.section_resize(f"{number}.so", ".strtab", 255 * MIB)
    recorder = spawn(COLLECT, *PLAIN, "--", PYTHON, "-c", "import ctypes\n"
                     "for number in range(16): ctypes.CDLL(f'./{number}.so').spin()")
    _, recorder.returncode, usage = os.wait4(recorder.pid, 0)
    assert recorder.returncode == 0 and usage.ru_maxrss << 10 < 2560 * MIB
    assert within(stacks(), "spin")


def text_with(map_path, gap):
    """Says what is at every address, twice, with `gap` bytes of one line between."""
    return (f"echo 1000 7fffffffffff stale >{map_path}; truncate -s +{gap} {map_path}; "
            f"printf '\\n1000 7fffffffffff planted\\n' >>{map_path}")


@needs_root
@pytest.mark.parametrize("plant, named", [
    (text_with("$map", 0) + "; chown 65534 $map", True),
    (text_with("$map", "10G"), True),
    (text_with("$map", 0) + "; chown 65533 $map", False),
    (text_with("/tmp/other", 0) + "; ln -s /tmp/other $map", False),
    (text_with("/tmp/other", 0) + "; ln /tmp/other $map", False),
    ("mkfifo $map", False),
    ("mknod $map c 1 5", False),
], ids=["own", "huge", "another user's", "link", "hard link", "fifo", "device"])
def test_perf_map(spawn, plant, named):
    """The target has a /tmp and pids of its own, so that nothing is planted on the host."""
    shutil.copy(SHAPES, "shapes")
    os.chmod(".", 0o755)
    target = spawn("unshare", "--mount", "--pid", "--fork", "sh", "-ec",
                   f"mount -t tmpfs tmpfs /tmp; map=/tmp/perf-1.map; {plant}; "
                   f"exec {' '.join(AS_NOBODY)} sh -c 'echo; exec ./shapes jit spin forever'")
    assert target.stdout.readline() == "\n", finish(target)
    pid = pathlib.Path(f"/proc/{target.pid}/task/{target.pid}/children").read_text().strip()

    def sampled():
        run(*RECORD, "-d", "0.2", "-p", pid, timeout=120)
        return within(counts := stacks(), "generated", "hidden_leaf") and counts

    counts = wait_for(sampled)
    assert bool(within(counts, "planted")) == named and not within(counts, "stale")
