"""Tries each model of .ci/clients.sh in Chromium, by keyboard and at a phone's width.

Arguments: the server's URL, and a folder for screenshots.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import Locator, Page, expect, sync_playwright

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
PATIENCE_MS = 180_000  # far longer than anything should take, even on a busy machine
PHONE = 375
TOKEN = os.environ["TOKEN"]
MARKUP = "<img src=x onerror=alert(1)> it's `$(exit 1)` \\"
DROP = """async () => {
  const canvas = new OffscreenCanvas(64, 64);
  canvas.getContext("2d").fillRect(8, 8, 30, 30);
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([await canvas.convertToBlob()], "square.png"));
  document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""


class Visitor:
    def __init__(self, page: Page, url: str, screenshots: Path) -> None:
        self.page, self.url, self.screenshots = page, url, screenshots

    def open(self, model: str) -> None:
        self.model = model
        self.page.goto(self.url)
        self.page.get_by_role("link", name=f"Try {model}", exact=True).press("Enter")
        expect(self.page.locator("#curl")).to_contain_text("curl")
        self.page.get_by_label("Token").fill(TOKEN)

    def send(self) -> Locator:
        """Tabs from the first field to the button."""
        self.page.get_by_label("Token").focus()
        for _ in range(3):
            if self.page.evaluate("document.activeElement.textContent") != "Send":
                self.page.keyboard.press("Tab")
        self.page.keyboard.press("Enter")
        return self.answer()

    def answer(self) -> Locator:
        expect(self.page.locator("#state:has-text('Done'), #error:not(:empty)")).to_be_visible()
        assert not (error := self.page.locator("#error").inner_text()), error
        assert self.page.evaluate("document.documentElement.scrollWidth") == PHONE
        assert self.page.locator("img").count() == 0
        self.page.screenshot(path=self.screenshots / f"{self.model}.png", full_page=True)
        return self.page.locator("#answer")

    def run_snippets(self) -> list[bytes]:
        Path("snippet.go").write_text(self.page.locator("#go").inner_text())
        commands = [self.page.locator("#curl").inner_text() + " -sS", "go run snippet.go"]
        return [subprocess.check_output(command, shell=True) for command in commands]


def try_text(visitor: Visitor) -> None:
    page = visitor.page
    visitor.open("all-MiniLM-L6-v2")
    assert "kitten" in visitor.send().locator("li").first.inner_text()

    visitor.open("ms-marco-MiniLM-L6-v2")
    page.get_by_label("Texts to rank").fill(f"{MARKUP}\nBerlin has 3.7 million inhabitants.")
    best, worst = visitor.send().locator("li").all_inner_texts()
    assert "inhabitants" in best and MARKUP in worst, (best, worst)
    for reply in visitor.run_snippets():
        assert best.startswith(f"{json.loads(reply)['results'][0]['relevance_score']:.3f}"), reply

    visitor.open("names")
    page.get_by_role("textbox", name="Text").fill(f"🙂 {MARKUP} Marie Curie moved to Paris.")
    answer = visitor.send()
    assert answer.locator("mark").all_inner_texts()[-2:] == ["Marie CuriePER", "ParisLOC"]
    assert "<img src=x" in answer.inner_text()

    visitor.open("sentiment")
    assert "POSITIVE" in visitor.send().locator("li").first.inner_text()
    page.get_by_role("textbox", name="Text").fill("word " * 600)
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("too long")

    visitor.open("digits")
    assert '"datatype":"FP32"' in visitor.send().inner_text()


def try_chat(visitor: Visitor) -> None:
    page = visitor.page
    visitor.open("SmolLM2-135M-Instruct")
    page.get_by_label("Message").fill("What is the capital of France?")
    page.keyboard.press("Enter")
    assert "Paris" in visitor.answer().locator("p").last.inner_text()
    page.get_by_label("Message").fill(f"Write a long story about {MARKUP}")
    expect(page.locator("#curl")).to_contain_text('"role":"assistant"')
    page.keyboard.press("Enter")
    expect(page.locator("#answer p").nth(3)).not_to_be_empty()
    page.get_by_role("button", name="Stop").press("Enter")
    expect(page.get_by_role("status")).to_have_text("Stopped")
    assert MARKUP in page.get_by_role("log").inner_text()


def try_files(visitor: Visitor) -> None:
    visitor.open("resnet-50")
    visitor.page.evaluate(DROP)
    assert visitor.answer().locator("li").count() == 10

    visitor.open("whisper-tiny")
    visitor.page.get_by_label("recording").set_input_files("speech.wav")
    heard = visitor.answer().inner_text()
    assert "Hello" in heard, heard
    assert [json.loads(reply)["text"] for reply in visitor.run_snippets()] == [heard, heard]


def main(url: str, screenshots: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(
            viewport={"width": PHONE, "height": 700},
            http_credentials={"username": "anyone", "password": TOKEN},
        )
        page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        faults: list[object] = []
        page.on("dialog", lambda dialog: faults.append(f"a script ran: {dialog.message}"))
        page.on("pageerror", lambda error: faults.append(error))
        said: list[str] = []
        fetched: list[str] = []
        page.on("console", lambda message: said.append(message.text))
        page.on("request", lambda request: fetched.append(request.url))
        for job in try_text, try_chat, try_files:
            job(Visitor(page, url, Path(screenshots)))
        faults += [text for text in said if "status of 400" not in text]
        faults += [other for other in fetched if not other.startswith(url)]
        assert not faults, faults
        browser.close()
    print("pass  the page to try each model")


if __name__ == "__main__":
    main(*sys.argv[1:])
