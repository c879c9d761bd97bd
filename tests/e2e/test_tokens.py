"""Who gets in: tokens in every spelling, what each may do, and servers that have none."""

import base64
import hashlib
import re
import stat
import subprocess
import tomllib
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import pytest

from harness import telegraf
from harness.access import token
from harness.databases import Varve
from harness.paths import ROOT, VARVE
from harness.service import StartError

SECRET = "sésame: 100% +&=/"
PERMISSIONS = ("read", "write", "admin")
TOKENS = token(SECRET) + "".join(token(f"{can}-secret", can) for can in PERMISSIONS)
OPEN_PATHS = {"/ping", "/health", "/-/ready", "/-/healthy"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Varve]:
    server = Varve(tmp_path_factory.mktemp("varve"))
    server.configure(TOKENS)
    with server:
        yield server
        server.stop()


def basic(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def spellings(secret: str) -> list[tuple[str, dict[str, str]]]:
    """Each is parameters for the URL, and headers."""
    schemes = ["Bearer", "bearer", "Token", "TOKEN"]
    headers = [f"{scheme} {secret}" for scheme in schemes]
    headers += [f"Token me:{secret}", basic("me", secret), basic("", secret)]
    in_url = f"&u=me&p={quote(secret, safe='')}"
    return [
        *(("", {"Authorization": header}) for header in headers),
        (in_url, {}),
        # InfluxDB's Python client sends these unless told otherwise.
        (in_url, {"Authorization": basic("root", "root")}),
    ]


def run(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([VARVE, *arguments], capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    "target",
    [
        *telegraf.WRITE_TARGETS.values(),
        "/query?q=SHOW+DATABASES",
        "/api/v1/query?query=1",
        "/api/v1/admin/tsdb/delete_series?match[]=nothing",
    ],
)
def test_a_secret_works_in_every_spelling_and_a_near_miss_in_none(
    guarded: Varve, target: str
) -> None:
    def statuses(secret: str) -> set[int]:
        return {
            guarded.request("POST", target + parameters, b"", headers).status
            for parameters, headers in spellings(secret)
        }

    assert statuses(SECRET) in ({200}, {204})
    digest = hashlib.sha256(SECRET.encode()).hexdigest()
    for wrong in ("", SECRET[:-1], SECRET + "x", SECRET.upper(), digest):
        assert statuses(wrong) == {401}


@pytest.mark.parametrize("header", ["Basic", "Basic !!!", "Basic Og==", "Digest read-secret", ":"])
def test_a_malformed_header_is_no_token(guarded: Varve, header: str) -> None:
    assert guarded.request("GET", "/metrics", headers={"Authorization": header}).status == 401


def test_every_route_but_the_health_checks_needs_a_token(guarded: Varve) -> None:
    table = (ROOT / "server/api/api.cpp").read_text()
    routes = re.findall(r'\{"(/[^"]*)",\s+k(Get|Post)', table)
    assert len(routes) >= 26
    for path, method in routes:
        reply = guarded.request(method.upper(), path.replace("*", "job"))
        assert (reply.status < 300) if path in OPEN_PATHS else (reply.status == 401), path
    assert guarded.request("GET", "/-/healthy").status == 200


@pytest.mark.parametrize(
    "method, target, needed",
    [
        *(("POST", target, "write") for target in telegraf.WRITE_TARGETS.values()),
        ("POST", "/api/v1/write?get_vm_proto_version=1", "write"),
        ("POST", "/query?q=CREATE+DATABASE+d", "write"),
        ("GET", "/query?q=SHOW+DATABASES", "read"),
        ("GET", "/api/v1/query?query=1", "read"),
        ("GET", "/api/v1/query_range?query=1&start=0&end=1&step=1", "read"),
        ("GET", "/api/v1/series?match[]=m", "read"),
        ("GET", "/api/v1/labels", "read"),
        ("GET", "/api/v1/label/job/values", "read"),
        ("GET", "/api/v1/export?match[]=m", "read"),
        ("GET", "/api/v1/metadata", "read"),
        ("GET", "/api/v1/rules", "read"),
        ("GET", "/api/v1/status/tsdb", "read"),
        ("GET", "/api/v1/status/retention", "read"),
        ("GET", "/api/v1/status/jobs", "read"),
        ("GET", "/metrics", "read"),
        ("POST", "/api/v1/admin/tsdb/delete_series?match[]=m", "admin"),
        ("POST", "/api/v1/admin/compact", "admin"),
        ("POST", "/-/reload", "admin"),
    ],
)
def test_a_request_takes_its_own_permission(
    guarded: Varve, method: str, target: str, needed: str
) -> None:
    for can in PERMISSIONS:
        reply = guarded.using(f"{can}-secret").request(method, target)
        if can == needed:
            assert reply.status in (200, 204)
        else:
            assert reply.status == 403
            assert needed in reply.text


@pytest.mark.parametrize("secret, status", [(None, 401), ("read-secret", 403)])
def test_a_denial_is_in_each_clients_words(guarded: Varve, secret: str | None, status: int) -> None:
    replies = {
        output: telegraf.flush(guarded.using(secret), output, ["denied f=1"])
        for output in telegraf.WRITE_TARGETS
    }
    assert {reply.status for reply in replies.values()} == {status}
    # Told in JSON, this output of Telegraf would drop its data.
    assert replies["influxdb"].headers["content-type"].startswith("text/plain")
    challenge = replies["influxdb"].headers.get("www-authenticate")
    assert challenge == (None if secret else 'Basic realm="Varve"')
    assert replies["influxdb_v2"].json()["code"] == ("forbidden" if secret else "unauthorized")
    assert "token" in replies["influxdb_v3"].json()["error"]
    assert guarded.using(SECRET).export("denied_f") == []


def test_a_stranger_is_refused_before_its_body_is_sent(guarded: Varve) -> None:
    with guarded.connect() as connection:
        connection.socket.sendall(
            connection.head("POST", "/write", 2**20, {"Expect": "100-continue"})
        )
        assert connection.read_reply().status == 401


def test_a_connection_remembers_no_token(guarded: Varve) -> None:
    with guarded.connect() as connection:
        known = {"Authorization": "Bearer read-secret"}
        assert connection.request("GET", "/metrics", headers=known).status == 200
        assert connection.request("GET", "/metrics").status == 401


def test_no_secret_is_logged_repeated_or_stored(varve: Varve) -> None:
    varve.kill()
    varve.configure(token("hunter2-right"))
    varve.start()
    owner = varve.using("hunter2-right")
    seen = []
    for secret in ("hunter2-right", "hunter2-wrong"):
        for parameters, headers in spellings(secret):
            for target in ("/write?", "/nowhere?", "/api/v1/admin/tsdb/delete_series?match[]=m"):
                seen.append(varve.request("POST", target + parameters, b"", headers).text)
    for slip in ('sha256 = "hunter2"', "sha256 = hunter2", 'secret = "hunter2"', "varve_hunter2"):
        varve.configure(f'[[token]]\ncan = ["read"]\n{slip}\n')
        reply = owner.request("POST", "/-/reload")
        assert reply.status == 400
        assert "varve.toml:3" in reply.text
        seen.append(reply.text)
    seen.append(owner.request("GET", "/metrics").checked().text)
    varve.stop()
    assert "deleted m" in varve.output()
    files = [path for path in varve.data.rglob("*") if path.is_file()]
    seen += [varve.output(), *(path.read_text("latin-1") for path in files)]
    assert not [text for text in seen if "hunter2" in text]


@pytest.mark.parametrize("match", [None, '{db="home"}', "{db=~'ho.e', note!=\"a\\\\b\"}"])
def test_a_new_token_works_as_printed(varve: Varve, match: str | None) -> None:
    flags = ["--can", "write,admin", *(["--match", match] if match else [])]
    printed = run("token", *flags).stdout
    (secret,) = re.findall(r"^varve_[0-9a-f]{48}$", printed, re.MULTILINE)
    assert secret not in run("token").stdout
    table = printed[printed.index("[[token]]") :]
    expected = {"sha256": hashlib.sha256(secret.encode()).hexdigest(), "can": ["write", "admin"]}
    assert tomllib.loads(table) == {"token": [expected | ({"match": match} if match else {})]}

    varve.kill()
    varve.configure(table)
    varve.start()
    assert varve.using(secret).write("m f=1", db="home").status == 204
    assert varve.using(secret).write("m f=1", db="work").status == (403 if match else 204)
    assert 'can "write", "admin"' in run("check", *varve.flags).stdout


@pytest.mark.parametrize("flag, value", [("--can", "raed"), ("--match", "{db="), ("--match", "")])
def test_a_bad_flag_makes_no_token(flag: str, value: str) -> None:
    result = run("token", flag, value)
    assert (result.returncode, result.stdout) == (2, "")
    assert flag in result.stderr


@pytest.mark.parametrize(
    "text, line, cause",
    [
        ('[[token]]\ncan = ["read"]', 1, "sha256"),
        (token("a").replace('sha256 = "', 'sha256 = "0'), 2, "64 hexadecimal"),
        (token(""), 2, "empty secret"),
        (token("a", ""), 3, "can must list"),
        (token("a", "read delete"), 3, "can must list"),
        (token("a") + "mach = '{}'", 4, "did you mean 'match'"),
        (token("a", match=""), 4, "selector"),
        (token("a", match="sum(m)"), 4, "selector"),
        (token("a") + token("a"), 5, "line 1 has the same"),
        (token("a").replace("[[token]]", "[token]"), 1, "two brackets"),
    ],
)
def test_a_bad_token_is_an_error(tmp_path: Path, text: str, line: int, cause: str) -> None:
    (tmp_path / "varve.toml").write_text(text)
    result = run("check", "--config", tmp_path / "varve.toml")
    assert result.returncode == 2
    assert f"varve.toml:{line}: " in result.stderr
    assert cause in result.stderr


def test_a_reload_adds_and_revokes_even_on_an_open_connection(tmp_path: Path) -> None:
    varve = Varve(tmp_path)
    varve.configure(token("old"))
    with varve, varve.using("old").connect() as old, varve.using("new").connect() as new:
        assert [client.request("GET", "/metrics").status for client in (old, new)] == [200, 401]
        varve.configure(token("new"))
        old.request("POST", "/-/reload").checked()
        assert [client.request("GET", "/metrics").status for client in (old, new)] == [401, 200]


@pytest.mark.parametrize("host", ["", "0.0.0.0", "[::]"])
def test_beyond_loopback_it_does_not_start_without_a_token(tmp_path: Path, host: str) -> None:
    varve = Varve(tmp_path)
    varve.address = f"{host}:{varve.port}"
    with pytest.raises(StartError, match="`varve token`.*--no-auth"):
        varve.start()
    assert varve.process.returncode == 2
    assert not varve.data.exists()


def test_beyond_loopback_a_reload_cannot_take_the_last_token(tmp_path: Path) -> None:
    varve = Varve(tmp_path)
    varve.address = f":{varve.port}"
    varve.configure(token("only"))
    with varve:
        varve.configure("")
        reply = varve.using("only").request("POST", "/-/reload")
        assert (reply.status, "varve token" in reply.text) == (400, True)
        assert varve.write("m f=1").status == 401
        assert varve.using("only").metrics()["varve_config_last_reload_successful"] == 0
        varve.stop()
    assert "plain text" in varve.output()


def test_no_auth_opens_the_server_only_while_it_has_no_token(tmp_path: Path) -> None:
    varve = Varve(tmp_path)
    varve.configure("")
    varve.flags = [*varve.flags, "--no-auth"]
    with varve:
        assert varve.request("POST", "/write", b"m f=1", {"Host": "varve.example"}).status == 204
        varve.configure(token("new"))
        varve.request("POST", "/-/reload").checked()
        assert varve.write("m f=1").status == 401
        varve.stop()
    assert "anyone who can reach" in varve.output()


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://page.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1", "Sec-Fetch-Site": "same-site"},
        {"Host": "page.example", "Origin": "http://page.example"},
        {"Host": "page.example", "Sec-Fetch-Site": "same-origin"},
    ],
)
def test_without_tokens_a_foreign_page_gets_nowhere(varve: Varve, headers: dict[str, str]) -> None:
    varve.write("m f=1 1").checked()
    for method, target, body in (
        ("POST", "/write", b"m f=2 2"),
        ("POST", "/api/v1/admin/tsdb/delete_series?match[]=m_f", b""),
        ("GET", "/api/v1/export?match[]=m_f", b""),
        ("OPTIONS", "/write", b""),
    ):
        reply = varve.request(method, target, body, headers)
        assert reply.status == 403
        assert not [name for name in reply.headers if name.startswith("access-control")]
    assert varve.export() == ["m f=1 1000000000"]


def test_a_foreign_page_cannot_use_the_password_that_a_browser_remembers(guarded: Varve) -> None:
    def status(authorization: str, origin: str, parameters: str = "") -> int:
        headers = {"Authorization": authorization, "Host": "varve.example", "Origin": origin}
        return guarded.request("POST", "/write" + parameters, b"", headers).status

    assert status(basic("", SECRET), "http://varve.example") == 204
    assert status(basic("", SECRET), "http://page.example") == 403
    assert status(basic("", SECRET), "http://page.example", "?p=read-secret") == 403
    assert status(f"Bearer {SECRET}", "http://page.example") == 204


def test_data_files_are_private_whatever_the_umask(tmp_path: Path) -> None:
    class Careless(Varve):
        def command(self) -> list[str | Path]:
            return ["sh", "-c", 'umask 0; exec "$@"', "sh", *super().command()]

    with Careless(tmp_path) as varve:
        varve.write("m f=1").checked()
        varve.compact()
        varve.stop()
    paths = [varve.data, *varve.data.rglob("*")]
    assert any(path.suffix == ".chunk" for path in paths)
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in paths}
    assert modes == {(True, 0o700), (False, 0o600)}
