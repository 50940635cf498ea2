from databases import sqlite_only
from playwright.sync_api import expect

from genunet.workstation.models import Report

expect.set_options(timeout=60_000)


@sqlite_only
def test_writing_through_an_outage_a_conflict_and_a_new_outline(desk, open_page):
    page = open_page(desk.client, desk.url("report"))
    state, impression, dialogs = page.locator("#save-state"), page.locator("#impression"), []

    def answer(dialog):
        dialogs.append(dialog.type)
        dialog.dismiss() if dialog.type == "beforeunload" else dialog.accept()

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    page.on("dialog", answer)
    page.route("**/text", lose_the_answer)
    impression.fill("First")
    expect(state).to_have_text("Not saved")
    impression.press_sequentially(" and more")
    with page.expect_event("dialog"):
        page.get_by_role("link", name="Worklist").click(no_wait_after=True)
    page.unroute("**/text")
    expect(state).to_have_text("Draft saved")
    assert dialogs == ["beforeunload"]
    assert desk.open().sections["impression"]["text"] == "First and more"

    for words, leave in (
        ("By a link", page.get_by_role("link", name="Worklist").click),
        ("By the address bar", lambda: page.goto("about:blank")),
    ):
        address = page.url
        page.wait_for_load_state("networkidle")
        impression.fill(words)
        with page.expect_navigation():
            leave()
        page.goto(address)
        expect(impression).to_have_value(words)
    assert dialogs == ["beforeunload"]

    page.wait_for_load_state("networkidle")
    desk.open().write("impression", "Shared. Theirs")
    desk.write("clinical", "Headache")
    desk.correct()
    impression.fill("Shared. Mine")
    expect(page.locator(".conflict:visible")).to_contain_text("Theirs")
    expect(impression).to_have_value("Shared. Mine")
    expect(page.locator("#clinical")).to_have_value("Headache")
    page.get_by_role("button", name="Keep both").click()
    page.get_by_label("Lesion 1: FLAIR, sagittal").uncheck()
    page.get_by_role("link", name="Show the new ones").click()
    page.get_by_role("button", name="I have checked this text").click()
    page.get_by_role("link", name="Review and sign").click()
    page.get_by_label("I have checked outline version 2").check()
    page.get_by_role("button", name="Sign as").click()
    page.get_by_role("link", name="Add an addendum").click()
    signed = Report.objects.get().content
    assert (signed["sections"][-1]["text"], signed["version"]) == ("Shared. Theirs\nMine", 2)
    assert len(signed["images"]) == 5

    page.locator("#addendum").fill("A passing thought")
    expect(state).to_have_text("Draft saved")
    page.get_by_role("button", name="Discard").click()
    expect(page.get_by_role("link", name="Add an addendum")).to_be_visible()
    assert Report.objects.count() == 1
