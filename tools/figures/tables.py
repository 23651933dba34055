"""The tables of docs/performance.md, from the records of one run of the benchmark."""

import statistics
from collections.abc import Callable, Iterable
from typing import Any

Record = dict[str, Any]
Records = dict[str, Record]  # by case
Table = list[list[str]]  # with its heading first

FILES = {
    "file-packed": "`.matslice`",
    "file-packed-global": "`.matslice`, all rows shuffled at once",
    "file-packed-cold": "`.matslice`, from the disk",
    "file-h5ad": "`.h5ad`",
    "file-gzip": "`.h5ad` with gzip",
    "file-zarr": "Zarr",
}
BATCHES = {
    "C-batch-listed-logged": "2,000 chosen genes, normalised and logged",
    "C-batch-listed": "2,000 chosen genes",
    "C-batch-mask": "a third of the genes",
    "C-batch-logged": "all genes, normalised and logged",
}
SIZES = {"h5ad": "`.h5ad`", "gzip": "`.h5ad` with gzip", "zarr": "Zarr", "matslice": "`.matslice`"}
NAMES = {
    "cupy": "CuPy",
    "torch": "PyTorch",
    "scipy": "SciPy",
    "sklearn": "scikit-learn",
    "cusparse": "cuSPARSE",
}
FURTHER_TIMES = {"per_row": "Per row", "tuned": "CuPy, tuned", "python": "Python", "c": "C"}
MOST_LOSSES_SHOWN = 8


def number(value: float | None) -> str:
    """With three digits, or all of those before the point."""
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def is_missed(record: Record) -> bool:
    too_slow = record.get("must") and (record.get("ratio") or 0) > record["must"]
    return bool(too_slow or (record.get("colors") or 0) > (record.get("most_colors") or 1 << 62))


def verdict(record: Record) -> list[str]:
    """The baseline, its time, our ratio to it, and the target."""
    ratio = f"**{number(record['ratio'])}**" if is_missed(record) else number(record["ratio"])
    baseline: str = record["baseline"]
    name = NAMES.get(baseline, baseline) if record["ratio"] else ""
    target = f"{record['must']:g}" if record["must"] else ""
    return [name, number(record["baseline_us"]), ratio, target]


def of_group(records: Records, name: str) -> list[Record]:
    return [record for record in records.values() if record["group"] == name]


def labelled(records: Records, labels: dict[str, str]) -> Iterable[tuple[str, Record]]:
    return ((label, records[case]) for case, label in labels.items() if case in records)


def rate(record: Record, key: str) -> float | None:
    """The rows a second of another of an epoch's times."""
    return record["rows_per_s"] * record["time_us"] / record[key] if record.get(key) else None


def files(records: Records) -> Table:
    table = [["File", "matslice", "annbatch", "matslice, second epoch"]]
    for label, record in labelled(records, FILES):
        rates = (rate(record, key) for key in ("time_us", "annbatch_us", "again_us"))
        table.append([label, *(number(value and round(value, -3)) for value in rates)])
    return table


def batches(records: Records) -> Table:
    table = [["Columns of the batch", "matslice", "CuPy", "PyTorch"]]
    for label, record in labelled(records, BATCHES):
        table.append([label, *(number(record.get(f"{x}_us")) for x in ("time", "cupy", "torch"))])
    return table


def sizes(records: Records) -> Table:
    table = [["Matrix", "Entries", *SIZES.values()]]
    for record in of_group(records, "sizes"):
        bits = (f"{record['bits'][kind]:.1f}" for kind in SIZES)
        table.append([record["case"].removeprefix("size-"), f"{record['entries']:,}", *bits])
    return table


def atlas(records: Records) -> Table:
    table = [["Rows", "Entries", "GB as CSR", "GB packed", "Seconds an epoch", "Rows a second"]]
    if record := records.get("atlas"):
        packed, saved = record["packed_bytes"] / 1e9, record["saved_bytes"] / 1e9
        figures = packed + saved, packed, record["time_us"] / 1e6, round(record["rows_per_s"], -3)
        table.append([*map(number, (record["rows"], record["entries"], *figures))])
    return table


def missed(records: Records) -> Table:
    table = [["Case", "matslice", "Baseline", "Its time", "Ratio", "Target"]]
    for record in records.values():
        if is_missed(record) and not record["group"].startswith("versus"):
            table.append([record["case"], number(record["time_us"]), *verdict(record)])
    return table


def spread(records: Records, *groups: str) -> Table:
    table = [["Group", "Cases", "Least ratio", "Median", "Greatest", "Above 1", "Above 1.2"]]
    for name in groups:
        if ratios := [record["ratio"] for record in of_group(records, name) if record["ratio"]]:
            figures = map(number, (min(ratios), statistics.median(ratios), max(ratios)))
            above = (str(sum(ratio > bound for ratio in ratios)) for bound in (1, 1.2))
            table.append([f"`{name}`", str(len(ratios)), *figures, *above])
    return table


def worst(records: Records, name: str) -> Table:
    losses = [record for record in of_group(records, name) if (record["ratio"] or 0) > 1]
    table = [["Case", "matslice", "Baseline", "Its time", "Ratio"]]
    for record in sorted(losses, key=lambda record: -record["ratio"])[:MOST_LOSSES_SHOWN]:
        table.append(
            [record["case"], number(record["time_us"]), *verdict(record | {"must": 0})[:3]]
        )
    return table


def word_vectors(records: Records) -> Table:
    table = [["Million words a second", "WS-353", "SimLex", "Analogies, %", "Seconds in all"]]
    if record := records.get("cbow"):
        scores = (record.get(name) for name in ("ws353", "simlex", "analogy"))
        figures = record["words_per_s"] / 1e6, *scores, record["wall_us"] / 1e6
        table.append([*map(number, figures)])
    return table


def group(records: Records, name: str) -> Table:
    """Every case, with each further time that any of them has."""
    cases = of_group(records, name)
    further = {f"{key}_us": title for key, title in (NAMES | FURTHER_TIMES).items()}
    further |= {"colors": "Colours", "most_colors": "Target colours"}
    further = {
        key: title
        for key, title in further.items()
        if any(case.get(key) not in (None, case["baseline_us"]) for case in cases)
    }
    table = [["Case", "matslice", "Baseline", "Its time", "Ratio", "Target", *further.values()]]
    for case in cases:
        more = (case.get(key) for key in further)
        cells = (str(value) if isinstance(value, int) else number(value) for value in more)
        table.append([case["case"], number(case["time_us"]), *verdict(case), *cells])
    return table


TABLES: dict[str, Callable[..., Table]] = {
    make.__name__: make
    for make in (files, batches, sizes, atlas, missed, spread, worst, word_vectors, group)
}


def as_markdown(table: Table) -> str:
    """Columns of numbers are aligned to the right, and those with no figures are left out."""
    kept = [k for k, (_, *cells) in enumerate(zip(*table, strict=True)) if any(cells) or not cells]
    table = [[row[k] for k in kept] for row in table]
    heading, *rows = table
    numeric = [
        all(row[k].strip("*")[:1] in "-0123456789" for row in rows) for k in range(len(heading))
    ]
    rule = "|" + "|".join("--:" if right else "---" for right in numeric) + "|"
    lines = ["| " + " | ".join(row) + " |" for row in table]
    return "\n".join([lines[0], rule, *lines[1:]])
