"""The real app in a real process, and the system's Chromium."""

import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from support.cli import until

PATIENCE_MS = 30_000
CLICK = """path => {
    const link = Object.assign(document.createElement("a"), {href: path});
    document.querySelector(".ps").append(link);
    link.click();
    link.remove();
}"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class App:
    """`policy-studio ui` in `folder`. Use it in `with`."""

    def __init__(self, folder, port=None):
        self.folder = folder
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115

    def start(self):
        command = [sys.executable, "-P", "-m", "policy_studio", "ui", "--port", str(self.port)]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=self._log, stderr=self._log)
        until(self._answers, 120)

    def kill(self):
        if not self.process:
            return
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        self._log.seek(0)
        return self._log.read()

    def _answers(self):
        assert self.process.poll() is None, self.log
        try:
            return httpx.get(f"{self.url}/_stcore/health", trust_env=False).is_success
        except httpx.TransportError:
            return False

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


@contextmanager
def chromium():
    # The shell has no toolbar to draw for each visitor, which makes it much the faster.
    if not (path := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-background-networking", "--font-render-hinting=none"]
        yield playwright.chromium.launch(executable_path=path, args=flags)


class Visitor:
    """One person's browser, driven by what they read on the page."""

    def __init__(self, browser, url, width=1280, height=800, **options):
        self.url = url
        size = {"width": width, "height": height}
        self.page = browser.new_context(viewport=size, reduced_motion="reduce", **options).new_page()
        self.page.set_default_timeout(PATIENCE_MS)
        self.requested = []
        self.page.on("request", lambda request: self.requested.append(request.url))

    def open(self, path="/"):
        self.page.goto(self.url + path)
        self.page.locator(".ps").first.wait_for()
        self.settle()

    def go(self, path):
        """As by a link on the page."""
        self.page.evaluate(CLICK, path)

    def reload(self):
        self.open(self.page.url.removeprefix(self.url))

    def param(self, name):
        return parse_qs(urlsplit(self.page.url).query).get(name, [None])[0]

    def settle(self):
        """Until the script has finished, so that the next action is not drawn over."""
        self.page.locator('.stApp[data-test-script-state="notRunning"]').wait_for()

    def sees(self, text):
        self.page.get_by_text(text).filter(visible=True).first.wait_for()
        self.settle()

    def misses(self, text):
        expect(self.page.get_by_text(text)).to_have_count(0)
        self.settle()

    def text(self):
        return self.page.locator(".stMain").inner_text()

    def button(self, name):
        return self._front().get_by_role("button", name=name).first

    def press(self, name):
        self.button(name).click()

    def follow(self, name):
        self.page.get_by_role("link", name=name).first.click()

    def field(self, label):
        return self._front().get_by_label(label, exact=True).first

    def type(self, label, text):
        self.field(label).fill(text)
        self.field(label).blur()

    def choose(self, label, option):
        """A scroll closes an open list, and its event comes a frame late, so that frame passes first."""
        box = self._front().get_by_role("combobox", name=label)
        box.hover()
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        box.click()
        self.page.get_by_role("option", name=option).first.click()

    def upload(self, label, name, data):
        uploader = self._front().get_by_test_id("stFileUploader").filter(has_text=label)
        file = {"name": name, "mimeType": "text/plain", "buffer": data}
        uploader.wait_for()
        self.settle()
        with self.page.expect_response(lambda response: response.request.method == "PUT"):
            uploader.locator("input").set_input_files(file)

    def remove_upload(self, name):
        self.press(f"Remove {name}")
        self.misses(name)

    def download(self, *buttons):
        """The text of the file that pressing them in turn gives."""
        with self.page.expect_download() as download:
            for button in buttons:
                self.press(button)
        self.page.keyboard.press("Escape")
        return download.value.path().read_text(encoding="utf-8")

    def decision(self):
        return self.page.locator(".split:has-text('Release decision') .status").text_content()[1:]

    def start_labelling(self, name):
        self.field("Your name").fill(name)
        self.page.keyboard.press("Enter")
        self.button("Not realistic").wait_for()
        self.settle()

    def overrule(self, reason, name=None, answer="Met"):
        self.dialog("Overrule a verdict")
        self._front().get_by_text(answer, exact=True).click()
        self.type("Reason", reason)
        if name:
            self.type("Your name", name)
        self.press("Save")

    def dialog(self, button):
        self.page.get_by_role("dialog").wait_for(state="detached")  # An earlier one may still be closing.
        self.press(button)
        self.page.get_by_role("dialog").get_by_test_id("stElementContainer").first.wait_for()
        self.settle()

    def _front(self):
        dialog = self.page.get_by_role("dialog")
        return dialog if dialog.count() else self.page
