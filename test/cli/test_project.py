"""The benchmark."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
pytestmark = pytest.mark.release_build


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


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
