"""Headless Chromium and Firefox behind the few WebDriver commands that the tests need."""

import base64
import json
import socket
import subprocess
import time

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.remote.command import Command

HEIGHT = 1000


class Chromium:
    ARGUMENTS = (
        "--headless=new",
        "--no-sandbox",  # Its sandbox does not start as root, or in most containers.
        "--disable-gpu",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--remote-debugging-pipe",
    )
    prefers_dark = False

    def __init__(self, folder):
        options = webdriver.ChromeOptions()
        for argument in (*self.ARGUMENTS, f"--user-data-dir={folder}"):
            options.add_argument(argument)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)

    def navigate(self, address):
        self.driver.get(address)

    def script(self, body, arguments):
        return self.driver.execute_script(body, *arguments)

    def act(self, actions):
        self.driver.execute(Command.W3C_ACTIONS, {"actions": actions})

    def back(self):
        self.driver.back()

    def reload(self):
        self.driver.refresh()

    def resize(self, width):
        size = {"width": width, "height": HEIGHT, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def screenshot(self):
        return self.driver.get_screenshot_as_png()

    def console(self):
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def quit(self):
        self.driver.quit()


class Firefox:
    """Debian has no geckodriver, so this speaks Firefox's own protocol, Marionette: each message is
    its length, a colon, and JSON."""

    PREFERENCES = (
        ("marionette.port", 0),  # Any that is free; Firefox writes it into the profile.
        ("network.dns.disabled", True),
        ("layout.css.prefers-color-scheme.content-override", 0),
        ("dom.ipc.processPrelaunch.enabled", False),
        ("browser.newtabpage.enabled", False),
    )
    prefers_dark = True

    def __init__(self, folder):
        lines = (f'user_pref("{key}", {json.dumps(value)});\n' for key, value in self.PREFERENCES)
        (folder / "user.js").write_text("".join(lines))
        with open(folder / "log", "w") as log:
            self.process = subprocess.Popen(
                ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", folder],
                env={"PATH": "/usr/bin:/bin", "HOME": str(folder)},
                stdout=log,
                stderr=log,
            )
        try:
            self._connect(folder)
        except BaseException:
            self.process.kill()
            raise

    def _connect(self, folder):
        port, deadline = folder / "MarionetteActivePort", time.monotonic() + 120
        while not (port.exists() and port.read_text()):
            is_starting = self.process.poll() is None and time.monotonic() < deadline
            assert is_starting, (folder / "log").read_text()
            time.sleep(0.05)
        self.socket = socket.create_connection(("127.0.0.1", int(port.read_text())), timeout=120)
        self.replies = self.socket.makefile("rb")
        self._receive()
        self._command("NewSession")

    def _receive(self):
        length = b""
        while (byte := self.replies.read(1)) != b":":
            assert byte, "Firefox has ended"
            length += byte
        return json.loads(self.replies.read(int(length)))

    def _command(self, name, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{name}", parameters]).encode()
        self.socket.sendall(b"%d:%b" % (len(message), message))
        _, _, error, result = self._receive()
        assert not error, error
        return result

    def navigate(self, address):
        self._command("Navigate", url=address)
        self._listen()

    # Marionette does not give the console, so the page keeps its own errors once it has loaded.
    def _listen(self):
        listener = "window.errors = []; window.onerror = (message) => void errors.push(message)"
        self.script(listener, [])

    def script(self, body, arguments):
        return self._command("ExecuteScript", script=body, args=arguments)["value"]

    def act(self, actions):
        self._command("PerformActions", actions=actions)

    def back(self):
        self._command("Back")

    def reload(self):
        self._command("Refresh")
        self._listen()

    def resize(self, width):
        self._command("SetWindowRect", width=width, height=HEIGHT)

    def screenshot(self):
        return base64.b64decode(self._command("TakeScreenshot", full=False)["value"])

    def console(self):
        return self.script("return window.errors?.splice(0) ?? []", [])

    def quit(self):
        self.socket.close()
        self.process.terminate()
        self.process.wait()
