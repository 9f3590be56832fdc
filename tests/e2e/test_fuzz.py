"""Runs each fuzz target briefly, and the unit tests and readers, under ASan and UBSan."""
import pytest

from harness import BUILD, ROOT, run

SANITIZED = BUILD / "sanitized"


def names(folder):
    return sorted(path.stem for path in ROOT.glob(f"tests/{folder}/*.c"))


@pytest.mark.parametrize("name", names("fuzz"))
def test_fuzz_target(name, scratch):
    seeds = ROOT / "tests" / "fuzz" / "seeds" / name
    assert any(seeds.glob("*")), f"{seeds} has no seeds"
    (scratch / "corpus").mkdir()
    done = run(SANITIZED / "tests" / "fuzz" / name, "-seed=1", "-runs=2000", "-max_total_time=3",
               "-timeout=30", "corpus", seeds)
    assert "DONE" in done.stderr


@pytest.mark.parametrize("name", names("unit"))
def test_unit_under_sanitizers(name):
    run(SANITIZED / "tests" / "unit" / name, cwd=ROOT)
