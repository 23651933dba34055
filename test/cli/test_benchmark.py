"""The benchmark and the figures that the manual takes from it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
import scipy.sparse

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


def test_cases_of_each_kind_are_timed_beside_a_baseline(bench):
    """The manual's first command runs them all."""
    names = {"batch-4096", "rows-x-cols", "embed-zipf-repeatable", "epoch-genes", "python-csr"}
    names |= {"counts-128", "counts-listed-4096", "counts-unsorted-4096", "counts-mask-4096"}
    names |= {"counts-plain-4096", "cbow-101", "dataset-128", "top-2048", "embedding-1024"}
    records = bench(*names)
    assert set(records) == names
    assert all(r["time_us"] > 0 and r["baseline_us"] > 0 for r in records.values())


def test_whole_passes_have_their_baselines_and_a_peer_beside_them(bench):
    records = bench("passes")
    baselines = {name: records[name]["baseline"] for name in ("row-sum", "transpose", "hub-points")}
    assert baselines == {"row-sum": "read", "transpose": "scipy", "hub-points": "copy"}
    assert {"column-moments", "group-sums", "listed-csr", "hub-assign"} < set(records)
    assert all(r["ratio"] > 0 and r["scipy_us"] > 0 for r in records.values())


def test_operations_face_the_fastest_peer_that_has_them(bench):
    counts = np.random.default_rng(0).poisson(0.05, (3000, 3000))
    scipy.sparse.save_npz("mine.npz", scipy.sparse.csr_matrix(counts), compressed=False)
    records = bench("--counts", ".", "cpu-mine-*")
    assert "sklearn_us" in records["cpu-mine-column-moments"]
    assert "sklearn_us" not in records["cpu-mine-assign-points"]
    for record in records.values():
        assert record["baseline_us"] == min(record["scipy_us"], record.get("sklearn_us", np.inf))


def test_a_wrong_result_or_a_failing_peer_does_not_stop_the_other_cases(build_dir):
    script = f"""
import sys
sys.path.insert(0, {str(BENCH)!r})
import bench
from versus import arrays, ours
ours.LOGGED["normalize"] *= 1.1
ours.Ours.transpose = ours.Ours.copy
ours.Ours.assign = lambda self, *operands: self.matrix
arrays.ScikitLearn.reduce = lambda *operands, **options: 1 / 0
sys.exit(bench.main())
"""
    wrong = ["cpu-H-transpose", "cpu-H-assign-entry", "cpu-H-logged-csr", "cpu-H-batch-logged"]
    options = ["--program", build_dir / "tools/bench/matslice-bench", "--scale", "0.01"]
    command = [sys.executable, "-c", script, *options, *wrong, "cpu-H-column-mean"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert all(f"{case}: WrongResult" in done.stderr for case in wrong), done.stderr
    assert "cpu-H-column-mean: sklearn is left out: ZeroDivisionError" in done.stderr
    assert [line.split()[0] for line in done.stdout.splitlines()[3:]] == ["cpu-H-column-mean"]


def test_files_are_made_once_and_a_damaged_one_loses_no_other_case(bench, capfd):
    records = bench("--files", "kept", "file-h5ad", "file-gzip")
    assert all(r["ratio"] > 0 and r["stats"]["source_reads"]["count"] for r in records.values())
    (plain,) = Path("kept").glob("*/plain.h5ad")
    with h5py.File(plain, "r+") as file:
        file["X/data"][:1000] += 100
    with pytest.raises(subprocess.CalledProcessError):
        bench("--files", "kept", "file-h5ad", "file-gzip")
    assert "file-h5ad: WrongResult" in capfd.readouterr().err
    assert [r["case"] for r in json.loads(Path("bench.json").read_text())] == ["file-gzip"]


def test_the_table_gives_ratios_and_marks_a_missed_target(tmp_path):
    common = {"group": "csr", "device": "a card", "baseline": "floor", "baseline_us": 20}
    cases = {"quick": (22, 1.25), "slow": (30, 1.25), "free": (90, 0)}
    lines = [common | {"case": k, "time_us": t, "must": must} for k, (t, must) in cases.items()]
    program = tmp_path / "recorded"
    program.write_text("#!/bin/sh\n" + "".join(f"echo '{json.dumps(x)}'\n" for x in lines))
    program.chmod(0o755)
    command = [sys.executable, BENCH / "bench.py", "--program", program, *cases]
    table = subprocess.check_output(command, text=True).splitlines()[-3:]
    assert [line.split() for line in table] == [
        ["quick", "22.0", "20.0", "1.100", "1.25"],
        ["slow", "30.0", "20.0", "1.500", "1.25", "missed"],
        ["free", "90.0", "20.0", "4.500"],
    ]


def test_patterns_choose_among_the_cases_of_every_group(bench):
    assert set(bench("t?ny", "*-h5ad", "*-named")) == {"tiny", "file-h5ad", "python-named"}
    with pytest.raises(subprocess.CalledProcessError):
        bench("nothing")


def test_sizes_are_of_whole_files(bench):
    counts = np.random.default_rng(0).poisson(0.3, (10_000, 10_000 // 5))
    scipy.sparse.save_npz("mine.npz", scipy.sparse.csr_matrix(counts), compressed=False)
    bits = bench("--counts", ".", "--scale", "0.3", "size-mine")["size-mine"]["bits"]
    assert bits["matslice"] < bits["gzip"] < 32
    assert bits["h5ad"] == pytest.approx(64, rel=0.05)


def test_the_page_gets_its_tables_and_its_chart_from_a_run(bench):
    records = bench("tiny", "file-h5ad", "size-C", "cpu-H-copy", "color-stencil", "atlas")
    records["tiny"] |= {"time_us": 1234.5, "baseline_us": 10, "ratio": 123.45, "must": 2.3}
    Path("bench.json").write_text(json.dumps(list(records.values())))
    page = Path(shutil.copy(BENCH / "../../docs/performance.md", "."))
    before = page.read_text()
    command = [sys.executable, BENCH / "../figures/figures.py", "--docs", ".", "bench.json"]
    subprocess.run(command, check=True)
    after = page.read_text()
    assert after.count("| tiny | 1,234 | floor | 10.0 | **123** | 2.3 |") == 2  # also as a miss
    assert f"| `.h5ad` | {round(records['file-h5ad']['rows_per_s'], -3):,.0f} |" in after
    assert "| batch-4096 |" not in after

    def prose(text):
        return [line for line in text.splitlines() if line and not line.startswith("|")]

    assert prose(after) == prose(before)
    texts = set(ElementTree.parse("speed.svg").getroot().itertext())
    assert "matslice, .h5ad" in texts
    assert "PyTorch" not in texts
