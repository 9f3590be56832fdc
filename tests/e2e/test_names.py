"""Where names and source lines come from, and that a wrong one is never given."""
import os
import re
import shutil

import pytest

from harness import ROOT, run
from stacks import LANGUAGES, SHAPES_SOURCE, TOOLS, build_shapes, functions, trace


def build_id(program):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]


def addresses(program, function):
    """Every address in the function."""
    for line in run("nm", "-S", program).stdout.splitlines():
        if line.endswith(" " + function):
            start, size = (int(word, 16) for word in line.split()[:2])
            return [f"{address:x}" for address in range(start, start + size)]


def look_up(program, identity, places, **environment):
    done = run(TOOLS / "name_addresses", program, identity, *places, env=os.environ | environment)
    return [line.split("\t") for line in done.stdout.splitlines()]


def line_of(path, marker):
    lines = path.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if marker in line)


def names_seen(program, **environment):
    return functions(trace("steps", 60, program, "leaf", LD_BIND_NOW="1", **environment))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return build_shapes("-g", output=tmp_path_factory.mktemp("names") / "shapes")


@pytest.fixture
def stripped(original, scratch):
    """The program without its symbols, which are in ./kept."""
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", original, "kept")
    run("strip", "-o", "shapes", original)
    return scratch / "shapes"


def test_stripped_functions_show_as_offsets(original, stripped):
    names = names_seen(stripped)
    assert f"shapes+0x{addresses(original, 'hidden_leaf')[0]}" in names
    assert "hidden_leaf" not in names


def test_no_name_is_borrowed_from_a_neighbour(original):
    """frame_dummy has no size, and comes just before the program's own functions."""
    run("objcopy", "--strip-all", "--keep-symbol=frame_dummy", original, "shapes")
    found = look_up(os.path.abspath("shapes"), build_id(original),
                    addresses(original, "hidden_leaf"))
    assert all(name.startswith("shapes+0x") for name, *_ in found)


def test_search_dir_is_recursive(stripped):
    os.renames("kept", "debug/a/b/c/any-name")
    os.mkfifo("debug/a/fifo")
    os.symlink("..", "debug/a/loop")
    assert "hidden_leaf" in names_seen(stripped, SEARCH_DIR="debug")


def test_debug_file_of_another_build_is_refused(stripped):
    build_shapes("-g", "-O1", output="kept")
    run("objcopy", "--add-gnu-debuglink=kept", stripped)
    assert "main" not in names_seen(stripped, SEARCH_DIR=".")


@pytest.mark.parametrize("place", ["kept", ".debug/kept", "search/deep/kept"])
def test_debug_link_without_a_build_id(place):
    program = build_shapes("-Wl,--build-id=none")
    run("objcopy", "--only-keep-debug", program, "kept")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=kept", program)
    os.renames("kept", place)
    assert "hidden_leaf" in names_seen(program, SEARCH_DIR="search")
    with open(place, "ab") as file:
        file.write(b"now its checksum is wrong")
    assert "hidden_leaf" not in names_seen(program, SEARCH_DIR="search")


def test_mini_debug_info(stripped):
    run("objcopy", "--strip-debug", "kept", "mini")
    run("xz", "mini")
    run("objcopy", "--add-section", ".gnu_debugdata=mini.xz", stripped)
    assert "hidden_leaf" in names_seen(stripped)


def test_system_debug_files_by_build_id(original):
    assert "__libc_start_call_main" in names_seen(original)


def test_debuginfod_serves_reports_and_never_a_recorder(original, stripped, scratch):
    identity = build_id(original)
    os.renames("kept", f"server/buildid/{identity}/debuginfo")
    servers = {"DEBUGINFOD_URLS": f"file://{scratch}/server",
               "DEBUGINFOD_CACHE_PATH": f"{scratch}/cache"}
    assert "hidden_leaf" not in names_seen(stripped, **servers)
    assert not os.path.exists("cache")
    places = addresses(original, "hidden_leaf")[:1]
    [[name, *lines]] = look_up(stripped, identity, places, **servers)
    assert name == "hidden_leaf" and lines


def test_binary_replaced_after_the_recording(original, scratch):
    other = build_shapes("-g", "-O1")
    places = addresses(original, "hidden_leaf")[:1]
    assert look_up(other, build_id(original), places) == [[f"shapes+0x{places[0]}"]]
    os.mkdir("builds")
    shutil.copy(original, "builds/old")
    assert look_up(other, build_id(original), places, SEARCH_DIR="builds")[0][0] == "hidden_leaf"


@pytest.mark.parametrize("compiler, flags",
                         [("gcc", "-g"), ("gcc", "-gdwarf-4 -gz"), ("clang-22", "-g")])
def test_lines_and_inlined_frames(compiler, flags):
    program = build_shapes(*flags.split(), compiler=compiler)
    found = look_up(program, build_id(program), addresses(program, "hidden_leaf"))
    inlined = line_of(SHAPES_SOURCE, "the inlined line")
    calling = line_of(SHAPES_SOURCE, "the calling line")
    assert ["hidden_leaf", f"inlined_sum {SHAPES_SOURCE}:{inlined}",
            f"hidden_leaf {SHAPES_SOURCE}:{calling}"] in found


def test_lines_agree_with_addr2line(original):
    places = addresses(original, "main")
    theirs = run("addr2line", "-e", original, *places).stdout.splitlines()
    ours = look_up(original, build_id(original), places)
    assert [row[1].split(" ")[1] for row in ours] == [line.split(" ")[0] for line in theirs]


def test_lines_shared_between_files_by_dwz(original, scratch):
    shutil.copy(original, "one")
    shutil.copy(original, "two")
    run("dwz", "-m", "shared", "one", "two")
    found = look_up(scratch / "one", build_id(original), addresses(original, "hidden_leaf"))
    assert any(row[1].startswith("inlined_sum ") for row in found)


def test_lines_of_stripped_go():
    source = ROOT / "tests" / "programs" / "languages" / "busy.go"
    found = look_up(LANGUAGES / "busy-go-stripped", "",
                    addresses(LANGUAGES / "busy-go", "main.churn"), FUNCTION="main.churn")
    assert ["main.churn", f"main.churn {source}:{line_of(source, 'the calling line')}"] in found


def test_cplusplus_is_demangled():
    [stop] = trace("signals", 1, LANGUAGES / "templates")
    assert "shop::basket<int>::operator+=" in stop.frames


@pytest.mark.parametrize("program", ["busy-rust", "busy-rust-v0"])
def test_rust_is_demangled(program):
    names = {row[0] for row in look_up(
        LANGUAGES / program, build_id(LANGUAGES / program),
        [line.split()[0] for line in run("nm", LANGUAGES / program).stdout.splitlines()
         if " t _" in line or " T _" in line])}
    assert {"busy::shelf::churn", "std::rt::lang_start_internal"} <= names
    assert [name for name in names if name.startswith(("_ZN", "_R"))] == []


@pytest.mark.parametrize("mangled, name", [
    ("_RNvCs1FG0abc_4shop6DGRAMS", "shop::DGRAMS"),
    ("_RINvC4shop3putFG_EuE", "shop::put::<for<'a> fn()>"),
    ("_RNvXINvC1a1bFGzzzzzzzzzz_EuEuNvC1a1c1d", None)], ids=["lookalikes", "one", "quintillions"])
def test_rust_lifetimes(original, mangled, name):
    run("objcopy", f"--redefine-sym=hidden_leaf={mangled}", original, "shapes")
    found = run("prlimit", "--cpu=10", TOOLS / "name_addresses", os.path.abspath("shapes"),
                build_id(original), addresses(original, "hidden_leaf")[0])
    assert found.stdout.split("\t")[0] == (name or mangled)
