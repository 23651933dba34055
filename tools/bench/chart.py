"""Draws the group `csr` of a benchmark's JSON: how long each way takes to make a dense slice."""

import argparse
import json
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

# A key of the records, its label, its marker and its colour.
SERIES = [
    ("baseline_us", "floor: a memset of the same bytes", "|", "black"),
    ("time_us", "matslice", "o", "#0072b2"),
    ("cupy_us", "CuPy", "s", "#009e73"),
    ("torch_us", "PyTorch", "^", "#d55e00"),
]


def draw(records: list[dict[str, Any]]) -> Figure:
    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for key, label, marker, color in SERIES:
        times = {record["case"]: record[key] for record in records if record.get(key)}
        if times:
            size = 12 if marker == "|" else 6
            axes.plot([*times.values()], [*times], marker, color=color, ms=size, label=label)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.set_xlabel(f"microseconds for a dense slice of CSR, on {records[0]['device']}")
    axes.invert_yaxis()
    axes.grid(color="#e4e4e4")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(SERIES), frameon=False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="what ./dev bench --json wrote")
    parser.add_argument("chart", type=Path, help="an .svg file")
    arguments = parser.parse_args()
    records = [r for r in json.loads(arguments.results.read_text()) if r["group"] == "csr"]
    if not records:
        parser.error(f"{arguments.results} has no case of the group csr")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "matslice"}):
        draw(records).savefig(arguments.chart, metadata={"Date": None})


if __name__ == "__main__":
    main()
