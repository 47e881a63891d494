import socket
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from components.navigation import PLACES
from components.preload import LIBRARIES

HAS_LOADED = "name => performance.getEntriesByType('resource').some(r => r.name.includes(name))"


@pytest.fixture(scope="module")
def link(serving, published):
    with serving(published) as printed:
        yield printed


def status_of(link, *headers):
    address = urlsplit(link)
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall("\r\n".join([*headers, "", ""]).encode())
        return int(connection.recv(100).split()[1])


@pytest.mark.parametrize("path", ["", "brief?patient=1", "timeline?patient=1&token=wrong"])
def test_without_the_token_nothing_is_served(browser, link, path):
    page = browser.new_context().new_page()
    assert page.goto(link.partition("?")[0] + path).status == 403
    expect(page.locator("body")).to_contain_text("Not signed in")


def test_the_socket_needs_the_cookie_and_the_servers_own_name_and_page(link):
    address = urlsplit(link)
    cookie = f"Cookie: chartproof-{address.port}={address.query.removeprefix('token=')}"
    host, origin = f"Host: {address.netloc}", f"Origin: http://{address.netloc}"
    upgrade = (
        "GET /_stcore/stream HTTP/1.1",
        "Connection: Upgrade",
        "Upgrade: websocket",
        "Sec-WebSocket-Version: 13",
        "Sec-WebSocket-Key: Y2hhcnRwcm9vZi10ZXN0cw==",
    )
    assert status_of(link, *upgrade, host, origin, cookie) == 101
    assert status_of(link, *upgrade, host, origin) == 403
    assert status_of(link, *upgrade, host, "Origin: http://127.0.0.1:1", cookie) == 403
    assert status_of(link, "GET / HTTP/1.1", "Host: elsewhere.invalid", cookie) == 403


def test_from_worklist_to_brief_to_timeline_without_leaving_loopback(browser, link):
    page = browser.new_context(viewport={"width": 1366, "height": 768}).new_page()
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.on("websocket", lambda connection: asked.append(connection.url))
    page.goto(link)
    patient = page.locator(".cp-line strong").first.inner_text(timeout=60_000)
    assert "token" not in page.url
    for library in LIBRARIES:  # Before any page needs them.
        page.wait_for_function(HAS_LOADED, arg=f"/{library}.")

    page.get_by_role("link", name="Open").first.click()
    expect(page.locator(".cp-who")).to_contain_text(patient)
    expect(page.get_by_text("Model facts").last).to_be_in_viewport()
    page.get_by_role("button", name="Source").first.click()
    expect(page.get_by_role("dialog")).to_contain_text(".csv, row")
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Timeline").click()
    expect(page.locator(".js-plotly-plot")).to_contain_text("Readmission assessed")
    page.reload()
    expect(page.locator(".js-plotly-plot")).to_contain_text("Labs")
    expect(page.locator(".cp-who")).to_contain_text(patient)
    assert {urlsplit(url).hostname for url in asked} - {None} == {"127.0.0.1"}


def test_every_page_has_an_address_and_passes_axe(browser, link):
    def faults():
        page.wait_for_selector("[data-test-script-state=notRunning]")
        expect(page.locator("[data-stale=true], [data-testid=stSkeleton]")).to_have_count(0)
        found = Axe().run(page).response["violations"]
        return [(fault["id"], node["html"]) for fault in found for node in fault["nodes"]]

    page = browser.new_context(viewport={"width": 1366, "height": 768}).new_page()
    page.goto(link.replace("/?", "/worklist?"))
    expect(page.locator("h1")).to_have_text("Whom do I look at first?")
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.get_by_role("link", name="Open").first.click()
    for place in reversed(PLACES):
        page.get_by_test_id("stSidebar").get_by_role("link", name=place.title, exact=True).click()
        expect(page).to_have_title(f"{place.title} · Chartproof")
        assert faults() == [], place.title
