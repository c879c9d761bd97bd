"""Where the binary, the outside data and fetched files are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VARVE = Path(os.environ.get("VARVE", ROOT / "build/varve")).resolve()
SHARED = ROOT.parent / "shared"
NAB = SHARED / "data/nab.lp.gz"
CACHE = ROOT / ".cache"
