"""The HTML page, in headless Chromium."""
import os

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

import browser
import scripts
from harness import COLLECT, SIGWATCH, profile, run


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, recording, *options, theme="light"):
        run(COLLECT, "report", recording, "-o", "page.html", *options)
        browser.load(self.driver, "page.html", theme)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".map(element => element.innerText.replace(/\\s+/g, ' ').trim())", selector)

    def box(self, name):
        return self.driver.find_element(By.XPATH, f"//*[@id='flame']/button[.='{name}']")

    def share(self, name):
        """How much of the flame graph's width a box takes."""
        return round(self.box(name).rect["width"] / self.find("#flame").rect["width"], 2)

    def press(self, *keys):
        self.driver.switch_to.active_element.send_keys(*keys)

    def focused(self):
        return self.driver.switch_to.active_element.text

    def ink(self, colour):
        """The lanes in which the timeline has pixels of a theme colour."""
        return set(self.driver.execute_script("""
            const canvas = document.getElementById("canvas");
            const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
            copy.drawImage(canvas, 0, 0);
            const pixels = copy.getImageData(0, 0, canvas.width, canvas.height);
            const wanted = getComputedStyle(canvas).getPropertyValue(arguments[0]).slice(1) + "ff";
            const view = new DataView(pixels.data.buffer), value = parseInt(wanted, 16);
            const names = [...document.querySelectorAll("#lane-names .name")];
            const found = new Set();
            for (let at = 0; at < view.byteLength; at += 4)
                if (view.getUint32(at) === value)
                    found.add(names[Math.floor(at / view.byteLength * names.length)].textContent);
            return [...found];""", f"--{colour}"))


@pytest.fixture(scope="module")
def driver():
    with browser.chromium() as started:
        yield started


@pytest.fixture
def page(driver):
    """Whatever a test does, the page must stay silent and offline."""
    yield Page(driver)
    assert browser.complaints(driver) == []
    assert [url for url in browser.requests(driver) if url != "data:,"] == [driver.current_url]


@pytest.fixture
def shop(page):
    page.open(scripts.shop("a.swr"))
    return page


def test_verdict_timeline_and_totals(shop):
    assert shop.find("h1").text.startswith("orders (pid 100) was killed by SIGKILL")
    assert shop.find("h1").rect["y"] < shop.find("#timeline").rect["y"]
    assert shop.texts("#lane-names button") == [
        "orders pid 100", "packer tid 101", "kill pid 300", "logger pid 200"]
    assert shop.ink("cpu") == {"orders", "packer", "logger"}
    assert shop.ink("fatal") == {"orders", "packer", "kill"}
    assert (shop.ink("handler"), shop.ink("exec")) == ({"orders"}, {"logger"})
    assert "10 samples (1.0%) lost. 20 stacks (2.0%) truncated" in shop.find("#notes").text
    assert not shop.texts(".thinned")
    assert shop.find("#flame-status").text == "1,000 samples"
    assert sorted(shop.texts("#function-rows button")) == sorted(
        row["name"] for row in profile("a.swr")["functions"])
    assert "20.0%200 ms 20.0%200 ms walk orders" in shop.texts("#function-rows tr")


def test_zoom_search_and_inversion(shop):
    assert (shop.share("main"), shop.share("serve")) == (0.75, 0.25)
    shop.box("serve").click()
    assert (shop.share("serve"), shop.share("walk")) == (1, 0.8)
    assert "load" not in shop.texts(".box")
    shop.find("#unzoom").click()
    assert shop.share("serve") == 0.25

    shop.find("#search").send_keys("WALK")
    assert shop.texts(".box.match") == ["walk"] * 3
    assert shop.find("#flame-status").text.endswith("20.0% match")
    assert shop.texts("#function-rows button") == ["walk"]

    shop.find("#invert").click()
    assert (shop.share("memcpy"), shop.share("parse")) == (0.45, 0.4)
    assert shop.box("memcpy").rect["y"] < shop.box("parse").rect["y"]


def test_selecting_a_range_or_a_lane_redraws_the_rest(shop):
    ticks = {tick.text: tick for tick in shop.driver.find_elements(By.CSS_SELECTOR, ".tick")}
    start, stop = (ticks[name].rect["x"] for name in ("0.8 s", "1.2 s"))
    ActionChains(shop.driver).move_to_element_with_offset(ticks["0.8 s"], 30, 60) \
        .click_and_hold().move_by_offset(int(stop - start) * 3 // 4, 0).release().perform()
    assert shop.find("#flame-status").text.startswith("100 samples from 0.8")
    assert shop.texts(".box") == ["all samples", "main", "shutdown", "spin"]
    assert shop.texts("#function-rows button")[0] == "spin"
    assert shop.texts("#event-rows td:nth-child(4)") == ["signal", "exit"]

    shop.find("#range-zoom").click()
    assert shop.ink("cpu") == {"orders"}
    shop.find("#range-reset").click()
    shop.find("#lane-names .thread").click()
    assert shop.texts(".box") == ["all samples", "worker", "compress"]


def test_each_step_of_the_verdict_jumps_to_its_event(shop):
    chain = profile("a.swr")["verdict"]["deaths"][0]["chain"]
    steps = shop.driver.find_elements(By.CSS_SELECTOR, ".lead .steps button")
    assert len(steps) == len(chain) > 0
    shop.find("#event-search").send_keys("hides every event")
    for step, cited in zip(steps, chain):
        step.click()
        row = shop.driver.switch_to.active_element
        assert row.get_attribute("id") == f"event-{cited['event']}"
        assert row.get_attribute("aria-current") == "true"
        assert shop.driver.execute_script(
            "const { top, bottom } = arguments[0].getBoundingClientRect();"
            "return top >= 0 && bottom <= innerHeight", row)


def test_keyboard_alone(shop):
    for _ in range(30):
        ActionChains(shop.driver).send_keys(Keys.TAB).perform()
        if shop.driver.switch_to.active_element == shop.find("#plot"):
            break
    shop.press(Keys.RIGHT, Keys.RIGHT, Keys.SHIFT, Keys.RIGHT)
    assert shop.find("#flame-status").text == "150 samples from 0.060 s to 0.180 s"
    shop.press(Keys.ESCAPE, "/")
    assert shop.driver.switch_to.active_element == shop.find("#search")
    ActionChains(shop.driver).send_keys(Keys.TAB, Keys.TAB, Keys.DOWN, Keys.RIGHT).perform()
    assert shop.focused() == "worker"
    shop.press(Keys.ENTER)
    assert shop.share("compress") == 1
    shop.press(Keys.ESCAPE)
    assert shop.share("compress") == 0.2


def test_theme_follows_the_system_and_the_button(page):
    page.open(scripts.shop("a.swr"), theme="dark")
    assert page.find("body").value_of_css_property("background-color") == "rgba(17, 20, 25, 1)"
    page.find("#theme").click()
    assert page.find("body").value_of_css_property("background-color") == "rgba(246, 247, 249, 1)"
    assert "orders" in page.ink("cpu")


def test_hostile_names_stay_text(page):
    page.open(scripts.hostile("a.swr"), "--with-args")
    for selector in "#function-rows button", ".box", "#lane-names .name":
        assert {scripts.HOSTILE[0], r"two\nlines 99", "bad\ufffd\ufffdbytes"} <= set(
            page.texts(selector))
    assert scripts.HOSTILE[0] in page.find("#facts").text
    assert not page.texts("img") and len(page.texts("script")) == 2


def test_large_recording_is_thinned_openly_and_keeps_its_totals(page):
    page.open(scripts.storm("a.swr", 240000))
    assert os.path.getsize("page.html") < 10e6
    notes = " ".join(page.texts(".thinned"))
    assert "of 240,007 events are shown" in notes
    assert "[rare calls]" in notes and "summed over slices" in notes
    assert page.find("#flame-status").text == "240,000 samples"
    hottest = profile("a.swr")["functions"][0]
    assert page.texts("#function-rows button")[0] == hottest["name"]
    assert page.texts("#function-rows td")[0].startswith(f"{hottest['self'] / 2400:.1f}%")
    assert any("handler" in text for text in page.texts("#event-rows .text"))
    page.find(".lead .steps button").click()
    assert "SIGKILL" in page.focused()


def test_last_paths_before_the_death_survive_thinning(page):
    page.open(scripts.write("a.swr", [
        ("start", 0), scripts.CPU_CLOCK, ("process", 0, 100, "orders", "/a"),
        ("crowd", 0, 60000, 100, 100, "orders", 20000), scripts.samples(61000, 1, "once only"),
        ("exit", 61002 * scripts.MS, 100, 11), ("end", 70000 * scripts.MS)]))
    assert "[rare calls]" in page.find("#notes").text
    page.find("#range-last").click()
    assert page.texts(".box") == ["all samples", "once", "only"]


def test_many_processes_share_a_lane(page):
    lines = [("start", 0), scripts.CPU_CLOCK]
    for pid in range(1000, 1300):
        lines += [("process", pid, pid, "cc", "/bin/cc"), scripts.samples(2, 1, "main", pid, pid)]
    page.open(scripts.write("a.swr", lines + [("end", 9000)]))
    assert page.texts("#lane-names button")[-1] == "140 others"
    assert "share the last lane" in page.texts(".thinned")[0]
    assert page.find("#flame-status").text == "300 samples"


def test_only_deaths_that_are_alike_are_told_once(page):
    lines = [("start", 0), ("outsider", 0, 300, "stopper", "/bin/stopper")]
    lines += [("process", 0, pid, "orders", "/a") for pid in (100, 101, 102)]
    lines.append(("signals", 100, 1, 0, 102, 15, 300))
    for pid in 100, 101, 102:
        lines += [("signals", 10 * pid, 1, 0, pid, 9, 300), ("exit", 10 * pid + 1, pid, 9)]
    page.open(scripts.write("a.swr", lines + [("end", 2000)]))
    shown = page.find("#verdict").get_attribute("textContent")
    for text in run(SIGWATCH, "explain", "a.swr").stdout, shown:
        assert "orders (pid 102) was killed" in text
        assert "The same for 1 more" in text
    assert len(page.texts(".steps")) == 2


def test_explain_makes_the_page_without_samples(page):
    scripts.write("a.swr", [("start", 0), ("process", 0, 100, "orders", "/a", scripts.SECRET),
                            ("outsider", 0, 300, "kill", "/bin/kill", scripts.SECRET),
                            ("signals", 900, 1, 0, 100, 15, 300), ("exit", 990, 100, 15),
                            ("end", 999)])
    html = run(SIGWATCH, "explain", "--html", "a.swr").stdout
    assert scripts.SECRET not in html
    with open("page.html", "w") as stream:
        stream.write(html)
    browser.load(page.driver, "page.html")
    assert "killed by SIGTERM" in page.find("h1").text
    assert not page.find("#profile").is_displayed()
    assert page.ink("fatal") == {"orders", "kill"}
