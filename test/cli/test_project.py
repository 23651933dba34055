"""What is built: the installed library, the manual's example, and the benchmark."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
pytestmark = pytest.mark.release_build


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.mark.parametrize("static", [False, True])
def test_the_manuals_example_links_against_an_installation(build_dir, tmp_path, static):
    output_of("meson", "install", "-C", build_dir, "--no-rebuild", "--destdir", tmp_path)
    package = next(tmp_path.rglob("matslice.pc"))
    libraries, prefix = package.parents[1], next(tmp_path.rglob("include")).parent
    flags = output_of(
        "pkg-config",
        f"--define-variable=prefix={prefix}",
        "--cflags",
        "--libs",
        package,
        *["--static"] * static,
    ).split()
    if static:
        flags[flags.index("-lmatslice")] = "-l:libmatslice.a"
    source = re.search(r"```c\n(.*?)```", (ROOT / "docs/c-api.md").read_text(), re.DOTALL)[1]
    output_of(
        "cc",
        "-std=c11",
        "-Wall",
        "-Werror",
        "-xc",
        "-",
        "-xnone",
        "-o",
        tmp_path / "example",
        *flags,
        input=source,
    )
    environment = os.environ | {"LD_LIBRARY_PATH": str(libraries)}
    assert output_of(tmp_path / "example", env=environment) == "5 0\n0 2\n"


def test_the_benchmark_checks_and_reports_every_case(build_dir, tmp_path):
    program, report = build_dir / "tools/bench/matslice-bench", tmp_path / "bench.json"
    output_of(
        sys.executable,
        ROOT / "tools/bench/bench.py",
        "--program",
        program,
        "--cpu",
        "--scale",
        "0.01",
        "--json",
        report,
    )
    records = {record["case"]: record for record in json.loads(report.read_text())}
    for name in ("batch-4096", "rows-x-cols", "embed-zipf-repeatable", "epoch-file", "python-csr"):
        assert records[name]["ratio"] == records[name]["time_us"] / records[name]["baseline_us"]
