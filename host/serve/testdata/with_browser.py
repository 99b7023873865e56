"""Opens the status page in Chromium. Arguments: the HTTP address, and a PNG file to write."""

import os
import shutil
import signal
import sys
import time

from playwright.sync_api import expect, sync_playwright
from served_models import MARKUP

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
PATIENCE_MS = 180_000  # far longer than anything should take, even on a busy machine


def main(address: str, screenshot: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": 1200, "height": 900})
        page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        faults: list[str] = []
        page.on("dialog", lambda dialog: faults.append(f"a script ran: {dialog.message}"))
        page.on("console", lambda message: faults.append(message.text))
        page.goto(f"http://{address}/")
        assert page.title() == "Tenon: ready", page.title()

        for name in (MARKUP, "encoder"):
            card = page.locator("article", has=page.get_by_role("heading", name=name, exact=True))
            card.locator("summary").click()
            picture = card.locator("img")
            picture.scroll_into_view_if_needed()
            expect(picture).to_have_js_property("naturalWidth", 1160)
        assert int(card.locator("dd").first.inner_text()) > 0, "the encoder's requests are counted"
        assert page.locator("img").count() == page.locator("article").count()
        page.screenshot(path=screenshot, full_page=True)

        cpu = page.get_by_role("row").filter(has_text="cpu").get_by_role("cell")
        child = int(cpu.nth(4).inner_text())
        assert child > 1 and cpu.nth(2).inner_text() == "0"
        os.kill(child, signal.SIGKILL)
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while cpu.nth(2).inner_text() != "1":
            assert time.monotonic() < deadline, "the restart never showed"
            page.reload()

        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 375, "it fits a phone"
        assert not faults, faults
        page.locator("summary").first.click()
        page.locator("img").first.click()
        expect(page.locator("svg > text").first).to_contain_text(MARKUP)
        assert not [fault for fault in faults if fault.startswith("a script")], faults
        browser.close()
    print("pass  the status page")


if __name__ == "__main__":
    main(*sys.argv[1:])
