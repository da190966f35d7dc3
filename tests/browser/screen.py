"""The page, as a person uses it."""

import re
from pathlib import Path

from playwright.sync_api import expect

AXE = Path(__file__).parent / "vendor" / "axe.js"
_FINDINGS = """async () => (await axe.run({ resultTypes: ["violations"], preload: false })).violations
  .filter(({ impact }) => ["serious", "critical"].includes(impact))
  .flatMap(({ id, nodes }) => nodes.map((at) => `${id}: ${at.html} ${at.failureSummary}`))"""


class Screen:
    def __init__(self, page, url):
        self.page, self.url = page, url
        self.work = page.get_by_role("main")
        self.chat = page.get_by_role("complementary", name="Chat")
        self.log = page.get_by_role("log")
        self.box = page.get_by_label("Message")
        self.cards = self.log.get_by_role("article")
        self.faults = []
        page.on("console", lambda said: said.type == "error" and self.faults.append(said.text))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("request", lambda sent: sent.url.startswith(url) or self.faults.append(sent.url))

    def forgive(self, pattern):
        """Chromium logs each refused or failed request as an error, even an expected one."""
        self.faults[:] = [fault for fault in self.faults if not re.search(pattern, fault)]

    def check_accessibility(self):
        """Fails on what axe-core rates serious or critical, in the page as it is now."""
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text())
        findings = self.page.evaluate(_FINDINGS)
        assert not findings, "\n".join([self.page.url, *findings])

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def visit(self, path):
        self.page.goto(self.url + path)
        expect(self.chat).to_contain_class("opened")

    def say(self, text):
        self.box.fill(text)
        self.box.press("Enter")
        expect(self.box).to_have_value("")

    def attach(self, name, text):
        file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
        self.page.locator("input[type=file]").set_input_files(file)

    def drop(self, name, text, onto):
        transfer = self.page.evaluate_handle(
            """([name, text]) => {
                const transfer = new DataTransfer();
                transfer.items.add(new File([text], name));
                return transfer;
            }""",
            [name, text],
        )
        onto.dispatch_event("drop", {"dataTransfer": transfer})

    def card(self, summary):
        """The card that waits."""
        return self.log.get_by_role("article", name=summary)

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def follow(self, name):
        self.page.get_by_role("link", name=name, exact=True).first.click()

    def confirm(self, summary):
        self.card(summary).get_by_role("button", name="Confirm").click()
        expect(self.card(summary)).to_have_count(0)
