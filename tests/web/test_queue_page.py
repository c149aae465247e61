import csv
import io

import pytest
from playwright.sync_api import expect

from adrwatch_models.verdict import Detail
from support.reporting import make_report
from support.site import make_flagged_post

COPIED = "😀 sertraline gave me nausea"


@pytest.fixture
def queue(open_site):
    """A site with five posts, whose ids are their positions in the queue."""
    site = open_site()
    site.add_posts(
        *(
            make_flagged_post(id=str(n), text=f"sertraline gave me nausea #{n}", score=1 - n / 10)
            for n in range(1, 6)
        )
    )
    return site


def get_panel(page):
    return page.locator(".panel:visible")


def expect_selected(page, post_id):
    expect(page.locator(".panel:visible blockquote")).to_contain_text(f"#{post_id}")


def press_and_save(page, key):
    with page.expect_response("**/posts/*"):
        page.keyboard.press(key)
    expect(page.locator("#status")).not_to_have_text("Saving…")


def list_statuses(site):
    return [site.get_post(post_id)["status"] for post_id in "12345"]


def test_the_position_survives_page_ends_undo_reload_and_back(queue, page):
    page.goto(f"{queue.url}/?limit=2")
    for key, next_id in (("c", 2), ("r", 3)):
        press_and_save(page, key)
        expect_selected(page, next_id)
    page.keyboard.press("k")
    expect_selected(page, 2)
    for post_id in (3, 4, 5):
        page.keyboard.press("j")
        expect_selected(page, post_id)
    page.reload()
    expect_selected(page, 5)
    page.keyboard.press("d")
    page.wait_for_url("**/drugs/sertraline?reaction=nausea")
    page.go_back()
    expect_selected(page, 5)

    press_and_save(page, "c")
    expect(page.get_by_text("reached the end")).to_be_visible()
    page.keyboard.press("r")
    assert list_statuses(queue) == ["confirmed", "rejected", "open", "open", "confirmed"]
    for post_id in (5, 2):  # post 2 left the list at the reload
        press_and_save(page, "u")
        expect_selected(page, post_id)
    assert list_statuses(queue) == ["confirmed", "open", "open", "open", "open"]
    expect(page.locator(".tabs span")).to_have_text(["4", "1", "0", "0"])


def test_a_double_click_decides_one_post(queue, page):
    page.goto(queue.url)
    get_panel(page).get_by_role("button", name="Confirm").dblclick()
    expect(page.locator("#status")).to_contain_text("Saved")
    expect_selected(page, 2)
    assert list_statuses(queue) == ["confirmed", "open", "open", "open", "open"]


def test_a_failed_save_stays_visible_and_keeps_the_comment(queue, page):
    page.goto(queue.url)
    page.route("**/decisions", lambda route: route.fulfill(status=502, body="<html>"), times=1)
    get_panel(page).get_by_label("Comment").fill("check the dose")
    page.keyboard.press("Escape")
    page.keyboard.press("c")
    expect(page.get_by_role("alert")).to_contain_text("Not saved. The server responded with")
    press_and_save(page, "r")
    page.get_by_role("button", name="Show the post").click()
    page.reload()
    expect(get_panel(page).get_by_label("Comment")).to_have_value("check the dose")

    get_panel(page).get_by_role("button", name="Save").click()
    expect(get_panel(page).locator(".trail")).to_contain_text("check the dose")
    expect(get_panel(page).get_by_label("Comment")).to_have_value("")
    assert list_statuses(queue)[:2] == ["open", "rejected"]


def test_a_stale_decision_or_undo_is_refused_with_what_changed(queue, page):
    page.goto(queue.url)
    queue.post_decision("1", "rejected")
    get_panel(page).get_by_label("Comment").fill("plain report")
    page.keyboard.press("Escape")
    page.keyboard.press("c")
    expect(page.get_by_role("alert")).to_contain_text("status from open to rejected")
    page.get_by_role("button", name="Show the post").click()
    expect(get_panel(page).get_by_label("Comment")).to_have_value("plain report")
    press_and_save(page, "c")
    expect(page.get_by_role("alert")).to_have_count(0)
    queue.post_decision("1", "open")
    page.keyboard.press("u")
    expect(page.get_by_role("alert")).to_contain_text("status from confirmed to open")
    assert list_statuses(queue)[0] == "open"


def test_corrections_enter_the_trail_and_undo_restores_the_previous_state(queue, page):
    page.goto(queue.url)
    panel = get_panel(page)
    page.keyboard.press("e")
    page.keyboard.type("qqq\n")
    expect(page.get_by_role("alert")).to_contain_text("not a term")
    expect_selected(page, 1)
    panel.get_by_label("Term").first.fill("vomiting")
    panel.get_by_label("Drug").first.fill("Percocet")
    panel.get_by_label("Serious").first.check()
    panel.get_by_label("Term").nth(1).fill("rash")
    panel.get_by_text("Case details").click()
    panel.get_by_label("Age").fill("54")
    panel.get_by_label("Sex").select_option("female")
    panel.get_by_role("button", name="Confirm").click()
    expect(page.locator("#status")).to_have_text("Saved as recoded.")
    expect_selected(page, 2)
    post = queue.get_post("1")
    assert [(each["drug"], each["term"], each["serious"]) for each in post["findings"]] == [
        ("acetaminophen + oxycodone", "vomiting", True),
        ("sertraline", "rash", False),
    ]
    assert [post["details"][name]["value"] for name in ("age_years", "sex")] == [54, "female"]

    page.keyboard.press("k")
    expect(panel.locator(".trail")).to_contain_text("Reaction 1 term: nausea → vomiting")
    link = panel.get_by_role("link", name="Case page")
    expect(link).to_have_attribute("href", f"/posts/{post['key']}/case")
    panel.get_by_label("Remove").nth(1).check()
    press_and_save(page, "c")
    assert len(queue.get_post("1")["findings"]) == 1
    page.keyboard.press("k")
    expect(panel.locator(".facts")).to_contain_text("Concomitantsertraline")
    press_and_save(page, "u")
    assert queue.get_post("1")["findings"] == post["findings"]


def test_checked_details_are_submitted_with_their_unchanged_values(open_site, page):
    site = open_site()
    site.add_posts(make_report(details={"outcome": Detail("recovered", 0, 7)}))
    page.goto(site.url)
    page.get_by_text("Case details").click()
    page.get_by_label("I checked these values").check()
    with page.expect_response("**/decisions") as response:
        page.keyboard.press("c")
    assert response.value.ok
    assert response.value.request.post_data_json["details"] == {"outcome": "recovered"}


def test_filters_narrow_the_rows_and_the_counts(queue, page):
    queue.add_posts(
        make_flagged_post(id="first", text=COPIED, serious=True),
        make_flagged_post(id="copy", text=f"RT @ann: {COPIED}", serious=True),
        make_flagged_post("metformin", text="metformin nausea since my holidays"),
    )
    page.goto(queue.url)
    rows = page.locator(".row")
    expect(page.locator("#total")).to_have_text("7 posts, and 1 folded copy")
    expect(rows.first).to_contain_text("+1 copy")
    expect(rows.first).to_contain_text("undated")
    expect(get_panel(page).locator("mark")).to_have_text(["sertraline", "nausea"])
    page.keyboard.press("/")
    page.keyboard.type("holiday\n")
    expect(page.locator("#total")).to_have_text("1 post")
    expect(rows).to_contain_text(["metformin"])
    page.get_by_role("link", name="Clear filters").click()
    page.get_by_label("Any named drug").fill("Zoloft")
    page.get_by_label("Seriousness").select_option("Not serious")
    expect(page.locator("#total")).to_have_text("5 posts")
    expect(rows).to_have_count(5)


def test_counts_and_exports_agree_with_the_rows(site):
    site.add_posts(
        make_flagged_post(id="1", text=COPIED),
        make_flagged_post(id="copy", text=f"RT @ann: {COPIED}"),
        make_flagged_post(id="no text", source="x"),
        make_flagged_post("metformin", id="2"),
        make_report(id="unflagged", adr=False),
    )

    def export_rows(**query):
        text = site.http.get("/api/v1/export", params=query).content.decode("utf-8-sig")
        return list(csv.DictReader(io.StringIO(text)))

    for query, row_count in (({}, 2), ({"drug": "zoloft", "q": "gave"}, 1)):
        assert site.http.get("/", params=query).text.count('class="row ') == row_count
        counts = site.http.get("/queue/counts", params=query).json()["open"]
        assert (counts["rows"], counts["copies"]) == (row_count, 1)
        assert len(export_rows(queue=True, status="open", **query)) == row_count
    marks = [(row["copies"], row["copy_of"]) for row in export_rows()[:3]]
    assert marks == [("1", ""), ("1", site.get_key("1")), ("0", "")]
