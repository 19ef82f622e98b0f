"""Using a page as its reader would, with the mouse and the keys, in either browser."""

import time
from pathlib import Path

from .commands import csprof

# The first element that matches a selector, and has this text or label if one is given.
FIND = """const [selector, text] = arguments;
  const found = [...document.querySelectorAll(selector)]
    .find((made) => text === null || [made.textContent, made.ariaLabel].includes(text));
  if (!found) throw new Error(`no ${selector} with the text ${text}`);"""


class Browser:
    def __init__(self, driver):
        self.driver = driver
        self.width = None

    def resize(self, width):
        if width != self.width:
            self.driver.resize(width)
        self.width = width

    def open(self, path):
        self.driver.navigate(Path(path).resolve().as_uri())

    def report(self, *arguments):
        """Runs `csprof report`, opens its page and returns its messages."""
        result = csprof("report", *arguments, "-o", "report.html")
        self.open("report.html")
        return result.stderr

    def script(self, body, *arguments):
        return self.driver.script(body, list(arguments))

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

    def in_view(self, selector):
        """The texts of those that are whole on the screen: not cut, covered or scrolled away."""
        return self.script(
            """const isAt = (made, x, y) => made.contains(document.elementFromPoint(x, y));
               const isWhole = (made) => made.getClientRects().length > 0 &&
                 [...made.getClientRects()].every(({ left, right, top, bottom }) =>
                   [left + 1.5, right - 1.5].every((x) => isAt(made, x, (top + bottom) / 2)));
               return [...document.querySelectorAll(arguments[0])].filter(isWhole)
                 .map((made) => made.ariaLabel ?? made.textContent)""",
            selector,
        )

    def point_of(self, selector, text=None):
        """A point of the window near the start of that element, which is scrolled to if need be."""
        return self.script(
            FIND
            + """found.scrollIntoView({ block: "nearest", inline: "nearest" });
              const { left, top, width, height } = found.getClientRects()[0];
              return [left + Math.min(width / 2, 8), top + height / 2].map(Math.floor)""",
            selector,
            text,
        )

    def move(self, *points, then=()):
        moves = [{"type": "pointerMove", "duration": 0, "x": x, "y": y} for x, y in points]
        self.driver.act([{"type": "pointer", "id": "mouse", "actions": [*moves, *then]}])

    def click_at(self, *points):
        """Moves the mouse through the points, and clicks at the last."""
        button = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self.move(*points, then=button)

    def click(self, selector, text=None):
        self.click_at(self.point_of(selector, text))

    def press(self, *keys):
        kinds = ("keyDown", "keyUp")
        strokes = [{"type": kind, "value": key} for key in "".join(keys) for kind in kinds]
        self.driver.act([{"type": "key", "id": "keys", "actions": strokes}])

    def search(self, words):
        """Types only the last letter, as each key takes long."""
        paste = (
            "const box = document.querySelector('#search'); box.focus(); box.value = arguments[0]"
        )
        self.script(paste, words[:-1])
        self.press(words[-1])

    def frames(self):
        """The flame graph as (row, name, left, width), with the last two from 0 to 1."""
        frames = self.script(
            """const whole = document.querySelector(".frame").getBoundingClientRect();
               return [...document.querySelectorAll(".frame")].map((frame) => {
                 const { left, top, width, height } = frame.getBoundingClientRect();
                 return [(top - whole.top) / height, frame.ariaLabel,
                         (left - whole.left) / whole.width, width / whole.width];
               })"""
        )
        return [(round(row), name, round(x, 2), round(width, 2)) for row, name, x, width in frames]

    def zoomed(self):
        return self.frames()[0][1]

    def legend_of(self, name):
        """What the legend says of the colour of a frame."""
        return self.script(
            FIND
            + """const colour = (made) => getComputedStyle(made).backgroundColor;
              return [...document.querySelectorAll("#legend li")]
                .find((item) => colour(item.firstChild) === colour(found))?.textContent""",
            ".frame",
            name,
        )

    def focused(self):
        return self.script("const at = document.activeElement; return at.ariaLabel ?? at.innerText")

    def wait_until(self, holds):
        deadline = time.monotonic() + 30
        while not holds():
            assert time.monotonic() < deadline, "the page did not change as expected"
            time.sleep(0.01)

    def wait_for_function(self, name):
        """Waits until that function is open, or with None, until the address too says none is."""
        wanted = [] if name is None else [name]
        self.wait_until(lambda: self.texts("dialog[open] h2") == wanted)
        if name is None:
            self.wait_until(lambda: "function=" not in self.script("return location.hash"))

    def open_function(self, name):
        self.click("#functions a", name)
        self.wait_for_function(name)
