import http.server
import threading

from playwright.sync_api import expect

from support.site import make_flagged_post
from support.system import wait_until

MARKUP = "<img src=x onerror=alert(1)><script>alert(1)</script>{{ 7 * 7 }}"


def test_user_text_is_escaped(open_site, page):
    site = open_site()
    drug = '"><b id=x>a/b?#'
    text = f"nausea {MARKUP} {drug}"
    site.add_posts(
        make_flagged_post(drug, id="1", text=text, source="<i id=x>", url="javascript:alert(1)")
    )
    key = site.get_key("1", "<i id=x>")
    decision = {"status": "confirmed", "comment": MARKUP}
    site.http.post(f"/api/v1/findings/{key}/decisions", json=decision).raise_for_status()
    injected = page.locator("#x, img[src=x], script:not([src]), a[href^=javascript]")
    page.goto(f"{site.url}/posts/{key}")
    expect(page.locator("blockquote")).to_have_text(text)
    expect(page.locator(".trail")).to_contain_text(MARKUP)
    assert injected.count() == 0
    page.keyboard.press("d")
    expect(page.locator(".excerpt .text")).to_have_text(text)
    assert injected.count() == 0
    page.get_by_label("Note").fill(MARKUP)
    page.get_by_role("button", name="Assess").click()
    expect(page.locator(".trail")).to_contain_text(MARKUP)
    assert injected.count() == 0
    for path in (
        "/drugs",
        f"/report?drug={drug}",
        "/signals?all=true",
        f"/?status=confirmed&source={drug}",
        f"/?{drug}=1",
    ):
        page.goto(site.url + path)
        assert injected.count() == 0


class BlankPageHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()


def test_a_cross_origin_page_can_only_link_to_a_signed_in_session(open_site, browser):
    site = open_site(web={"tokens": {"kim": "a long token of kim's"}})
    site.add_posts(make_flagged_post(id="1"))
    link = f"{site.url}/posts/{site.get_key('1')}"
    api = f"{site.url}/api/v1/findings/{site.get_key('1')}"
    page = browser.new_page()
    page.goto(link)
    for token in ("wrong", "a long token of kim's"):
        page.get_by_label("access token").fill(token)
        page.get_by_role("button", name="Sign in").click()
    expect(page.locator("blockquote")).to_contain_text("sertraline")

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), BlankPageHandler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}")  # the same host, so cookies are sent
        other.shutdown()
    outcomes = page.evaluate(
        """async (api) => {
          const write = { method: "POST", mode: "no-cors", credentials: "include",
                          body: new Blob(['{"status": "rejected"}']) };
          const attempts =
            [fetch(api, { credentials: "include" }), fetch(api + "/decisions", write)];
          return (await Promise.allSettled(attempts)).map((each) => each.status);
        }""",
        api,
    )
    assert outcomes == ["rejected", "rejected"]
    page.set_content(f'<iframe src="{link}"></iframe><a href="{link}">alert</a>')
    assert page.frames[1].locator("blockquote").count() == 0
    page.get_by_role("link").click()
    expect(page.locator(".row.open")).to_be_visible()
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator(".trail li")).to_contain_text(["kim"])
    page.get_by_role("button", name="Sign out").click()
    page.goto(link)
    expect(page.get_by_label("access token")).to_be_visible()
    page.close()


def test_the_demo_shows_each_feature(adrwatch, page):
    demo = adrwatch.start("demo").wait_until_ready()
    wait_until(lambda: "The demo is running" in demo.log.read_text(), "the demo's banner")
    page.goto(demo.url)
    expect(page.locator(".row")).to_have_count(50)
    for selector in (".gaps", ".row .serious", ".row .unlisted", ".row .copies", "mark.reaction"):
        expect(page.locator(selector).first).to_be_visible()
    page.goto(f"{demo.url}/drugs?drug=Ozempic")
    expect(page.locator(".pairs tr", has_text="vivid dreams")).to_contain_text("under review")
    page.goto(f"{demo.url}/?status=confirmed")
    expect(page.get_by_role("link", name="Case page")).to_be_visible()
    page.goto(f"{demo.url}/?q=omeprazole+seizure")
    expect(page.locator(".row .origin")).to_have_text("synthetic · undated")
    page.keyboard.press("c")
    expect(page.locator("#status")).to_contain_text("Saved")
    expect(page.locator(".tabs [data-status=confirmed]")).to_have_text("1")
