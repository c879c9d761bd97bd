"""What a node asks of its store, seen on the way to a real one."""

import hashlib
import random
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness.cluster import Store, bucket_table, node
from harness.connection import Reply
from harness.relay import Relay, Request
from harness.service import StartError

pytestmark = pytest.mark.peers

LINE = "m value=1 1000000000"


@pytest.fixture
def relay(store: Store) -> Iterator[Relay]:
    with Relay(store) as running:
        yield running


def test_a_listing_is_followed_past_its_first_page(
    store: Store, relay: Relay, tmp_path: Path
) -> None:
    with node(tmp_path / "a", bucket_table(store.url_of(tmp_path.name), "a")) as writer:
        writer.write(LINE, "ns").checked()
        writer.compact()
        expected = writer.export()
    # These sort before all that Varve keeps there, and fill a page.
    store.put_empty(f"{tmp_path.name}/state/[0001-1000]")
    url = f"{relay.url}/varve/{tmp_path.name}"
    with node(tmp_path / "reader", bucket_table(url, "reader", "query")) as reader:
        assert len(expected) == 1 and reader.export() == expected
    assert any("continuation-token=" in request.target for request in relay.requests)


def test_a_session_token_is_sent_and_signed_and_never_shown(
    store: Store, relay: Relay, tmp_path: Path
) -> None:
    credentials = store.temporary_credentials()
    varve = node(tmp_path, bucket_table(f"{relay.url}/varve/{tmp_path.name}", "a"))
    varve.variables = credentials | {"AWS_SESSION_TOKEN": ""}
    with pytest.raises(StartError, match="the store answered 403") as refusal:
        varve.start()
    relay.requests.clear()

    varve.variables = credentials
    with varve:
        varve.write(LINE, "ns").checked()
        varve.compact()
        assert len(varve.export()) == 1
        shown = str(refusal.value) + varve.output() + varve.request("GET", "/metrics").text
        varve.stop()
    assert not any(secret in shown for secret in credentials.values())
    assert {request.method for request in relay.requests} >= {"GET", "PUT", "DELETE"}
    for request in relay.requests:
        headers = request.headers
        assert headers["x-amz-security-token"] == credentials["AWS_SESSION_TOKEN"]
        assert headers["x-amz-content-sha256"] == hashlib.sha256(request.body).hexdigest()
        # The store has checked the signature. Amazon's also wants all these headers under it.
        signed = headers["authorization"].partition("SignedHeaders=")[2].partition(",")[0]
        assert {name for name in headers if name.startswith("x-amz-")} <= set(signed.split(";"))


@pytest.mark.parametrize(
    "ending",
    [b"<Error><Code>InternalError</Code></Error>", b""],
    ids=["error", "nothing"],
)
def test_an_upload_that_fails_after_its_200_is_tried_again(
    relay: Relay, tmp_path: Path, ending: bytes
) -> None:
    failures = [Reply(200, {}, b'<?xml version="1.0" encoding="UTF-8"?>\n   ' + ending)]

    def answer(request: Request) -> Reply:
        completes = request.method == "POST" and "uploadId=" in request.target
        return failures.pop() if completes and failures else relay.forward(request)

    relay.answer = answer
    rng = random.Random(1)
    lines = [f"big,s={s} value={rng.random()} {t}" for s in range(100) for t in range(9000)]
    with node(tmp_path, bucket_table(f"{relay.url}/varve/{tmp_path.name}", "a")) as varve:
        varve.write("\n".join(lines), "ns").checked()
        varve.compact()
        assert not failures
        assert varve.export('{s="0"}') == sorted(lines[:9000])


def test_a_listing_that_is_cut_off_is_not_believed(relay: Relay, tmp_path: Path) -> None:
    def answer(request: Request) -> Reply:
        reply = relay.forward(request)
        if "list-type=" not in request.target:
            return reply
        return Reply(200, {}, reply.body.partition(b"<IsTruncated>")[0])

    url = f"{relay.url}/varve/{tmp_path.name}"
    with node(tmp_path / "a", bucket_table(url, "a")) as writer:
        writer.write(LINE, "ns").checked()
        writer.compact()
    relay.answer = answer
    # It may fail as it starts, or at the query.
    with pytest.raises(RuntimeError, match=relay.url):
        with node(tmp_path / "reader", bucket_table(url, "reader", "query")) as reader:
            reader.export()
