from lxml import html
from playwright.sync_api import expect

from support.cases import CASE_TEXT, make_case_report
from support.e2b import ValidatedBatch, requires_e2b_data
from support.reporting import make_report


def get_case_page(site, post_id="post-8841"):
    response = site.http.get(f"/posts/{site.get_key(post_id)}/case", follow_redirects=True)
    return html.fromstring(response.raise_for_status().text)


def select_texts(page, xpath):
    return [" ".join(" ".join(each.itertext()).split()) for each in page.xpath(xpath)]


def test_page_shows_the_effective_case_of_a_confirmed_post(open_site):
    site = open_site()
    site.add_posts(make_case_report(text=CASE_TEXT + " <script>alert(1)</script>"))
    for suffix in ("case", "case.xml"):
        response = site.http.get(f"/posts/{site.get_key('post-8841')}/{suffix}")
        assert response.status_code == 409 and "this post is open" in response.text

    site.post_decision("post-8841", "confirmed", details={"age_years": 43}).raise_for_status()
    page = get_case_page(site)
    assert select_texts(page, "//*[@id='case-drugs']//tr[td]") == [
        "sertraline Zoloft Suspect",
        "acetaminophen + oxycodone Percocet Concomitant",
        "levothyroxine Synthroid Concomitant",
    ]
    criteria = select_texts(page, "//*[@id='case-reactions']//td[3]")
    assert criteria == ["Hospitalization", "Not serious"]
    assert select_texts(page, "//*[@id='case-details']//td[3]") == [
        "Reviewed",
        "Not reviewed",
        "Not reviewed",
        "Not reviewed, not exported Accept",
        "Not reviewed",
        "Not reviewed, not exported Accept",
    ]
    assert len(page.xpath("//li[@class='present']")) == 4
    [text] = select_texts(page, "//blockquote")
    assert text.endswith("<script>alert(1)</script>") and "jane" not in text


def test_page_lists_missing_minimum_elements(open_site):
    site = open_site()
    site.add_posts(make_report(drugs="", id="incomplete"))
    site.post_decision("incomplete", "confirmed").raise_for_status()
    page = get_case_page(site, "incomplete")
    missing = select_texts(page, "//li[@class='missing']/b")
    assert missing == ["Patient: missing", "Reporter: missing", "Drug: missing"]
    assert not page.xpath("//a[contains(@href, '.xml')]")
    response = site.http.get("/api/v1/export", params={"format": "e2b"})
    assert response.status_code == 422 and "at least one case" in response.json()["detail"]


@requires_e2b_data
def test_page_of_a_copy_its_xml_and_the_api_share_one_case_id(site):
    site.add_posts(make_case_report(), make_case_report(id="copy"), make_report())
    site.post_decision("copy", "confirmed").raise_for_status()
    page = get_case_page(site, "copy")
    [xml_path] = page.xpath("//a[contains(@href, '.xml')]/@href")
    for path in (xml_path, "/api/v1/export?format=e2b&status=confirmed"):
        response = site.http.get(path).raise_for_status()
        assert response.headers["content-type"] == "application/xml"
        case_ids = ValidatedBatch(response.content).select_values("C.1.1")
        assert case_ids == select_texts(page, "//main//code")


def test_accept_button_marks_a_detail_as_reviewed(open_site, browser):
    site = open_site()
    site.add_posts(make_case_report())
    site.post_decision("post-8841", "confirmed").raise_for_status()
    with browser.new_page() as page:
        page.goto(f"{site.url}/posts/{site.get_key('post-8841')}/case")
        page.get_by_label("Accept time to onset").click()
        expect(page.get_by_text("Reviewed", exact=True)).to_have_count(1, timeout=30_000)
        site.post_decision("post-8841", "rejected").raise_for_status()
        page.get_by_label("Accept outcome").click()
        expect(page.get_by_role("alert")).to_contain_text("Not saved", timeout=30_000)
    details = site.get_post("post-8841")["details"]
    assert [name for name, detail in details.items() if detail["reviewed"]] == ["onset"]
