import asyncio
import html
import threading
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from adrwatch.sources.live.gaps import GapTracker
from adrwatch.store.sources import SqlSourceState
from support.reporting import make_reports
from support.site import make_flagged_post

LONG_TEXT = f"I take lisinopril. {'Nothing happened today. ' * 40}Then came the cough."
QUARTER = "since=2026-01-01&until=2026-03-31&source=forum"


@pytest.fixture
def signal_site(open_site):
    """Lisinopril and cough have 12 counted posts in QUARTER, and 17 in all."""
    site = open_site()
    scope = {"posted_at": "2026-02-01", "source": "forum"}
    site.add_posts(
        *(make_flagged_post("lisinopril", "cough", **scope) for _ in range(11)),
        make_flagged_post("lisinopril", "cough", text=LONG_TEXT, author="ann", **scope),
        make_flagged_post("lisinopril", "cough", text=f"RT @ann: {LONG_TEXT}", **scope),
        make_flagged_post("lisinopril", "cough", author="ann", **scope),
        *(make_flagged_post("lisinopril", "cough") for _ in range(5)),
        make_flagged_post("lisinopril", "rash", **scope),
        *(make_flagged_post(**scope) for _ in range(40)),
    )
    return site


def test_a_signal_opens_in_its_scope_with_the_counted_posts(signal_site, page):
    page.goto(f"{signal_site.url}/signals?{QUARTER}&drug=zestril")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert download.value.path().read_text().splitlines()[1].startswith("lisinopril,cough,12,")
    page.get_by_role("link", name="cough").click()
    expect(page.locator(".two-by-two th ~ td")).to_have_text(["12", "1", "0", "40"])
    expect(page.locator(".post-group > .excerpt")).to_have_count(12)
    group = page.locator(".post-group", has_text="Then came")
    expect(group.locator("summary")).to_contain_text("1 copy, 1 repeat by this author")
    assert group.locator(".text").first.inner_text().startswith("… ")
    expect(group.locator("mark.reaction").first).to_be_visible()
    page.get_by_role("link", name="rash", exact=True).click()
    expect(page.locator(".two-by-two th ~ td")).to_have_text(["1", "12", "0", "40"])
    page.goto(f"{signal_site.url}/drugs/lisinopril")
    expect(page.locator(".chart")).to_contain_text("Not charted: 5 undated posts")


def test_an_assessment_is_saved_or_its_failure_is_shown(signal_site, page):
    page.goto(f"{signal_site.url}/drugs/lisinopril?{QUARTER}")
    page.route("**/assessments", lambda route: route.abort(), times=1)
    page.get_by_label("Note").fill("A cold season.")
    page.get_by_label("Assessment").select_option("refuted")
    page.get_by_role("button", name="Assess").click()
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    page.get_by_role("button", name="Assess").click()
    expect(page.locator(".trail li")).to_contain_text(["A cold season."])
    expect(page.get_by_label("Note")).to_have_value("")
    page.goto(f"{signal_site.url}/signals")
    expect(page.locator(".pairs td:first-child")).to_have_text(["sertraline"])
    page.get_by_label("Assessment").select_option("refuted")
    expect(page.locator(".pairs td:first-child")).to_have_text(["lisinopril"])


def test_a_class_and_a_group_open_rolled_up(open_site):
    site = open_site()
    site.add_posts(
        *make_reports(2, "sertraline", "nosebleed"), *make_reports(3, "fluoxetine", "bleeding")
    )
    response = site.http.get("/drugs/SSRIs?by_group=true", follow_redirects=True)
    assert response.url.params["by_class"] == "true"
    assert '<td class="selected">5</td>' in response.text


def test_invalid_filters_name_the_value_and_suggest_one(signal_site):
    for query, expected in [
        (
            "drug=lisinoprilll",
            "'lisinoprilll' is not a known drug or class. Did you mean 'lisinopril'?",
        ),
        ("source=froum", "source 'froum'. Did you mean 'forum'?"),
        ("since=2026-03-01&until=2026-01-01", "Did you mean since 2026-01-01 until 2026-03-01?"),
    ]:
        is_drug = query.startswith("drug")
        for path in (
            "/signals?",
            "/?status=rejected&",
            "/drugs?" if is_drug else "/drugs/lisinopril?",
            f"/report?action=open&{'' if is_drug else 'drug=lisinopril&'}",
        ):
            response = signal_site.http.get(path + query)
            assert response.status_code == 422, path + query
            assert expected in html.unescape(response.text), path + query


def test_the_report_form_opens_the_drugs_report(signal_site, page):
    page.goto(f"{signal_site.url}/drugs/lisinopril?{QUARTER}")
    page.get_by_role("link", name="Periodic report").click()
    expect(page.get_by_title("From")).to_have_value("2026-01-01")
    page.get_by_title("Drug or class").first.fill("Zoloft")
    page.get_by_role("button", name="Open report").click()
    expect(page.locator("h1")).to_contain_text("lisinopril")
    expect(page.locator("body")).to_contain_text("sertraline")


@pytest.mark.parametrize("width", [390, 900])
def test_controls_and_numbers_fit_a_narrow_window(signal_site, page, width):
    page.set_viewport_size({"width": width, "height": 700})
    for path in ("/signals", "/drugs", "/drugs/lisinopril", "/report", "/docs", "/?q=happened"):
        page.goto(signal_site.url + path)
        right_edges = page.locator("body, td.n, button:visible").evaluate_all(
            "all => all.map(each => each.getBoundingClientRect().x + each.scrollWidth)"
        )
        assert max(right_edges) <= width, path
        for menu in page.locator(".menu").all():
            menu.locator("summary").click()
            expect(menu.locator("div")).to_be_in_viewport(ratio=1)
            page.keyboard.press("Escape")
            expect(menu.locator("div")).to_be_hidden()
    expect(page.get_by_role("button", name="Confirm")).to_be_in_viewport(ratio=1)


def test_an_empty_database_explains_how_to_add_posts(open_site):
    site = open_site()
    for path in ("/", "/signals", "/drugs", "/drugs?drug=zoloft", "/drugs/sertraline", "/report"):
        assert "adrwatch ingest" in site.http.get(path).raise_for_status().text, path


def test_an_open_gap_is_shown(open_site):
    site = open_site()
    gap_tracker = GapTracker("bluesky", SqlSourceState(site.harness.store.database))
    opening = gap_tracker.open_gap(datetime.now(UTC).timestamp())
    thread = threading.Thread(target=asyncio.run, args=(opening,))
    thread.start()  # Playwright occupies this thread's event loop
    thread.join()
    assert "<b>bluesky</b> has been unavailable since" in site.http.get("/").text


def test_the_api_reference_lists_every_route_and_schema(open_site):
    site = open_site()
    text, document = site.http.get("/docs").text, site.get_json("openapi.json")
    assert all(f"<code>{path}</code>" in text for path in document["paths"])
    assert all(f'id="{name}"' in text for name in document["components"]["schemas"])
    assert "://" not in text
