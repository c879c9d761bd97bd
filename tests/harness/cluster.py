"""A real S3-compatible store on loopback, and nodes that share it."""

import json
import subprocess
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from harness import packages
from harness.databases import Varve
from harness.service import PATIENCE_SECONDS, Service

ACCESS_KEY = "test-access-key"
SECRET_KEY = "test/secret+key"
CREDENTIALS = {"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY}
ALL_ROLES = "write query maintain"


class Store(Service):
    """MinIO, with the bucket `varve`."""

    ready_path = "/minio/health/cluster"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.objects = self.data / "varve"  # It keeps a folder for each.
        self.objects.mkdir(parents=True)
        self.variables = {
            "MINIO_ROOT_USER": ACCESS_KEY,
            "MINIO_ROOT_PASSWORD": SECRET_KEY,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
            "MINIO_DOMAIN": "s3.store.localhost",
            "HOME": str(folder),
        }

    def command(self) -> list[str | Path]:
        minio = packages.conda_program("minio-server", "minio")
        return [minio, "server", "--quiet", "--address", self.address, self.data]

    def url_of(self, prefix: str) -> str:
        return f"{self.url}/varve/{prefix}"

    def put_empty(self, keys: str) -> None:
        """`keys` may hold one of curl's ranges, as in "a[1-9]"."""
        self._curl("s3", "--request", "PUT", "--data", "", self.url_of(keys))

    def temporary_credentials(self) -> dict[str, str]:
        """The variables for a key that works only with its session token."""
        form = "Action=AssumeRole&Version=2011-06-15"
        answer = ElementTree.fromstring(self._curl("sts", "--data", form, f"{self.url}/"))
        elements = {
            "AWS_ACCESS_KEY_ID": "AccessKeyId",
            "AWS_SECRET_ACCESS_KEY": "SecretAccessKey",
            "AWS_SESSION_TOKEN": "SessionToken",
        }
        return {name: answer.findtext(f".//{{*}}{tag}", "") for name, tag in elements.items()}

    def _curl(self, service: str, *arguments: str) -> bytes:
        command = ["curl", "-sS", "--fail", "--fail-early", "--noproxy", "*", *arguments]
        command += ["--aws-sigv4", f"aws:amz:us-east-1:{service}"]
        command += ["--user", f"{ACCESS_KEY}:{SECRET_KEY}"]
        return subprocess.check_output(command, timeout=PATIENCE_SECONDS)


def bucket_table(
    url: str, name: str, roles: str = ALL_ROLES, peers: Iterable[str] = (), more: str = ""
) -> str:
    lists = f"roles = {json.dumps(roles.split())}\npeers = {json.dumps(list(peers))}\n"
    return f'[bucket]\nurl = "{url}"\nnode = "{name}"\n{lists}{more}\n'


def node(folder: Path, configuration: str) -> Varve:
    """It is not started yet."""
    varve = Varve(folder)
    varve.variables = dict(CREDENTIALS)
    varve.configure(configuration)
    return varve


class Cluster:
    """Two writers, a reader and a maintainer. `settings` follow each one's [bucket] section."""

    def __init__(self, folder: Path, url: str, settings: str = "") -> None:
        roles = {"a": "write", "b": "write", "reader": "query", "maintainer": "maintain"}
        self.nodes = [node(folder / name, "") for name in roles]
        self.a, self.b, self.reader, self.maintainer = self.nodes
        self.writers = [self.a, self.b]
        for varve, (name, role) in zip(self.nodes, roles.items(), strict=True):
            peers = [writer.url for writer in self.writers]
            varve.configure(bucket_table(url, name, role, peers, settings))

    def __enter__(self) -> "Cluster":
        for varve in self.nodes:
            varve.start()
        return self

    def __exit__(self, *_: object) -> None:
        for varve in self.nodes:
            varve.kill()

    def compact(self) -> None:
        self.maintainer.compact()
