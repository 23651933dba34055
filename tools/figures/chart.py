"""The chart of the README: epochs from files, and one batch of chosen genes, beside the peers."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from tables import Records, number, rate

OURS, THEIRS = "#0072b2", "#a0a0a0"
EPOCHS = {
    "matslice, .matslice": ("file-packed", "time_us"),
    "matslice, .h5ad": ("file-h5ad", "time_us"),
    "matslice, .h5ad with gzip": ("file-gzip", "time_us"),
    "matslice, Zarr": ("file-zarr", "time_us"),
    "annbatch, Zarr": ("file-zarr", "annbatch_us"),
}
BATCH, SIDES = (
    "C-batch-listed-logged",
    {"matslice": "time_us", "CuPy": "cupy_us", "PyTorch": "torch_us"},
)


def draw_bars(axes: Axes, title: str, figures: dict[str, float | None]) -> None:
    bars = {label: value for label, value in figures.items() if value}
    colors = [OURS if label.startswith("matslice") else THEIRS for label in bars]
    drawn = axes.barh(list(bars), list(bars.values()), color=colors)
    axes.bar_label(drawn, [number(value) for value in bars.values()], padding=3)
    axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
    axes.margins(x=0.1)
    axes.invert_yaxis()
    axes.set_xticks([])
    axes.tick_params(left=False)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def draw(records: Records, path: Path) -> None:
    figure = Figure(figsize=(7.5, 3.1), layout="constrained")
    upper, lower = figure.subplots(2, height_ratios=[len(EPOCHS), len(SIDES)])
    rates = {
        label: rate(records[case], key) for label, (case, key) in EPOCHS.items() if case in records
    }
    millions = {label: value and value / 1e6 for label, value in rates.items()}
    draw_bars(upper, "A shuffled epoch from a file: million rows a second", millions)
    times = {label: records.get(BATCH, {}).get(key) for label, key in SIDES.items()}
    draw_bars(lower, "One batch on the GPU: microseconds, so less is better", times)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "matslice"}):
        figure.savefig(path, metadata={"Date": None})
