"""Times matslice beside its baselines and its peers. Every result is checked before it is timed."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from cbow import time_cbow
from cbow_sizes import time_cbow_sizes
from epochs import time_epochs
from files.run import time_files
from overhead import time_overhead
from packing import time_packing
from peers import release_peers, time_peers
from sizes import measure_sizes
from training import time_training
from versus.run import describe, time_versus

Record = dict[str, Any]

REAL_COUNTS = Path(__file__).resolve().parent / "../../../shared/field/counts"
COLUMNS = {
    "time_us": "time",
    "baseline_us": "baseline",
    "wall_us": "wall",
    "python_us": "Python",
    "c_us": "C",
    "launch_us": "launch",
    "per_row_us": "per row",
    "cusparse_us": "cuSPARSE",
    "cupy_us": "CuPy",
    "torch_us": "PyTorch",
    "scipy_us": "SciPy",
    "sklearn_us": "sklearn",
    "tuned_us": "tuned",
    "loader_us": "loader",
    "again_us": "again",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "cases",
        nargs="*",
        default=["*"],
        metavar="CASE",
        help="names or patterns of cases, or of the groups csr, select, counts, packed, host, "
        "overhead, gather, scatter, sweep, shapes, random, epochs, files, training, python, color, "
        "cbow, cbow-sizes, cpu, sizes, passes, versus and versus-cpu (default: all that can "
        "run here)",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    parser.add_argument("--scale", default="1", metavar="SHARE", help="shrink the long axes")
    parser.add_argument("--cpu", action="store_true", help="run the GPU's cases on the CPU")
    parser.add_argument("--corpus", type=Path, metavar="FILE", help="plain text for the case cbow")
    parser.add_argument(
        "--counts",
        type=Path,
        default=REAL_COUNTS,
        metavar="FOLDER",
        help="SciPy's .npz files for the groups sizes, versus and versus-cpu",
    )
    parser.add_argument(
        "--files",
        type=Path,
        metavar="FOLDER",
        help="where the group files keeps its 9 GB of files, for later runs",
    )
    parser.add_argument(
        "--patience",
        type=float,
        metavar="SECONDS",
        help="how long the group files waits for a loader's figures (default: for ever)",
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="say when each part ends")
    parser.add_argument("--no-peers", action="store_true", help="leave out the Python libraries")
    parser.add_argument(
        "--program",
        type=Path,
        default=Path(__file__).with_name("matslice-bench"),
        help=argparse.SUPPRESS,
    )
    return parser.parse_args()


def complete(record: Record, arguments: argparse.Namespace) -> Record:
    """Adds the peers and the ratio. What was not measured becomes None."""
    if "time_us" not in record:
        return record
    recipe = record.pop("recipe", None)
    if recipe and not arguments.no_peers:
        record |= time_peers(recipe)
    if record["baseline"] == "arrays":
        record["baseline"] = "cupy" if recipe["gpu"] else "scipy"
    record["baseline_us"] = record.get(f"{record['baseline']}_us", record["baseline_us"])
    if record["baseline"] == "prototype" and "H200" not in record["device"]:
        record["must"] = 0  # the prototype's time is that card's
    record = {key: value or None for key, value in record.items()}
    record["ratio"] = record["baseline_us"] and record["time_us"] / record["baseline_us"]
    return record


def print_sizes(records: list[Record]) -> None:
    print(f"\n{'bits an entry':20}", *(f"{kind:>9}" for kind in records[0]["bits"]))
    for record in records:
        print(f"{record['case']:20}", *(f"{bits:9.1f}" for bits in record["bits"].values()))


def print_table(records: list[Record]) -> None:
    print(f"\n{records[0]['group']} on {records[0]['device']}, in microseconds")
    shown = [key for key in COLUMNS if any(record.get(key) for record in records)]
    width = max(len(record["case"]) for record in records)
    longest = max(record.get(key) or 0 for record in records for key in shown)
    room = max(len(f"{longest:,.1f}") + 1, 10)
    titles = "".join(f"{COLUMNS[key]:>{room}}" for key in shown)
    print(f"{'case':{width}}{titles}{'ratio':>8}{'must':>7}")
    for record in records:
        ratio, must = record["ratio"], record["must"]
        line = f"{record['case']:{width}}"
        line += "".join(f"{record[k]:{room},.1f}" if record.get(k) else " " * room for k in shown)
        line += f"{ratio:8.3f}" if ratio else " " * 8
        line += f"{must:7g}" if must else ""
        missed = ratio and must and ratio > must
        if colors := record.get("colors"):
            line = f"{line}{'' if must else ' ' * 7}{colors:5} colours"
            missed = missed or colors > (record["most_colors"] or colors)
        if rate := record.get("words_per_s"):
            line += f"{rate / 1e6:8.1f} M words/s"
        if rate := record.get("rows_per_s"):
            line += f"{rate:12,.0f} rows/s"
        print(line + ("  missed" if missed else ""))


def time_in_c(arguments: argparse.Namespace) -> Iterator[Record]:
    command = [arguments.program, "--scale", arguments.scale, *["--cpu"] * arguments.cpu]
    done = subprocess.run([*command, *arguments.cases], stdout=subprocess.PIPE, check=False)
    yield from map(json.loads, done.stdout.splitlines())
    if done.returncode != 0:
        raise RuntimeError(f"{arguments.program.name} ended with the status {done.returncode}")


PARTS: tuple[Callable[[argparse.Namespace], Iterable[Record]], ...] = (
    time_in_c,
    time_cbow,
    time_cbow_sizes,
    time_epochs,
    time_files,
    time_packing,
    time_training,
    time_overhead,
    measure_sizes,
    time_versus,
)


def run_cases(arguments: argparse.Namespace) -> Iterator[Record]:
    """What fails gives a record with an error, and the other parts go on. After Ctrl-C, there are
    the records so far."""
    began = time.perf_counter()
    for part in PARTS:
        try:
            yield from (x if "error" in x else complete(x, arguments) for x in part(arguments))
            release_peers()
        except KeyboardInterrupt:
            yield {"case": part.__name__, "error": "it was interrupted"}
            return
        except Exception as error:
            yield {"case": part.__name__, "error": describe(error)}
        if arguments.verbose:
            print(f"{part.__name__} ended at {time.perf_counter() - began:.0f} s", file=sys.stderr)


def main() -> int:
    arguments = parse_arguments()
    # The package is in python/: a bundle's, or the build's.
    sys.path[:0] = [str(arguments.program.parent / place) for place in ("python", "../../python")]
    outcomes = list(run_cases(arguments))
    records = [record for record in outcomes if "error" not in record]
    if arguments.json:
        arguments.json.write_text(json.dumps(records, indent=1) + "\n")
    for group in dict.fromkeys(record["group"] for record in records):
        show = print_sizes if group == "sizes" else print_table
        show([record for record in records if record["group"] == group])
    for failed in (record for record in outcomes if "error" in record):
        print(f"{failed['case']}: {failed['error']}", file=sys.stderr)
    if not outcomes:
        print("no case that can run here has such a name", file=sys.stderr)
    return int(not records or len(records) < len(outcomes))


if __name__ == "__main__":
    sys.exit(main())
