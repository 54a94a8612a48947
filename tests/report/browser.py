"""A tab of real Chromium or Firefox, with the same few actions in both, and a server for them on the loopback."""

import contextlib
import functools
import http.server
import itertools
import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.support import wait_until

MARKUP = "<img src=x onerror=alert(1)></details></script>"
JENKINS_POLICY = "sandbox allow-same-origin; default-src 'none'; img-src 'self'; style-src 'self';"

_CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# Under remote control, Firefox turns off its updates and telemetry itself.
_FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "browser.aboutwelcome.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.startup.page": 0,
    "dom.ipc.processPrelaunch.enabled": False,
    "layout.css.prefers-color-scheme.content-override": 0,  # dark; BiDi cannot change it later
}
_WEBDRIVER_KEYS = {"Tab": "\ue004", "Enter": "\ue007", "Shift": "\ue008", "Control": "\ue009"}


class Tab:
    """`errors` has the page's uncaught errors and dialogs, and `requests` every URL that it asked for."""

    def __init__(self):
        self.errors, self.requests = [], []

    def of(self, selector, expression):
        """The expression's value for each element that matches, which it knows as `one`."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((one) => {expression})")

    def texts(self, selector):
        """The text of each matching element that a reader could scroll to."""
        texts = self.of(selector, "one.checkVisibility() ? one.innerText ?? one.textContent : null")
        return [text for text in texts if text is not None]

    def click(self, selector):
        """Scrolls to the first match, and clicks on it with the mouse."""
        element = f"document.querySelector({json.dumps(selector)})"
        point = f"""((one) => {{
            one.scrollIntoView({{ block: "center" }});
            const box = one.getClientRects()[0];
            const [x, y] = [Math.floor(box.x + Math.min(box.width / 2, 30)), Math.floor(box.y + box.height / 2)];
            return one.contains(document.elementFromPoint(x, y)) && [x, y];
        }})({element})"""
        seen = [None]

        def stands_still():
            seen.append(self.evaluate(point))
            return seen[-1] and seen[-1] == seen[-2]

        wait_until(stands_still)
        self.click_at(*seen[-1])

    def type(self, text):
        for key in text:
            self.press(key)

    def wait_for(self, condition):
        wait_until(lambda: self.evaluate(f"Boolean({condition})"))


class ChromiumTab(Tab):
    schemes = ("dark", "light")

    def __init__(self, page):
        super().__init__()
        self.page = page
        page.set_default_timeout(120_000)  # a busy machine may need more than the usual 30 s
        self.evaluate, self.press, self.click_at = page.evaluate, page.keyboard.press, page.mouse.click
        self.go_to, self.go_back = page.goto, page.go_back
        page.on("pageerror", lambda error: self.errors.append(error))
        page.on("dialog", lambda dialog: self.errors.append(dialog))
        page.on("request", lambda request: self.requests.append(request.url))

    def follow(self, selector):
        """Clicks on a link to another file, and waits for that file."""
        with self.page.expect_event("load"):
            self.click(selector)

    def resize(self, width, height=800):
        self.page.set_viewport_size({"width": width, "height": height})


class FirefoxTab(Tab):
    """Speaks WebDriver BiDi, since Playwright needs its own build of Firefox or a newer one than Debian's."""

    schemes = ("dark",)

    def __init__(self, socket):
        super().__init__()
        self._socket, self._ids, self._loaded = socket, itertools.count(1), []
        self._call("session.new", capabilities={})
        events = ["log.entryAdded", "network.beforeRequestSent", "browsingContext.load"]
        self._call("session.subscribe", events=[*events, "browsingContext.userPromptOpened"])
        self._context = self._call("browsingContext.create", type="tab")["context"]

    def _call(self, method, **params):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := self._receive()).get("id") != number:
            pass
        assert message["type"] == "success", message
        return message["result"]

    def _receive(self):
        message = json.loads(self._socket.recv(timeout=120))
        event, params = message.get("method"), message.get("params")
        if event == "network.beforeRequestSent":
            self.requests.append(params["request"]["url"])
        elif event == "browsingContext.load":
            self._loaded.append(params["url"])
        elif event and "Content-Security-Policy" not in params.get("text", ""):
            self.errors.append(params)
        return message

    def _act(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self._call("input.performActions", context=self._context, actions=[source])

    def evaluate(self, expression):
        script = f"JSON.stringify(({expression}) ?? null)"
        answer = self._call("script.evaluate", expression=script, target={"context": self._context}, awaitPromise=False)
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def go_to(self, url):
        self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def go_back(self):
        self._call("browsingContext.traverseHistory", context=self._context, delta=-1)

    def follow(self, selector):
        self._loaded.clear()
        self.click(selector)
        while not self._loaded:
            self._receive()

    def press(self, keys):
        values = [_WEBDRIVER_KEYS.get(key, key) for key in keys.split("+")]
        down = [{"type": "keyDown", "value": value} for value in values]
        self._act("key", down + [{"type": "keyUp", "value": value} for value in reversed(values)])

    def click_at(self, x, y):
        click = [{"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]
        self._act("pointer", [{"type": "pointerMove", "x": x, "y": y}, *click])

    def resize(self, width, height=800):
        self._call("browsingContext.setViewport", context=self._context, viewport={"width": width, "height": height})


@contextlib.contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield ChromiumTab(playwright.chromium.launch(executable_path=program, args=_CHROMIUM_FLAGS).new_page())


@contextlib.contextmanager
def firefox():
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs firefox-esr")
    from websockets.sync.client import connect  # the benchmarks use this file without it

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        lines = (
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in _FIREFOX_PREFERENCES.items()
        )
        Path(profile, "user.js").write_text("".join(lines))
        command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, env=os.environ | {"HOME": profile}, process_group=0, **quiet) as process:
            try:
                address = Path(profile, "WebDriverBiDiServer.json")
                wait_until(lambda: address.exists() and address.read_text().rstrip().endswith("}"), seconds=120)
                url = f"ws://127.0.0.1:{json.loads(address.read_text())['ws_port']}/session"
                with connect(url, proxy=None, max_size=None, ping_interval=None, open_timeout=120) as socket:
                    yield FirefoxTab(socket)
            finally:
                os.killpg(process.pid, signal.SIGKILL)


class _Handler(http.server.SimpleHTTPRequestHandler):
    """Serves files as a CI server does: it lists no folder, and under `/jenkins/` it sends Jenkins' policy."""

    def translate_path(self, path):
        return super().translate_path(path.removeprefix("/jenkins"))

    def list_directory(self, _):
        self.send_error(403)

    def guess_type(self, path):
        return "text/html" if path.endswith(".html") else "text/plain"

    def end_headers(self):
        self.send_header("Cache-Control", "no-store")  # so Back loads the page again, as it does from a file
        if self.path.startswith("/jenkins/"):
            self.send_header("Content-Security-Policy", JENKINS_POLICY)
        super().end_headers()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(folder):
    """Yields the URL of the folder."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
