"""The pipeline editor, as a person uses it."""

from playwright.sync_api import expect


def sql_box(within, label):
    """CodeMirror's, and not the textarea that stands in until it has loaded."""
    return within.locator(f'.cm-content[aria-label="{label}"]')


def rewrite(box, text):
    """`fill` selects the old text behind the editor's back, and it may put its cursor back."""
    box.press("Control+a")
    if text:
        box.page.keyboard.insert_text(text)
    else:
        box.press("Delete")


class Editor:
    def __init__(self, screen):
        self.screen, self.work = screen, screen.work
        self.values = screen.page.get_by_role("dialog", name="Provide run values")
        self.preview = screen.work.get_by_role("region", name="Preview")
        self.conflict = screen.work.get_by_role("alert").filter(has_text="while you were editing")

    def part(self, name):
        return self.work.get_by_role("group", name=name, exact=True)

    def field(self, label):
        return self.work.get_by_label(label, exact=True)

    def sql(self, stage=1):
        return sql_box(self.work, f"SQL of stage {stage}")

    def save(self, version):
        self.screen.press("Save")
        expect(self.work).to_contain_text(f"Saved as Working version {version}")

    def provide(self, button, **values):
        for name, value in values.items():
            self.values.get_by_label(f"run.{name}").fill(value)
        self.screen.press(button, within=self.values)

    def expect_unavailable(self, name, reason):
        expect(self.screen.button(name)).to_be_disabled()
        expect(self.screen.button(name)).to_have_attribute("title", reason)

    def choose(self, action):
        self.screen.press("More actions")
        self.screen.press(action)

    def answer(self, agrees):
        """The next question. It gives a list that the question's text is added to."""
        asked = []

        def reply(dialog):
            asked.append(dialog.message)
            dialog.accept() if agrees else dialog.dismiss()

        self.screen.page.once("dialog", reply)
        return asked
