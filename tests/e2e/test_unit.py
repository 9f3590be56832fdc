"""Runs each cmocka program in tests/unit."""
import pytest

from harness import BUILD, ROOT, run


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/unit/*.c")))
def test_unit(name):
    run(BUILD / "tests" / "unit" / name, cwd=ROOT)
