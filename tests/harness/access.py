"""Tokens and certificates, made without Varve's help."""

import hashlib
import json
import subprocess
from pathlib import Path

TLS_TABLE = '[tls]\ncert_file = "cert.pem"\nkey_file = "key.pem"\n'


def token(secret: str, can: str = "read write admin", match: str | None = None) -> str:
    """A [[token]] table."""
    digest = hashlib.sha256(secret.encode()).hexdigest()
    table = f'[[token]]\nsha256 = "{digest}"\ncan = {json.dumps(can.split())}\n'
    return table if match is None else f"{table}match = '{match}'\n"


def openssl(folder: Path, arguments: str) -> None:
    subprocess.run(["openssl", *arguments.split()], cwd=folder, check=True, capture_output=True)


def make_certificate(folder: Path, name: str = "first", more_arguments: str = "") -> Path:
    """Writes the two files of TLS_TABLE, for 127.0.0.1, and returns the certificate's path."""
    folder.mkdir(parents=True, exist_ok=True)
    openssl(
        folder,
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2 -keyout key.pem "
        f"-out cert.pem -subj /CN={name} -addext subjectAltName=IP:127.0.0.1 {more_arguments}",
    )
    return folder / "cert.pem"
