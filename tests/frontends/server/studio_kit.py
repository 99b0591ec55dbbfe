"""The studio's screen, as a user works it."""

import pytest

expect = pytest.importorskip("playwright.sync_api").expect


class Studio:
    def __init__(self, page, folder):
        self.page, self.folder, self.keys = page, folder, page.keyboard
        self.frame = page.frame_locator("iframe")
        self.source = page.get_by_label("Elog source")
        self.output = page.get_by_role("tabpanel", name="Output")
        self.dialog = page.get_by_role("dialog").last

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True).last

    def open(self, name, markup=None, wrapper=None):
        if markup is not None:
            (self.folder / name).write_text(markup, encoding="utf-8")
        self.page.goto("/")
        self.button(name).click()
        self.frame.locator("body > *").first.wait_for(state="attached")
        if wrapper:
            self.button("Untitled wrapper").click()
            self.button(wrapper).click()
            expect(self.page.locator("[data-pattern]").first).to_be_visible()

    def add_page(self, name):
        self.button("Open a page").click()
        self.dialog.get_by_role("button", name=name).click()
        expect(self.page.locator(".page-tab.current button").first).to_have_attribute("title", name)

    def name(self, text, name):
        self.frame.get_by_text(text, exact=True).click()
        self.keys.type(f"{name}\n")

    def shows(self, *values):
        expect(self.output.locator(".datum")).to_have_text(list(values))

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()
        return self.page.get_by_role("tabpanel", name=name)

    def open_all(self, **pages):
        """Files named after the keys. The first is left in view."""
        for name, markup in pages.items():
            (self.folder / f"{name}.html").write_text(markup, encoding="utf-8")
        first, *others = (f"{name}.html" for name in pages)
        self.open(first)
        for name in others:
            self.add_page(name)
        self.turn_to(first)

    def turn_to(self, title):
        self.page.locator(f".page-tab button[title='{title}']").click()

    def visit(self, url):
        self.page.goto("/")
        self.page.get_by_label("Address").fill(url)
        self.keys.press("Enter")

    def click(self, text, *modifiers):
        self.frame.get_by_text(text, exact=True).first.click(modifiers=list(modifiers))

    def label(self, text, path):
        self.name(text, path)
        expect(self.page.get_by_role("tabpanel", name="Labels")).to_contain_text(text.lstrip("£"))

    def save(self, name):
        self.keys.press("Control+s")
        self.dialog.get_by_label("File name").fill(name)
        self.keys.press("Enter")
        expect(self.page.get_by_text(f"Saved {name}")).to_be_visible()
