"""An environment for each peer, since their requirements conflict with ours and each other's."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.trial import BenchmarkFailed

PEERS_FOLDER = Path(__file__).parent / ".peers"
_REQUIREMENTS = Path(__file__).parent / "requirements"
_PASSED_ON = ("PATH", "HOME", "LANG", "LC_ALL", "TMPDIR")


def programs(name: str) -> Path:
    """The environment's `bin` folder. It is made on first use, and again when its pins change."""
    folder, pins = PEERS_FOLDER / name, _REQUIREMENTS / f"{name}.txt"
    installed = folder / "installed.txt"
    if not installed.exists() or installed.read_text() != pins.read_text():
        print(f"Installing {name}", file=sys.stderr)
        _uv("venv", "--clear", "--python", sys.executable, folder)
        _uv("pip", "sync", "--python", folder, pins)
        shutil.copy(pins, installed)
    return folder / "bin"


def plain_environment() -> dict[str, str]:
    """The caller's own variables could hold keys, or point a tool at a real project."""
    return {name: os.environ[name] for name in _PASSED_ON if name in os.environ}


def _uv(*arguments: str | Path) -> None:
    uv = shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv")
    if uv is None:
        raise BenchmarkFailed("The peers are installed with uv. Run `pip install uv` first.")
    subprocess.run([uv, "--quiet", *arguments], check=True)
