"""Sign-in against a mock provider on loopback, and the review loop as two people live it."""

import pytest
from oidc_provider_mock import run_server_in_thread
from playwright.sync_api import expect
from starlette.responses import PlainTextResponse

from components.door import Door, Doorkeeper
from store.backup import back_up, restore
from store.workspace import Workspace

TEAM = """
[sign_in]
address = "http://127.0.0.1:{port}"
issuer = "http://127.0.0.1:{provider}"
client_id = "chartproof"
client_secret = "for the mock"
idle_minutes = {idle}

[people]
"clinician@example.org" = ["clinician"]
"reviewer@example.org" = ["reviewer"]
"""


@pytest.fixture
def team(case, serving, free_port, monkeypatch):
    """The dashboard's address, and a way to change the idle limit while it runs."""
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    port = free_port()
    with run_server_in_thread() as provider:

        def set_idle(minutes):
            written = TEAM.format(port=port, provider=provider.server_port, idle=minutes)
            (case.workspace.folder / "team.toml").write_text(written)

        set_idle(15)
        with serving(case.workspace, port=port) as address:
            yield address, set_idle


def sign_in(browser, address, name):
    page = browser.new_context(viewport={"width": 1366, "height": 768}).new_page()
    page.set_default_timeout(60_000)
    page.goto(f"{address}/brief?patient=p")
    expect(page.get_by_text("Sign in to Chartproof")).to_be_visible()
    expect(page.get_by_text("Patient p")).to_have_count(0)
    page.get_by_role("button", name="Sign in").click()
    page.locator("input[name=sub]").first.fill(f"{name}@example.org")
    page.get_by_role("button", name="Authorize").first.click()
    expect(page.get_by_text(f"Signed in as {name}@example.org")).to_be_visible()
    return page


def test_serve_refuses_another_address_without_sign_in(cli, published):
    refused = cli(published.folder, "serve", "--address", "0.0.0.0")
    assert refused.returncode == 1
    assert "sign-in is not set up" in refused.stderr


@pytest.mark.parametrize("scheme", ["https", "http"])
def test_behind_tls_no_cookie_travels_without_it(scheme):
    page = PlainTextResponse("")
    page.set_cookie("a", "1")
    page.set_cookie("b", "2")
    gate, sent = Doorkeeper(page, Door(8501, None, public_address=f"{scheme}://localhost")), []

    async def send(message):
        sent.append(message)

    request = {
        "type": "http",
        "path": "/",
        "query_string": b"",
        "headers": [(b"host", b"localhost")],
    }
    with pytest.raises(StopIteration):  # It never waits, so it needs no event loop.
        gate(request, None, send).send(None)
    cookies = [value for name, value in sent[0]["headers"] if name == b"set-cookie"]
    assert [value.endswith(b"; Secure") for value in cookies] == [scheme == "https"] * 2


def test_a_stranger_sees_nothing_and_an_idle_session_ends(browser, team):
    address, set_idle = team
    stranger = sign_in(browser, address, "stranger")
    expect(stranger.get_by_text("You may not see this")).to_be_visible()
    expect(stranger.locator(".cp-line")).to_have_count(0)

    set_idle(0.25)
    page = sign_in(browser, address, "clinician")
    cookies = page.context.cookies()
    expect(page.locator(".cp-line").first).to_be_visible()
    expect(page.locator(".cp-line")).to_have_count(0)
    page.context.add_cookies(cookies)
    page.goto(f"{address}/brief?patient=p")
    page.wait_for_function(
        "!document.querySelector('.stApp') || /Sign in/.test(document.body.innerText)"
    )
    expect(page.get_by_text("Patient p")).to_have_count(0)


def test_from_dispute_to_closure_to_replay_and_through_a_restore(browser, team, case, tmp_path):
    address, _ = team
    clinician = sign_in(browser, address, "clinician")
    clinician.goto(f"{address}/brief?patient=p")
    estimate = clinician.locator(".cp-estimate").first.inner_text()
    then = case.workspace.now().replace("+", "%2B")
    back_up(case.workspace, tmp_path / "backup")
    clinician.get_by_role("button", name="Source").first.click()
    clinician.get_by_role("button", name="Dispute").click()
    expect(clinician.get_by_text("Sent to the review queue")).to_be_visible()

    reviewer = sign_in(browser, address, "reviewer")
    reviewer.get_by_role("link", name="Review queue").click()
    expect(reviewer.locator(".cp-scroll").last).to_contain_text("clinician@example.org (")
    reviewer.get_by_label("Reason").fill("Another patient's sample")
    reviewer.get_by_label("Reason").press("Enter")
    reviewer.get_by_role("button", name="Close it").click()
    expect(reviewer.get_by_text("Nothing is waiting here")).to_be_visible()

    clinician.reload()
    expect(clinician.get_by_text("Corrected by reviewer@example.org")).to_be_visible()
    expect(clinician.locator(".cp-answer").first).to_contain_text("Out of date")
    case.night()
    clinician.reload()
    expect(clinician.locator(".cp-answer").first).to_contain_text("in 100")

    reviewer.goto(f"{address}/brief?patient=p&known_at={then}")
    expect(reviewer.locator(".cp-estimate").first).to_have_text(estimate)
    reviewer.get_by_role("link", name="Provenance").click()
    expect(reviewer.frame_locator("iframe").locator("canvas")).to_be_visible()
    expect(reviewer.get_by_text("REPLAY, not today")).to_be_visible()

    restore(Workspace(tmp_path / "backup"), case.workspace.folder)
    clinician.reload()
    expect(clinician.locator(".cp-estimate").first).to_have_text(estimate)
    expect(clinician.get_by_text("Corrected by")).to_have_count(0)
