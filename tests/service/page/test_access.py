"""The page on a phone, by keyboard, and to a screen reader."""

import re

from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)><b>bold" + "W" * 90
SCREENS = ["Mark", "Check", "Try edits", "Hide", "Reveal", "Ledger", "Keys"]
UNNAMED = re.compile(r"^\s*- (slider|button|link|textbox|searchbox|combobox|checkbox|radio)(?! \")", re.MULTILINE)


def test_on_a_phone_everything_is_in_view_and_named_and_names_stay_text(visit, new_owner, photos):
    owner = new_owner(MARKUP)
    owner.request("POST", "/v1/keys", json={"label": MARKUP})
    tab = visit(owner, viewport={"width": 390, "height": 660}, is_mobile=True, has_touch=True)
    tab.fill("Who gets a copy?", MARKUP)
    tab.choose({f"{MARKUP}.jpg": b"junk"})
    tab.press(f"Mark 1 file for {MARKUP}")
    expect(tab.page.get_by_text("Not a picture")).to_be_in_viewport(ratio=1)
    tab.choose({f"{MARKUP}.jpg": photos[0]})
    tab.press(f"Mark 1 file for {MARKUP}")
    expect(tab.button("Download")).to_be_in_viewport(ratio=1)
    copy = tab.download("Download")[1]
    tab.press("Try edits on it")
    tab.sees("Mark found")
    tab.go_to("Check")
    tab.choose({f"{MARKUP}.jpg": copy})
    tab.sees(f"{MARKUP}{MARKUP}.jpg")

    for screen in SCREENS:
        tab.go_to(screen)
        expect(tab.page.get_by_role("link", name=screen)).to_be_in_viewport(ratio=1)
        tab.sees_no("Searching")
        assert tab.page.evaluate("document.documentElement.scrollWidth") == 390, screen
        assert not UNNAMED.search(tab.main.aria_snapshot()), screen
        assert tab.page.locator("b, img[src=x]").count() == 0


def test_the_keyboard_alone_signs_in_and_marks(visit, owner, public, photos, records):
    tab = visit(public)
    keyboard = tab.page.keyboard

    def tab_to(selector):
        reached = (keyboard.press("Tab") or tab.page.locator(f"{selector}:focus").count() for _ in range(20))
        assert any(reached), selector

    tab_to("[href='#sign-in']")
    keyboard.press("Enter")
    tab_to("[name=token]")
    keyboard.insert_text(owner.token)
    keyboard.press("Enter")
    expect(tab.page.get_by_role("heading", name="Mark copies")).to_be_focused()
    with tab.page.expect_file_chooser() as chooser:
        tab_to("[name=files]")
        keyboard.press("Space")
    chooser.value.set_files(tab.written({"a.jpg": photos[0]}))
    tab_to("textarea")
    keyboard.type("Acme")
    tab_to(".primary")
    keyboard.press("Enter")
    tab.sees("Marked and recorded")
    keyboard.press("Tab")
    expect(tab.button("Download")).to_be_focused()
    assert records(owner) == [("a.jpg", "Acme")]
