"""The fuzz targets still build, and hold on their seeds."""

import subprocess
from pathlib import Path

import pytest

SEEDS = Path(__file__).resolve().parents[1] / "fuzz" / "seeds"
TARGETS = sorted(folder.name for folder in SEEDS.iterdir())


def test_every_target_has_seeds(build_dir):
    assert (
        subprocess.check_output([build_dir / "test/fuzz/matslice-fuzz"], text=True).split()
        == TARGETS
    )


@pytest.mark.parametrize("target", TARGETS)
def test_seeds_replay(build_dir, target):
    command = [build_dir / "test/fuzz/matslice-fuzz", f"--target={target}"]
    subprocess.run([*command, *(SEEDS / target).iterdir()], check=True)
