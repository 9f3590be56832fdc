"""Regenerates the README's verdict and its picture of the page, from a run of the demo."""
import re
import sys
import tempfile

import browser
from harness import BUILD, COLLECT, ROOT, SIGWATCH, run

WIDTH, HEIGHT_MAX, SCALE = 1180, 1000, 1.5


def with_verdict(readme, verdict):
    updated, count = re.subn(r"(?ms)^(<!-- verdict -->\n).*?^(<!-- /verdict -->)",
                             lambda marks: f"{marks[1]}```\n{verdict}```\n{marks[2]}", readme)
    if count != 1:
        sys.exit("README.md needs one pair of the lines <!-- verdict --> and <!-- /verdict -->")
    return updated


def picture(recording):
    """The page down to the end of its flame graph."""
    with tempfile.TemporaryDirectory() as folder, browser.chromium(WIDTH, HEIGHT_MAX) as driver:
        run(COLLECT, "report", recording, "-o", f"{folder}/page.html")
        browser.load(driver, f"{folder}/page.html")
        bottom = driver.execute_script(
            "return document.getElementById('flame-help').getBoundingClientRect().bottom")
        driver.execute_cdp_cmd("Emulation.setScrollbarsHidden", {"hidden": True})
        browser.resize(driver, WIDTH, min(int(bottom) + 14, HEIGHT_MAX), SCALE)
        browser.load(driver, f"{folder}/page.html")
        return driver.get_screenshot_as_png()


def record(folder):
    """In namespaces of its own, so that nothing of this machine shows."""
    run("unshare", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "sh", "-c",
        'hostname demo && mount -t tmpfs tmpfs /srv && cp "$1"/* "$2" /srv && cd /srv && '
        '{ ./collect --with-sigwatch -- ./launcher ./orders; mv sigwatch.swr "$3"; }',
        "sh", BUILD / "demo", COLLECT, folder)
    return f"{folder}/sigwatch.swr"


def main(recording):
    readme, image = ROOT / "README.md", ROOT / "docs" / "images" / "report.png"
    readme.write_text(with_verdict(readme.read_text(), run(SIGWATCH, "explain", recording).stdout))
    image.parent.mkdir(exist_ok=True)
    image.write_bytes(picture(recording))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(record(scratch))
