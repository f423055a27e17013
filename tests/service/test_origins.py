"""A page on another origin cannot use a local server. page/test_accounts.py tries the same from a real browser."""

import pytest

from underprint.errors import OptionError
from underprint.service.settings import Settings


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.rebound.example"},
        {"Host": "[::1"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_origins_are_refused_even_with_a_token(owner, headers):
    for method, path in [("GET", "/v1/owner"), ("GET", "/"), ("POST", "/v1/check"), ("OPTIONS", "/v1/mark")]:
        answer = owner.request(method, path, headers=headers)
        assert answer.status == 403 and "Access-Control-Allow-Origin" not in answer.headers


def test_our_own_page_is_served_under_any_loopback_name(owner):
    for host in ("localhost:8000", "127.0.0.1:8000", "[::1]:8000"):
        headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
        assert owner.request("GET", "/v1/owner", headers=headers).status == 200


def test_a_container_s_probe_is_answered_under_any_name(public):
    for method in ("GET", "HEAD"):
        assert public.request(method, "/health", headers={"Host": "pod-7:8000"}).status == 200
    assert public.request("GET", "/metrics", headers={"Host": "pod-7:8000"}).status == 403


def test_another_site_may_link_to_the_page_but_not_frame_it(public):
    page = public.request("GET", "/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert page.status == 200 and "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert (
        public.request("GET", "/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}).status == 403
    )


@pytest.mark.parametrize(
    "settings", [{"address": "0.0.0.0"}, {"url": "http://marks.example"}, {"url": "marks.example"}]
)
def test_tokens_never_cross_a_network_in_the_clear(settings):
    with pytest.raises(OptionError, match="'url'"):
        Settings(**settings)
