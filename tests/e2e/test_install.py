"""Installed copies work with no checkout in sight."""
import os
import pathlib
import shutil

import pytest

from harness import BUILD, ROOT, needs_root, run

USE = ("sigwatch --version && collect -- true && collect report && "
       "sigwatch reproduce plain-kill")


def make(*arguments):
    environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    return run("make", "-C", ROOT, f"BUILD={os.environ.get('BUILD', 'build')}", *arguments,
               env=environment)


@pytest.fixture(scope="module")
def package():
    make("deb")
    [path] = BUILD.glob("sigwatch_*.deb")
    return path


@needs_root
def test_the_package_works_with_the_checkout_hidden(package, public):
    run("dpkg-deb", "--extract", package, "root")
    assert "libbpf1" in run("dpkg-deb", "--field", package, "Depends").stdout
    os.remove("sigwatch")
    shown = run("unshare", "--mount", "sh", "-c", f"mount -t tmpfs tmpfs {ROOT} && {USE}",
                env={**os.environ, "PATH": f"{public}/root/usr/bin:/usr/bin:/bin"}).stdout
    assert "1 passed, 0 failed" in shown


def test_uninstall_removes_all_that_install_put(scratch):
    place = [f"DESTDIR={scratch}/stage", "PREFIX=/opt/tools"]
    make("install", *place)
    prefix = scratch / "stage" / "opt" / "tools"
    unit = (prefix / "lib/systemd/system/sigwatch.service").read_text()
    assert "ExecStart=/opt/tools/bin/sigwatch --all" in unit
    for name, option in ("sigwatch", "--output-dir"), ("collect", "--format"):
        page = run("man", "--warnings", "--local-file", prefix / f"share/man/man1/{name}.1")
        assert option in page.stdout and not page.stderr
    make("uninstall", *place)
    assert [path for path in prefix.rglob("*") if path.is_symlink() or path.is_file()] == []


@pytest.mark.parametrize("words, wanted", [
    ("sigwatch ex", "explain"), ("sigwatch log --sig", "--signal"),
    ("collect --with-", "--with-sigwatch"), ("collect report --format pp", "pprof")])
def test_completion(words, wanted):
    script = (f". {ROOT}/packaging/completion.bash; COMP_WORDS=({words}); "
              f"COMP_CWORD={len(words.split()) - 1}; _sigwatch; echo ${{COMPREPLY[*]}}")
    environment = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}
    assert run("bash", "-c", script, env=environment).stdout.split() == [wanted]


def test_plain_make_names_a_missing_package_and_installs_nothing():
    pathlib.Path("bin").mkdir()
    for tool in "apt-get", "sudo":
        pathlib.Path("bin", tool).symlink_to(shutil.which("false"))
    done = run("make", "-C", ROOT, "BUILD_PACKAGES=gcc libnothing-dev", status=2,
               env={"PATH": f"{os.getcwd()}/bin:/usr/bin:/bin"})
    assert "apt-get install libnothing-dev\n" in done.stderr
