"""Runs shell scripts as root in a QEMU guest, for tests that change host-wide state."""
import os
import pathlib

from harness import BUILD, COLLECT, SIGWATCH, run

KERNELS = ["6.1", "6.12"]


def kernel_image(series):
    return BUILD / "kernels" / series / "vmlinuz"


def kernel_package(series):
    return BUILD / "kernels" / series / "package.deb"


def run_in_guest(script, kernel="6.12", programs=(), files=(), append="", status=0, timeout=100):
    """Runs `script` with /bin/sh in the guest's /job, and returns what harness.run would.

    Files that the script leaves under /job appear in the current folder. The guest has sigwatch,
    collect, busybox's applets, /proc, /sys, /dev, /tmp, cgroup2 at /sys/fs/cgroup, and `lo`.

    programs: host programs or libraries, by name or path. Each is copied with the libraries it
        needs to the same path, and is in PATH under its base name, ahead of busybox.
    files: host files or folders, copied to the same paths; or a dict from guest path (absolute,
        or relative to /job) to host path.
    append: more for the kernel's command line.
    status: the script's expected status, or None. A panic or a hang gives 125, with the console's
        last lines in stderr.
    """
    paths = [pathlib.Path(program) for program in (SIGWATCH, COLLECT, *programs)]
    folders = [str(path.absolute().parent) for path in paths if len(path.parts) > 1]
    pairs = files.items() if isinstance(files, dict) else [("", path) for path in files]
    options = [f"--program={path.absolute() if len(path.parts) > 1 else path}" for path in paths]
    for place, path in pairs:
        options += ["--file", path, "--to", place]
    search = ":".join(dict.fromkeys(folders))
    return run(BUILD / "tests" / "guest-run", "--kernel", kernel_image(kernel), "--append", append,
               "--timeout", timeout, "--program=/bin/sh", *options,
               "--", "/bin/sh", "-c", f"PATH='{search}':$PATH; {script}", status=status,
               env={**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"})
