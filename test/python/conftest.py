"""The package from the build folder, a context on each device, and a copy of the sources."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MATSLICE_BUILD", ROOT / "build"))
PACKAGE_PATH = str(BUILD.resolve() / "python")

# For this process, and for those that tests start.
sys.path.insert(0, PACKAGE_PATH)
os.environ["PYTHONPATH"] = PACKAGE_PATH

import matslice  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def need_gpu():
    if matslice.device_count() == 0:
        if os.environ.get("MATSLICE_REQUIRE_GPU") == "1":
            pytest.fail("there is no GPU, and MATSLICE_REQUIRE_GPU=1", pytrace=False)
        pytest.skip("there is no GPU")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        need_gpu()
    return request.param


@pytest.fixture
def context(device):
    return matslice.Context(device)


@pytest.fixture
def gpu():
    """A context on the GPU, for tests that mean nothing on the CPU."""
    need_gpu()
    return matslice.Context("cuda")


@pytest.fixture
def source(tmp_path):
    """The working tree, as a repository of its own."""
    folder = tmp_path / "source"
    listing = ["git", "ls-files", "-zco", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for step in ("init -q", "add .", "-c user.name=test -c user.email= commit -qm All"):
        subprocess.run(["git", *step.split()], cwd=folder, check=True)
    return folder


@pytest.fixture
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
