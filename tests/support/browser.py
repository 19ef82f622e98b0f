"""Headless Chromium, for the tests of the HTML report."""

from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from .commands import csprof

ARGUMENTS = [
    "--headless=new",
    "--no-sandbox",  # Its sandbox does not start as root, or in most containers.
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
]


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        for argument in ARGUMENTS:
            options.add_argument(argument)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)

    def emulate(self, width=1300, theme="light"):
        size = {"width": width, "height": 1000, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        scheme = {"name": "prefers-color-scheme", "value": theme}
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})

    def report(self, *arguments):
        """Runs `csprof report`, opens its page and returns its messages."""
        result = csprof("report", *arguments, "-o", "report.html")
        self.driver.get(Path("report.html").resolve().as_uri())
        return result.stderr

    def script(self, body, *arguments):
        return self.driver.execute_script(body, *arguments)

    def find(self, selector, text=None):
        """The first element that matches, and has this text if one is given."""
        found = self.script(
            """return [...document.querySelectorAll(arguments[0])]
                 .find((made) => arguments[1] === null || made.textContent === arguments[1])""",
            selector,
            text,
        )
        assert found, f"no {selector} with the text {text}"
        return found

    def texts(self, selector):
        return self.script(
            "return [...document.querySelectorAll(arguments[0])].map((made) => made.textContent)",
            selector,
        )

    def table(self, selector):
        """The rows of the table in `selector`, each a dict by heading."""
        headings, *rows = self.script(
            """return [...document.querySelectorAll(`${arguments[0]} tr`)]
                 .map((row) => [...row.cells].map((cell) => cell.textContent))""",
            selector,
        )
        return [dict(zip(headings, row, strict=True)) for row in rows]

    def frames(self):
        """The flame graph as (depth, name, left, width), with the last two from 0 to 1."""
        frames = self.script(
            """const whole = document.querySelector(".frame").getBoundingClientRect();
               return [...document.querySelectorAll(".frame")].map((frame) => {
                 const { left, top, width, height } = frame.getBoundingClientRect();
                 return [(top - whole.top) / height, frame.ariaLabel,
                         (left - whole.left) / whole.width, width / whole.width];
               })"""
        )
        return [(depth, name, round(x, 2), round(width, 2)) for depth, name, x, width in frames]

    def frame(self, name):
        return self.driver.find_element(By.CSS_SELECTOR, f".frame[aria-label='{name}']")

    def legend_of(self, name):
        """What the legend says of the colour of a frame."""
        return self.script(
            """const colour = (made) => getComputedStyle(made).backgroundColor;
               return [...document.querySelectorAll("#legend li")]
                 .find((item) => colour(item.firstChild) === colour(arguments[0]))?.textContent""",
            self.frame(name),
        )

    def press(self, *keys):
        ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def focused(self):
        return self.script("const at = document.activeElement; return at.ariaLabel ?? at.innerText")

    def wait_for_function(self, name):
        """Waits until that function is open, or with None, until none is."""
        wanted = [] if name is None else [name]
        WebDriverWait(self.driver, 60, 0.02).until(lambda _: self.texts("[open] h2") == wanted)

    def open_function(self, name):
        self.find("#functions a", name).click()
        self.wait_for_function(name)

    def console(self):
        return [entry["message"] for entry in self.driver.get_log("browser")]
