"""Signing in and out, keys and tokens."""

import http.server
import threading

from playwright.sync_api import expect

from underprint import Key


def test_a_token_revoked_elsewhere_signs_out_and_clears_the_page(visit, owner, server, photos):
    owner.upload("mark", picture=photos[0], recipient="Acme Ltd")
    tab = visit(owner)
    assert "token" not in tab.page.url
    tab.fill("Who gets a copy?", "Jo Bloggs")
    tab.go_to("Ledger")
    tab.sees("Acme Ltd")
    (token,) = server.host.accounts.tokens(owner.id)
    server.host.accounts.revoke_token(owner.id, token.id)
    tab.page.evaluate("dispatchEvent(new Event('focus'))")
    tab.sees("your token no longer works")
    assert "Acme" not in tab.page.content() and tab.page.evaluate("sessionStorage.length") == 0

    tab.fill("Token", owner.token)
    tab.press("Sign in")
    tab.sees("This host does not know that token")
    tab.fill("Token", server.client(owner.id).token)
    tab.press("Sign in")
    expect(tab.page.get_by_label("Who gets a copy?")).to_be_empty()


def test_a_token_given_while_offline_leaves_a_visitor(visit, owner, public, photos):
    tab = visit(public)
    tab.go_to("Sign in")
    tab.page.context.set_offline(True)
    tab.fill("Token", owner.token)
    tab.press("Sign in")
    tab.sees("The server cannot be reached")
    tab.page.context.set_offline(False)
    tab.go_to("Check")
    with tab.page.expect_request(lambda request: request.method == "POST") as sent:
        tab.choose({"a.jpg": photos[0]})
    assert sent.value.url.endswith("/v1/check") and "authorization" not in sent.value.headers


def test_keys_are_added_once_renamed_backed_up_and_retired(visit, owner, server, small_photo):
    tab, passphrase = visit(owner), "correct horse battery"
    tab.go_to("Keys")
    tab.fill("Name", "Spring")
    tab.button("Add the key").dblclick()
    tab.sees("Added Spring")
    tab.press("Rename: Spring")
    tab.fill("New name", "Summer")
    tab.press("Rename it", "Retire: Summer", "Retire it", "Back up: Seeded")
    assert [(key.label, bool(key.retired_at)) for key in server.host.keys_of(owner.id)] == [
        ("Summer", True),
        ("Seeded", False),
    ]
    retired = server.host.keys_of(owner.id)[0].fingerprint
    assert "retired" in owner.upload("hide", cover=small_photo, secret=b"x", key=retired).json()["detail"]

    tab.fill("Passphrase", passphrase)
    tab.fill("Once more", "mistyped")
    tab.press("Download the backup")
    tab.sees("The two passphrases differ")
    tab.fill("Once more", passphrase)
    assert Key.from_text(tab.download("Download the backup")[1].decode(), passphrase=passphrase) == owner.key

    tab.press("Revoke Scratch", "Cancel")
    assert server.host.accounts.tokens(owner.id)
    tab.press("Revoke Scratch", "Revoke it")
    tab.sees("You revoked the token that was in use here")
    assert not server.host.accounts.tokens(owner.id)


def test_a_page_on_another_origin_changes_and_reads_nothing(chromium, server, owner):
    class BlankPage(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<p>Another site")

    attempts = """async ([url, token]) => {
        const outcome = (attempt) => attempt.then(() => "answered", () => "blocked");
        const signed = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
        return [
            await outcome(fetch(`${url}/v1/host`)),
            await outcome(fetch(`${url}/v1/keys`, { method: "POST", headers: signed, body: '{"label": "x"}' })),
            await outcome(fetch(`${url}/v1/check`, { method: "POST", mode: "no-cors", body: new FormData() })),
            await outcome(Object.assign(new Image(), { src: `${url}/sample.jpg` }).decode()),
        ];
    }"""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), BlankPage) as other, chromium.new_context() as context:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        outcomes = page.evaluate(attempts, [server.url, owner.token])
        other.shutdown()
    assert outcomes == ["blocked"] * 4
    assert len(owner.request("GET", "/v1/owner").json()["keys"]) == 1
