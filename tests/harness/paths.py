"""Where the binary, the outside data and fetched files are."""

import os
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VARVE = Path(os.environ.get("VARVE", ROOT / "build/varve")).resolve()
SHARED = ROOT.parent / "shared"
NAB = SHARED / "data/nab.lp.gz"
CACHE = ROOT / ".cache"


@cache
def is_sanitized() -> bool:
    """A sanitizer multiplies the binary's memory, so its size then says nothing."""
    return b"__sanitizer_" in VARVE.read_bytes()
