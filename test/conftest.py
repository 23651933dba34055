"""Fixtures that every Python test can use."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def build_dir() -> Path:
    """The Meson build folder: $MATSLICE_BUILD, or else build/."""
    return Path(os.environ.get("MATSLICE_BUILD", ROOT / "build")).resolve()


@pytest.fixture(scope="session")
def program(build_dir: Path) -> Path:
    """The matslice program. A missing one is a failure, so that no run passes by skipping."""
    path = build_dir / "matslice"
    if not path.is_file():
        pytest.fail(f"{path} is missing: run ./dev build, or set MATSLICE_BUILD", pytrace=False)
    return path


@pytest.fixture(scope="session")
def shared_data() -> Path:
    """Real files that other people made. They are not part of the repository."""
    path = ROOT.parent / "shared" / "data"
    if not path.is_dir():
        pytest.skip(f"{path} is missing")
    return path
