"""The benchmark and its chart."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

BENCH = Path(__file__).resolve().parents[2] / "tools/bench"
pytestmark = pytest.mark.release_build


@pytest.fixture
def bench(build_dir, tmp_path, monkeypatch):
    """Runs it small and on the CPU, and returns the records by case."""
    monkeypatch.chdir(tmp_path)

    def run(*cases):
        program = build_dir / "tools/bench/matslice-bench"
        options = ["--program", program, "--cpu", "--scale", "0.01", "--json", "bench.json"]
        subprocess.run([sys.executable, BENCH / "bench.py", *options, *cases], check=True)
        return {record["case"]: record for record in json.loads(Path("bench.json").read_text())}

    return run


def test_the_benchmark_checks_and_reports_every_case(bench):
    records = bench()
    for name in ("batch-4096", "rows-x-cols", "embed-zipf-repeatable", "epoch-file", "python-csr"):
        assert records[name]["ratio"] == records[name]["time_us"] / records[name]["baseline_us"]


def test_patterns_choose_among_the_cases_of_every_group(bench):
    assert set(bench("t?ny", "*-file", "*-named")) == {"tiny", "epoch-file", "python-named"}
    with pytest.raises(subprocess.CalledProcessError):
        bench("nothing")


def test_the_chart_names_the_cases_and_what_was_measured(bench):
    records = bench("tiny", "column")
    subprocess.run([sys.executable, BENCH / "chart.py", "bench.json", "chart.svg"], check=True)
    texts = set(ElementTree.parse("chart.svg").getroot().itertext())
    assert {*records, "matslice"} <= texts
    assert "PyTorch" not in texts
