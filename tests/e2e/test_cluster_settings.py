"""How the [bucket] section and its variables are read, and what is refused."""

import json
import socket
from pathlib import Path

import pytest

from harness.cluster import bucket_table
from harness.command import Run, run

SECRET = "hunter2"
URL = '[bucket]\nnode = "a"\nurl = '
NODE = '[bucket]\nurl = "http://host/b"\nnode = '
GOOD = NODE + '"a"\n'


def check(folder: Path, text: str) -> Run:
    (folder / "varve.toml").write_text(text)
    return run("check", "--config", folder / "varve.toml")


def peers(count: int) -> str:
    return "peers = " + json.dumps([f"http://w{n}:8086" for n in range(count)])


@pytest.mark.parametrize(
    "text, line, cause",
    [
        ("[[bucket]]", 1, "write [bucket], with one bracket"),
        (f'bucket = "http://me:{SECRET}@host/b"', 1, "bucket must be a table"),
        ('url = "http://host/b"', 1, "put it below a [bucket] line"),
        ('\n[bucket]\nnode = "a"', 2, "needs both url and node"),
        ('\n[bucket]\nurl = "http://host/b"', 2, "needs both url and node"),
        (URL + "5", 3, 'url must be like "https://host/bucket"'),
        (URL + '"s3://b/folder"', 3, 'url must be like "https://host/bucket"'),
        (URL + '"http://host/"', 3, "url must name a bucket"),
        (URL + '"http://host/b/../c"', 3, "url must be like"),
        (URL + '"http://host/b/my folder"', 3, "only letters, digits and .-_"),
        (URL + f'"http://me:{SECRET}@host/b"', 3, "no credentials"),
        (URL + f'"http://host/b?X-Amz-Signature={SECRET}"', 3, "no credentials"),
        *(
            (URL + f'"http://{host}/b"', 3, "url must be like")
            for host in ("h:99999", "h:abc", "[")
        ),
        (URL + '"https://a.b.s3.eu-west-1.amazonaws.com"', 3, "s3.REGION.amazonaws.com/BUCKET"),
        (URL + '"https://bucket.vpce-1a.s3.eu-west-1.vpce.amazonaws.com"', 3, "must name a bucket"),
        (GOOD + 'peers = ["http://a:0"]', 4, "peers must list"),
        (NODE + '"-a"', 3, "no . or - first"),
        (NODE + "1", 3, "node must be a name"),
        (NODE + '""', 3, "node must be a name"),
        (NODE + '"a/b"', 3, "letters, digits and .-_"),
        (NODE + f'"{"a" * 64}"', 3, "up to 63"),
        (GOOD + 'roles = "write"', 4, "roles must list"),
        (GOOD + "roles = []", 4, "roles must list"),
        (GOOD + 'roles = [\n"write",\n"read"]', 6, '"write", "query" and "maintain"'),
        (GOOD + 'peers = "http://a:8086"', 4, "peers must list"),
        (GOOD + 'peers = [\n"http://a",\n"b:8086"]', 6, 'as in peers = ["http://a:8086"]'),
        (GOOD + f'peers = ["http://me:{SECRET}@a"]', 4, "no credentials"),
        pytest.param(GOOD + peers(257), 4, "at most 256 peers", id="too many peers"),
        (GOOD + "cache = 10", 4, "cache must be a size"),
        (GOOD + 'cache = "lots"', 4, "cache must be a size"),
        (GOOD + "upload_every = 60", 4, "upload_every must be a finite duration above zero"),
        (GOOD + 'upload_every = "soon"', 4, "upload_every must be a finite duration above zero"),
        (GOOD + 'upload_every = "0s"', 4, "upload_every must be a finite duration above zero"),
        (GOOD + 'upload_every = "forever"', 4, "upload_every must be a finite duration above zero"),
        (GOOD + "peer = []", 4, "did you mean 'peers'?"),
        (GOOD + 'max_disk = "1GiB"', 4, "put it at the top of the file"),
        (GOOD + f'secret_key = "{SECRET}"', 4, "unknown key 'secret_key'"),
        (GOOD + f"secret_key = {SECRET}", 4, "not valid TOML"),
        (URL + f"http://me:{SECRET}@host/b", 3, "quotes"),
        (GOOD + f'peers = ["http://me:{SECRET}@a]', 4, "quotes"),
        (GOOD + f"AWS_SECRET_ACCESS_KEY={SECRET}", 4, "quotes"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path: Path, text: str, line: int, cause: str) -> None:
    done = check(tmp_path, text + "\n")
    assert done.code == 2
    assert f"varve.toml:{line}: " in done.err and cause in done.err
    assert SECRET not in done.out + done.err


@pytest.mark.parametrize(
    "text",
    [
        URL + '"https://varve.s3.eu-west-1.amazonaws.com"',
        URL + '"https://s3.eu-west-1.amazonaws.com/with.dots/and/folders/"',
        URL + '"http://[::1]:9000/varve"',
        NODE + f'"{"a" * 63}"',
        GOOD + 'roles = ["query"]\ncache = "1GB"\nupload_every = "1m30s"',
        pytest.param(GOOD + peers(256), id="the most peers"),
        "\ufeff" + GOOD.replace("\n", "\r\n"),
    ],
)
def test_a_good_section_is_checked_without_credentials_or_a_store(
    tmp_path: Path, text: str
) -> None:
    assert "is valid" in check(tmp_path, text).checked().out


def test_a_check_shows_how_the_section_was_read(tmp_path: Path) -> None:
    said = check(tmp_path, GOOD + 'peers = ["http://a/", "http://b", "http://a"]').checked().out
    assert 'The node "a" keeps its history in http://host/b/, and has 2 peers.' in said


@pytest.mark.parametrize(
    "name, value, cause",
    [
        ("AWS_ACCESS_KEY_ID", "", "needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
        ("AWS_SECRET_ACCESS_KEY", " ", "needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
        ("AWS_SESSION_TOKEN", f"{SECRET}\nX-Other: 1", "AWS_SESSION_TOKEN holds a control"),
        ("VARVE_TOKEN", f"{SECRET}\nX-Other: 1", "VARVE_TOKEN holds a control"),
    ],
)
def test_a_bad_variable_is_named_and_stops_the_start(
    tmp_path: Path, name: str, value: str, cause: str
) -> None:
    variables = {"AWS_ACCESS_KEY_ID": SECRET, "AWS_SECRET_ACCESS_KEY": SECRET, name: value}
    flags = [f"--config={tmp_path}/varve.toml", f"--data={tmp_path}/data", "--listen=127.0.0.1:0"]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/varve"
        (tmp_path / "varve.toml").write_text(bucket_table(url, "a"))
        done = run("serve", *flags, **variables)
    assert done.code != 0 and cause in done.err
    assert SECRET not in done.out + done.err
