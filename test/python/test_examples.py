"""The programs in docs/examples."""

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


@pytest.mark.parametrize(
    ("compiler", "static"),
    [("cc -Wall -Werror", False), ("cc -Wall -Werror", True), ("nvcc -DWITH_CUDA", False)],
)
def test_the_c_program_embeds_the_installed_library(installed, tmp_path, compiler, static):
    compiler = compiler.split()
    if not shutil.which(compiler[0]):
        pytest.skip(f"{compiler[0]} is missing")
    flags = output_of("pkg-config", "--cflags", "--libs", "matslice", *["--static"] * static)
    flags = flags.replace("-lmatslice", "-l:libmatslice.a") if static else flags
    output_of(*compiler, EXAMPLES / "embed.c", *flags.split(), "-o", tmp_path / "embed")
    output = output_of(tmp_path / "embed", EXAMPLES / "ratings.mtx")

    batches = matslice.open(EXAMPLES / "ratings.mtx").batches(4, shuffle=True)
    expected = [" ".join(map(str, batch.rows)) for _ in range(2) for batch in batches]
    assert re.findall(r"rows (.*) sum to 4\.000", output) == expected
    on_gpu = compiler[0] == "nvcc" and matslice.device_count() > 0
    assert bool(re.search(r"[1-9]\d* allocations on the GPU, 0 bytes left", output)) == on_gpu


def test_the_cluster_slices_and_reports():
    pytest.importorskip("distributed")
    output = output_of(sys.executable, EXAMPLES / "cluster.py")
    for words in ("600 x 300 float32, csr", "a row sums to 100.0", "summed over 2 contexts"):
        assert words in output
