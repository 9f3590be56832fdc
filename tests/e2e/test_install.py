"""Installed copies work with no checkout in sight."""
import os
import pathlib
import re
import shutil
import stat

import pytest

from harness import BUILD, ROOT, SIGWATCH, needs_root, run

USE = ("sigwatch --version && collect -- true && collect report && "
       "sigwatch reproduce plain-kill")


def make(*arguments, **options):
    environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    return run("make", "-C", ROOT, f"BUILD={os.environ.get('BUILD', 'build')}", *arguments,
               env=environment, **options)


@pytest.fixture(scope="module")
def package():
    make("deb")
    [path] = BUILD.glob(f"sigwatch_{run(SIGWATCH, '--version').stdout.split()[1]}_*.deb")
    return path


@needs_root
def test_the_package_works_with_the_checkout_hidden(package, public):
    run("dpkg-deb", "--extract", package, "root")
    assert "libbpf1" in run("dpkg-deb", "--field", package, "Depends").stdout
    os.remove("sigwatch")
    shown = run("unshare", "--mount", "sh", "-c", f"mount -t tmpfs tmpfs {ROOT} && {USE}",
                env={**os.environ, "PATH": f"{public}/root/usr/bin:/usr/bin:/bin"}).stdout
    assert "1 passed, 0 failed" in shown


def help_texts(program):
    plain = run(BUILD / program, "--help").stdout
    commands = re.findall(rf"(?m)^  {program} ([a-z]+)  ", plain.partition("Help Options")[0])
    assert len(commands) >= 4
    return [plain, *(run(BUILD / program, command, "--help").stdout for command in commands)]


@pytest.mark.parametrize("program", ["sigwatch", "collect"])
def test_every_help_has_examples(program):
    for text in help_texts(program):
        assert f" {program} " in text.partition("\nExamples:\n")[2], text


def test_install_is_whole_and_readable_and_uninstall_removes_it(scratch):
    place = [f"DESTDIR={scratch}/stage", "PREFIX=/opt/tools"]
    make("install", *place, umask=0o077)
    prefix = scratch / "stage" / "opt" / "tools"
    assert [path for path in prefix.rglob("*") if not path.stat().st_mode & stat.S_IROTH] == []
    unit = (prefix / "lib/systemd/system/sigwatch.service").read_text()
    assert "ExecStart=/opt/tools/bin/sigwatch --all" in unit
    for program in "sigwatch", "collect":
        page = run("man", "--warnings", "--local-file", prefix / f"share/man/man1/{program}.1")
        assert "/opt/tools/share/doc/sigwatch" in page.stdout and not page.stderr
        options = set(re.findall(r"--[a-z-]+", " ".join(help_texts(program)))) - {"--help"}
        assert options <= set(re.findall(r"--[a-z-]+", page.stdout))
    make("uninstall", *place)
    assert [path for path in prefix.rglob("*") if path.is_symlink() or path.is_file()] == []


@pytest.mark.parametrize("words, wanted", [
    ("sigwatch ex", "explain"), ("sigwatch log --sig", "--signal"),
    ("collect --with-", "--with-sigwatch"), ("collect report --format h", "html"),
    ("collect diff -f ''", "text json"), ("collect report --view t", "top-down threads"),
    ("sigwatch --depth = f", "full"), ("sigwatch --depth =", "light full")])
def test_completion(words, wanted):
    script = (f". '{ROOT}/packaging/completion.bash'; COMP_WORDS=({words}); "
              f"COMP_CWORD={len(words.split()) - 1}; _sigwatch; echo ${{COMPREPLY[*]}}")
    environment = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}
    assert run("bash", "-c", script, env=environment).stdout.strip() == wanted


def test_plain_make_names_a_missing_package_and_installs_nothing():
    pathlib.Path("bin").mkdir()
    for tool in "apt-get", "sudo":
        pathlib.Path("bin", tool).symlink_to(shutil.which("false"))
    done = run("make", "-C", ROOT, "BUILD_PACKAGES=gcc libnothing-dev", status=2,
               env={"PATH": f"{os.getcwd()}/bin:/usr/bin:/bin"})
    assert "apt-get install libnothing-dev\n" in done.stderr
