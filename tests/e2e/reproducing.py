"""What the tests of `sigwatch reproduce` share."""
import json
import pathlib
import shutil

from harness import BUILD, SIGWATCH, run


def reproduce(*arguments, status=0, sigwatch=(SIGWATCH,), **options):
    """Returns the results, and on an unexpected status shows those that did not pass."""
    done = run(*sigwatch, "reproduce", "--json", *arguments, status=None, **options)
    assert done.stdout, done.stderr
    results = json.loads(done.stdout)["results"]
    assert done.returncode == status, "\n".join(
        "{name}: {observed}: {detail}\n{log}".format(**result)
        for result in results if result["status"] != "pass")
    return results


def by_name(results, key="observed"):
    return {result["name"]: result[key] for result in results}


def install(prefix):
    """Lays the programs out as `make install` does, and returns sigwatch's path."""
    (prefix / "bin").mkdir()
    for program in "sigwatch", "collect":
        shutil.copy(BUILD / program, prefix / "bin")
    shutil.copytree(BUILD / "libexec", prefix / "libexec")
    return prefix / "bin" / "sigwatch"


def children(pid):
    return [int(child) for child in
            pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
