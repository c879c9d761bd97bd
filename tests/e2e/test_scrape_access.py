"""What Varve shows a target to be let in, and who may see the targets."""

import base64
import ssl

from harness.access import make_certificate, token
from harness.service import wait_until
from harness.targets import Page, ScrapingVarve, Targets


def test_credentials_reach_their_target_and_nothing_else(
    scraper: ScrapingVarve, site: Targets
) -> None:
    def basic(pair: str) -> str:
        return "Basic " + base64.b64encode(pair.encode()).decode()

    secret = scraper.folder / "secret"
    secret.write_text("\ufeffhunter1\r\n")
    cases: dict[str, tuple[dict[str, object], str]] = {
        "a": ({"basic_auth": {"username": "me", "password": "hunter:2"}}, basic("me:hunter:2")),
        "b": ({"basic_auth": {"username": "me", "password_file": "secret"}}, basic("me:hunter1")),
        "c": ({"authorization": {"type": "Key", "credentials": "hunter3"}}, "Key hunter3"),
        "d": ({"bearer_token": "hunter4"}, "Bearer hunter4"),
        "e": ({"authorization": {"credentials_file": "secret"}}, "Bearer hunter1"),
    }
    with Targets() as other:
        other.pages["moved"] = other.pages["proxied"] = Page("m 1\n")
        redirect = Page("", {"Location": f"http://{other.address}/moved"}, 302)
        scraper.scrape(
            *(site.job(name, "m 1\n", **keys) for name, (keys, _) in cases.items()),
            site.job("moved", redirect, bearer_token="hunter5"),
            site.job("stays", redirect, follow_redirects=False),
            site.job("proxied", "", proxy_url=f"http://me:hunter6@{other.address}"),
            site.job("refused", Page("", status=401), bearer_token="hunter7"),
            site.job("broken", "", bearer_token="hunter8\nX-Other: 1"),
            site.job("lost", "", bearer_token_file="none"),
        )
        assert scraper.next_page("moved") == scraper.next_page("proxied") == {"m": 1}
        assert "Authorization" not in other.requests["moved"].headers
        assert other.requests["proxied"].headers["Proxy-Authorization"] == basic("me:hunter6")
        assert "302" in scraper.await_error("stays")
    wait_until(lambda: cases.keys() <= site.requests.keys(), "all were asked")
    for name, (_, header) in cases.items():
        assert site.requests[name].headers["Authorization"] == header
    secret.write_text("hunter9")
    scraper.await_scrape("e")
    assert site.requests["e"].headers["Authorization"] == "Bearer hunter9"

    assert "401" in scraper.await_error("refused")
    assert "control character" in scraper.await_error("broken")
    assert 'none": No such file' in scraper.await_error("lost")
    shown = [
        scraper.request("GET", path).checked().text for path in ("/api/v1/targets", "/metrics")
    ]
    assert "hunter" not in "".join([*shown, scraper.output(), *scraper.export(format="jsonl")])


def test_only_a_token_that_reads_everything_sees_the_targets(scraper: ScrapingVarve) -> None:
    tokens = token("all", "read") + token("some", "read", '{job="a"}')
    scraper.reload(scraper.SETTINGS + tokens).checked()
    holders = [scraper.using(secret) for secret in ("all", "some", None)]
    assert [each.request("GET", "/api/v1/targets").status for each in holders] == [200, 403, 401]


def test_tls_checks_the_target_and_shows_a_certificate(scraper: ScrapingVarve) -> None:
    served = make_certificate(scraper.folder / "target")
    client = make_certificate(scraper.folder / "client", "client")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=client)
    context.load_cert_chain(served, served.with_name("key.pem"))
    context.verify_mode = ssl.CERT_REQUIRED
    own: dict[str, object] = {"cert_file": "client/cert.pem", "key_file": "client/key.pem"}
    trusting = {"ca_file": "target/cert.pem"}
    with Targets(context) as site:
        by_name = [{"targets": [f"localhost:{site.server_port}"]}]

        def job(name: str, tls: object, **keys: object) -> dict[str, object]:
            return site.job(name, "m 1\n", scheme="https", tls_config=tls, **keys)

        scraper.scrape(
            job("good", own | trusting),
            job("renamed", own | trusting | {"server_name": "127.0.0.1"}, static_configs=by_name),
            job("careless", own | {"insecure_skip_verify": True}),
            job("untrusted", own),
            job("misnamed", own | trusting, static_configs=by_name),
            job("anonymous", trusting),
            interval="500ms",
        )
        for name in ("good", "renamed", "careless"):
            assert scraper.next_page(name) == {"m": 1}
        assert "certificate" in scraper.await_error("untrusted")
        assert "localhost" in scraper.await_error("misnamed")
        assert scraper.await_error("anonymous")
        assert site.requests.keys() == {"good", "renamed", "careless"}
