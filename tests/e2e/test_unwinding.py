"""The unwinder on stopped processes: at every instruction, and beside libdw's own."""
import pytest

from harness import PYTHON, run
from stacks import (BUSY_PYTHON, BUSY_SQL, LANGUAGES, SHAPES, build_shapes, functions,
                    passes_through, trace)

SIGNAL_FRAME = "[signal frame]"


def steps(program, shape, count=700, **environment):
    environment.setdefault("LD_BIND_NOW", "1")
    return trace("steps", count, program, shape, **environment)


def assert_whole(stops):
    assert len(stops) > 20
    assert [stop for stop in stops if stop.end != "complete"] == []
    assert [stop for stop in stops if "main" not in stop.frames] == []


@pytest.mark.parametrize("command",
                         [(PYTHON, "-c", BUSY_PYTHON), ("sqlite3", ":memory:", BUSY_SQL)],
                         ids=["python3", "sqlite3"])
def test_agrees_with_libdw(command):
    stops = trace("samples", 200, *command)
    assert len({tuple(stop.frames) for stop in stops}) >= 10
    assert [stop for stop in stops if stop.libdw == "differs" and stop.end == "complete"] == []
    # libdw gives up in a few places, such as frames that are found through %rbx.
    assert sum(stop.libdw == "same" for stop in stops) >= 0.9 * len(stops)


@pytest.mark.parametrize("shape, path", [
    ("realigned", ["realigned", "touch", "hidden_leaf"]),
    ("vdso", ["through_vdso", "clock_gettime", "clock_gettime"]),
    ("plt", ["through_plt", "getppid@plt"]),
    ("signal", ["signalled", "raise", SIGNAL_FRAME, "on_signal", "hidden_leaf"]),
    ("altstack", ["on_alternate_stack", "raise", SIGNAL_FRAME, "on_signal", "hidden_leaf"]),
])
def test_every_instruction(shape, path):
    stops = steps(SHAPES, shape)
    assert_whole(stops)
    assert "differs" not in {stop.libdw for stop in stops}
    assert any(passes_through(stop.frames, *path) for stop in stops)


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_lazy_binding(linker):
    """lld writes no rules for its stubs."""
    stops = steps(build_shapes(f"-fuse-ld={linker}", "-Wl,-z,lazy"), "plt", LD_BIND_NOW="")
    assert_whole(stops)
    assert any(passes_through(stop.frames, "through_plt", "getppid@plt") for stop in stops)
    assert max(len(stop.frames) for stop in stops) >= 8  # inside the dynamic loader


def test_creating_a_thread():
    stops = steps(SHAPES, "thread", 3000)
    assert_whole(stops)
    assert "pthread_join" in functions(stops)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-static"),
    ("gcc", "-no-pie -fcf-protection -Wl,-z,ibtplt"),
    ("gcc", "-g -fno-asynchronous-unwind-tables"),
    ("gcc", "-g -gz -fno-asynchronous-unwind-tables"),
    ("clang-22", "-fuse-ld=lld"),
])
def test_toolchains(compiler, flags):
    program = build_shapes(*flags.split(), compiler=compiler)
    stops = steps(program, "realigned") + steps(program, "altstack")
    assert_whole(stops)
    assert {"realigned", SIGNAL_FRAME} <= functions(stops)


def test_rules_in_a_separate_debug_file(scratch):
    program = build_shapes("-g", "-fno-asynchronous-unwind-tables")
    (scratch / "debug").mkdir()
    run("objcopy", "--only-keep-debug", program, "debug/any")
    run("strip", program)
    assert "no-unwind-information" in {stop.end for stop in steps(program, "realigned")}
    assert_whole(steps(program, "realigned", SEARCH_DIR="debug"))


def test_binary_without_section_headers():
    program = build_shapes()
    with program.open("r+b") as file:
        file.seek(60)
        file.write(bytes(4))
    stops = steps(program, "realigned")
    assert len(stops) > 20 and {stop.end for stop in stops} == {"complete"}


def test_trampoline_without_rules():
    stops = steps(SHAPES, "bare")
    assert_whole(stops)
    assert any(passes_through(stop.frames, "raise", SIGNAL_FRAME, "on_signal") for stop in stops)


def test_call_to_a_bad_address():
    stop = trace("signals", 2, SHAPES, "bad-call")[-1]
    assert stop.end == "complete"
    assert stop.frames[-3:] == ["main", "bad_call", "[unknown]+0x1234"]


def test_only_stack_and_instruction_pointers():
    stops = steps(SHAPES, "realigned", FEW_REGISTERS="1")
    whole = steps(SHAPES, "realigned")
    assert {stop.end for stop in stops} == {"complete", "not-captured"}
    assert all(full.frames[-len(stop.frames):] == stop.frames for stop, full in zip(stops, whole))


def test_generated_code():
    stops = [stop for stop in steps(SHAPES, "jit", 8000) if "hidden_leaf" in stop.frames]
    assert {(stop.end, *stop.frames[-4:]) for stop in stops} == {
        ("complete", "main", "generated", "JS:*compiled a.js:1", "hidden_leaf")}


@pytest.mark.parametrize("program", ["calls-c-go", "calls-c-go-stripped"])
def test_go_through_c_and_its_own_handler(program):
    stops = trace("signals", 50, LANGUAGES / program, GOTRACEBACK="crash",
                  GODEBUG="asyncpreemptoff=1")
    assert {stop.end for stop in stops} == {"complete"}
    assert passes_through(stops[0].frames, "runtime.main", "main.callC", "runtime.asmcgocall")
    assert stops[0].frames[-2] == "runtime.asmcgocall"
    assert passes_through(stops[-1].frames, "main.callC", SIGNAL_FRAME, "runtime.sigtramp")
