"""The .deb that scripts/package makes, unpacked outside the checkout."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness.databases import Varve
from harness.paths import NAB, ROOT

pytestmark = pytest.mark.shared

NOBODY = 65534
UNIT = "lib/systemd/system/varve.service"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def deb() -> Path:
    return Path(output_of(ROOT / "scripts/package").strip())


@pytest.fixture(scope="module")
def root(deb: Path) -> Iterator[Path]:
    # Other users cannot enter pytest's own folders.
    with tempfile.TemporaryDirectory() as folder:
        output_of("dpkg-deb", "--raw-extract", deb, folder)
        os.chmod(folder, 0o755)
        yield Path(folder)


class Unpacked(Varve):
    """Runs the unit's own command, with its paths under `folder`, and never as root."""

    def command(self) -> list[str | Path]:
        [start] = re.findall("^ExecStart=(.*)", (self.folder / UNIT).read_text(), re.MULTILINE)
        start = start.replace(" /", f" {self.folder}/")
        program, *flags = shlex.split(start.replace("$VARVE_FLAGS", f"--listen {self.address}"))
        state = self.folder / "var/lib/varve"
        state.mkdir(parents=True, exist_ok=True)
        if os.geteuid() != 0:
            return [self.folder / "usr/bin" / program, *flags]
        shutil.chown(state, NOBODY)
        as_nobody = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        return [*as_nobody, self.folder / "usr/bin" / program, *flags]


def test_it_takes_real_data_and_answers_as_an_ordinary_user(root: Path) -> None:
    with Unpacked(root) as varve:
        varve.request("POST", "/write", NAB.read_bytes(), {"Content-Encoding": "gzip"}).checked()
        varve.stop()
        varve.start()
        # The file repeats 49 of its times.
        window = varve.window('{__name__=~".+"}[10y]', 1_451_606_400)
        assert sum(map(len, window.values())) == 321_206 - 49
        assert "<title>Varve</title>" in varve.request("GET", "/").checked().text
        varve.stop()
    owners = {path.stat().st_uid for path in (root / "var/lib/varve").iterdir()}
    assert owners == {os.geteuid() or NOBODY}


def test_it_depends_on_the_package_of_every_library_that_it_links(deb: Path, root: Path) -> None:
    depends = re.findall(r"(?:^|, )([^ ,]+)", output_of("dpkg-deb", "--field", deb, "Depends"))
    needed = re.findall(r"NEEDED +(\S+)", output_of("objdump", "-p", root / "usr/bin/varve"))
    assert len(needed) > 5
    for library in set(needed) - {path.name for path in root.glob("usr/lib/varve/*")}:
        owners = re.findall(r"^[^:]+", output_of("dpkg", "-S", f"*/{library}"), re.MULTILINE)
        names = output_of("dpkg-query", "--show", "-f", "${Package} ${Provides} ", *owners)
        assert set(re.split("[ ,]", names)) & set(depends), library


def test_it_brings_the_runtime_of_its_compiler(root: Path) -> None:
    loaded = dict(re.findall(r"(\S+) => (\S+)", output_of("ldd", root / "usr/bin/varve")))
    for library in ("libstdc++.so.6", "libgcc_s.so.1"):
        assert Path(loaded[library]).samefile(root / "usr/lib/varve" / library)


def test_it_makes_the_user_first_and_never_removes_data(root: Path) -> None:
    install = (root / "DEBIAN/postinst").read_text()
    assert install.index("systemd-sysusers") < install.index("deb-systemd-invoke")
    assert not any("/var/lib/varve" in path.read_text() for path in root.glob("DEBIAN/*rm"))
    kept = (root / "DEBIAN/conffiles").read_text().split()
    assert kept == ["/etc/default/varve", "/etc/varve/varve.toml"]


def test_systemd_accepts_the_unit_and_finds_it_hardened(root: Path, tmp_path: Path) -> None:
    unit = tmp_path / "varve.service"
    unit.write_text((root / UNIT).read_text().replace("=varve ", f"={root}/usr/bin/varve "))
    verify = ["systemd-analyze", "verify", "--man=no", str(unit)]
    result = subprocess.run(verify, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    # Its exposure runs from 0 to 100, and an ordinary unit has 96.
    output_of("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


def test_the_configuration_s_examples_are_valid(root: Path, tmp_path: Path) -> None:
    text = re.sub(r"(?m)^#(?=\S)", "", (root / "etc/varve/varve.toml").read_text())
    text = re.sub(r'(?m)^sha256 = ".*"', f'sha256 = "{"5" * 64}"', text)
    config = tmp_path / "varve.toml"
    config.write_text(text.replace("/etc/varve/", ""))
    files = ["-out", f"{tmp_path}/fullchain.pem", "-keyout", f"{tmp_path}/key.pem"]
    output_of("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=a", *files)
    assert "\n[bucket]\n" in text
    assert 'db="home"' in output_of(root / "usr/bin/varve", "check", "--config", config)


def test_the_man_page_has_every_flag(root: Path) -> None:
    page = output_of("zcat", root / "usr/share/man/man1/varve.1.gz").replace("\\-", "-")
    verbs = re.findall(r"(?m)^\.SS (\w+)", page)
    assert {"serve", "check"} <= set(verbs)
    meanings = re.findall(r"(?m)^\.TP\n\.B .*\n(.*)", page)
    assert meanings and all(re.match(r"\\&\S", meaning) for meaning in meanings)
    for verb, section in zip(verbs, page.split("\n.SS ")[1:]):
        flags = set(re.findall(r"--[\w-]+", output_of(root / "usr/bin/varve", verb, "--help")))
        assert flags - set(re.findall(r"--[\w-]+", section)) == {"--help"}


def test_it_holds_the_grafana_files_and_the_manual(root: Path) -> None:
    for source, packed in (("grafana", "usr/share/varve"), ("docs", "usr/share/doc/varve")):
        output_of("diff", "--recursive", ROOT / source, root / packed / source)
