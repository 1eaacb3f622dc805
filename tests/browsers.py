"""Real browsers, driven through user input, on local files only."""

import os
import shutil
import time

import pytest
from selenium import webdriver

_DISABLED_FEATURES = ["gpu", "quic", "background-networking", "component-update", "sync"]
_TIMEOUT_SECONDS = 30
# Inserted at the top of a page, since a driver cannot listen before the page's own scripts run.
_ERROR_LISTENER = """<script>
window.errors = [];
addEventListener("error", (event) => errors.push(event.message));
addEventListener("unhandledrejection", (event) => errors.push(String(event.reason)));
addEventListener("securitypolicyviolation", (event) => errors.push(event.blockedURI));
</script>"""
_WARM_FRACTION_SCRIPT = """
const { width, height } = arguments[0];
const pixels = arguments[0].getContext("2d").getImageData(0, 0, width, height).data;
return pixels.filter((red, index) => index % 4 === 0 && red > pixels[index + 2] + 40).length / (width * height);"""


def _find_executable(*names):
    report_missing = pytest.fail if os.environ.get("CI") else pytest.skip
    return next(filter(None, map(shutil.which, names)), None) or report_missing(f"{names[0]} is not installed")


def launch_browser(name):
    """Start a headless browser. Both executables are given, so that Selenium downloads neither."""
    if name == "chromium":
        options = webdriver.ChromeOptions()
        service = webdriver.ChromeService(_find_executable("chromedriver"))
        options.binary_location = _find_executable("chromium", "chromium-browser", "google-chrome")
        flags = ["--headless", "--no-first-run", *(f"--disable-{feature}" for feature in _DISABLED_FEATURES)]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            flags.append("--no-sandbox")
    else:
        options = webdriver.FirefoxOptions()
        service = webdriver.FirefoxService(_find_executable("geckodriver"))
        options.binary_location = _find_executable("firefox-esr", "firefox")
        flags = ["--headless", "--offline"]
    for flag in flags:
        options.add_argument(flag)
    driver = (webdriver.Chrome if name == "chromium" else webdriver.Firefox)(options, service)
    driver.set_window_size(1100, 1500)
    return driver


def inject_error_listener(path):
    path.write_text(path.read_text("utf-8").replace("<title>", f"{_ERROR_LISTENER}<title>", 1), "utf-8")
    return path


def wait_until(condition):
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"the condition was not met within {_TIMEOUT_SECONDS} s"
        time.sleep(0.02)
    return value


class ReportPage:
    def __init__(self, driver):
        self.driver = driver

    def open(self, path, fragment=""):
        self.driver.get("about:blank")
        self.driver.get(path.as_uri() + fragment)
        return self.wait_for_draw()

    def wait_for_draw(self):
        """Wait until the page has drawn, and then for two animation frames."""
        wait_until(
            lambda: self.find_all("#stage .axis") or (not self.find_all("#stage") and self.find_all("[aria-sort]"))
        )
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(() => arguments[0]()))")
        return self

    def find_all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def __getitem__(self, selector):
        return self.driver.find_element("css selector", selector)

    def create_actions(self):
        return webdriver.ActionChains(self.driver, duration=20)

    def press_keys(self, *keys):
        self.create_actions().send_keys(*keys).perform()
        self.wait_for_draw()

    def enter_locus(self, text):
        self["#locus"].send_keys(webdriver.Keys.CONTROL, "a")
        self["#locus"].send_keys(text, webdriver.Keys.ENTER)
        return self.wait_for_draw().locus

    def touch(self, element, *paths):
        """Move a finger along each of `paths`, which are lists of x offsets from the centre of `element`."""
        builder = webdriver.common.actions.action_builder.ActionBuilder(self.driver)
        for number, (first_offset, *offsets) in enumerate(paths):
            finger = builder.add_pointer_input("touch", f"finger {number}")
            finger.create_pointer_move(0, first_offset, 0, origin=element)
            finger.create_pointer_down(button=0)
            for offset in offsets:
                finger.create_pointer_move(50, offset, 0, origin=element)
            finger.create_pointer_up(0)
        builder.perform()
        self.wait_for_draw()

    @property
    def locus(self):
        chrom, _, span = self["#locus"].get_property("value").replace(",", "").rpartition(":")
        return chrom, *map(int, span.split("-"))

    @property
    def errors(self):
        return self.driver.execute_script("return window.errors ?? []")

    def get_warm_fraction(self, layer=0):
        """Return the fraction of a map that is painted yellow or red."""
        return self.driver.execute_script(_WARM_FRACTION_SCRIPT, self.find_all("canvas")[layer])
