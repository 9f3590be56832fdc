"""Runs each fuzz target briefly, and the unit tests and readers, under ASan and UBSan."""
import os

import pytest

from harness import BUILD, COLLECT, PYTHON, ROOT, run

SANITIZED = BUILD / "sanitized"


def names(folder):
    return sorted(path.stem for path in ROOT.glob(f"tests/{folder}/*.c"))


@pytest.mark.parametrize("name", names("fuzz"))
def test_fuzz_target(name, scratch):
    seeds = ROOT / "tests" / "fuzz" / "seeds" / name
    assert any(seeds.glob("*")), f"{seeds} has no seeds"
    (scratch / "corpus").mkdir()
    done = run(SANITIZED / "tests" / "fuzz" / name, "-seed=1", "-runs=2000", "-max_total_time=3",
               "-timeout=60", "corpus", seeds)
    assert "DONE" in done.stderr


@pytest.mark.parametrize("name", names("unit"))
def test_unit_under_sanitizers(name):
    run(SANITIZED / "tests" / "unit" / name, cwd=ROOT)


def read_sanitized(program, *arguments):
    """The leak checker needs ptrace, which the readers' seccomp filter refuses."""
    options = {"ASAN_OPTIONS": "detect_leaks=0:exitcode=99", "UBSAN_OPTIONS": "exitcode=99"}
    done = run(SANITIZED / program, *arguments, status=None, env=os.environ | options)
    assert done.returncode in (0, 1) and "Sanitizer" not in done.stderr, done.stderr
    return done


def test_readers_under_sanitizers():
    run(COLLECT, "-o", "run.swr", "--", PYTHON, "-c",
        "import os; sum(range(3_000_000)); os.kill(os.getpid(), 15)", status=None)
    for command in (["sigwatch", "explain"], ["sigwatch", "explain", "--json"], ["sigwatch", "log"],
                    ["sigwatch", "log", "--json"], ["collect", "diff", "run.swr"],
                    ["collect", "report", "--inline"],
                    *(["collect", "report", "--format", form]
                      for form in ("json", "folded", "pprof", "trace", "html"))):
        done = read_sanitized(*command, "run.swr")
        assert done.returncode == 0 and done.stdout, (command, done.stderr)


@pytest.mark.parametrize("kind", ["core", "logs", "perf_data"])
def test_imports_under_sanitizers(kind):
    for seed in (ROOT / "tests" / "fuzz" / "seeds" / kind).iterdir():
        assert read_sanitized("sigwatch", "explain", seed).stdout
        read_sanitized("collect", "report", seed)
