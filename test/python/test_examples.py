"""The programs in docs/examples."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import matslice

EXAMPLES = Path(__file__).resolve().parents[2] / "docs/examples"
pytestmark = pytest.mark.release_build


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, timeout=600, **options)


@pytest.mark.parametrize("compiler", [["cc", "-Wall", "-Werror"], ["nvcc", "-DWITH_CUDA"]])
def test_the_c_program_embeds_the_installed_library(build_dir, tmp_path, compiler):
    if not shutil.which(compiler[0]):
        pytest.skip(f"{compiler[0]} is missing")
    output_of("meson", "install", "-C", build_dir, "--no-rebuild", "--destdir", tmp_path)
    package = next(tmp_path.rglob("matslice.pc"))
    prefix = f"--define-variable=prefix={next(tmp_path.rglob('include')).parent}"
    flags = output_of("pkg-config", prefix, "--cflags", "--libs", package).split()
    output_of(*compiler, EXAMPLES / "embed.c", *flags, "-o", tmp_path / "embed")
    environment = os.environ | {"LD_LIBRARY_PATH": str(package.parents[1])}
    output = output_of(tmp_path / "embed", EXAMPLES / "ratings.mtx", env=environment)

    batches = matslice.open(EXAMPLES / "ratings.mtx").batches(4, shuffle=True)
    expected = [" ".join(map(str, batch.rows)) for _ in range(2) for batch in batches]
    assert re.findall(r"rows (.*) sum to 4\.000", output) == expected
    on_gpu = compiler[0] == "nvcc" and matslice.device_count() > 0
    assert bool(re.search(r"[1-9]\d* allocations on the GPU, 0 bytes left", output)) == on_gpu


def test_the_autoencoder_learns():
    pytest.importorskip("torch")
    output = output_of(sys.executable, EXAMPLES / "autoencoder.py")
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", output)]
    assert len(losses) == 8
    assert losses[-1] < losses[0] / 2


def test_the_cluster_slices_and_reports():
    pytest.importorskip("distributed")
    output = output_of(sys.executable, EXAMPLES / "cluster.py")
    for words in ("600 x 300 float32, csr", "a row sums to 100.0", "summed over 2 contexts"):
        assert words in output
