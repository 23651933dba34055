"""The package from the build folder, and a context on each device."""

import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

BUILD = Path(os.environ.get("MATSLICE_BUILD", Path(__file__).resolve().parents[2] / "build"))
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
