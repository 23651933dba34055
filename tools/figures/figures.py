"""Writes the tables of the page on performance, and its chart, from one run of the benchmark.

A table stands between the lines `<!-- table: NAME ARGUMENT... -->` and `<!-- end -->`.
"""

import argparse
import json
import re
from pathlib import Path

from chart import draw
from tables import TABLES, Records, as_markdown

DOCS = Path(__file__).resolve().parents[2] / "docs"
MARKED = re.compile(r"^(<!-- table: (.+?) -->)$.*?^(<!-- end -->)$", re.MULTILINE | re.DOTALL)


def fill_in(page: str, records: Records) -> str:
    def table(found: re.Match[str]) -> str:
        name, *arguments = found[2].split()
        return "\n\n".join([found[1], as_markdown(TABLES[name](records, *arguments)), found[3]])

    return MARKED.sub(table, page)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev figures", description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="what ./dev bench --json wrote")
    parser.add_argument("--docs", type=Path, default=DOCS, help="the folder of performance.md")
    arguments = parser.parse_args()
    lists = (json.loads(path.read_text()) for path in arguments.results)
    records = {record["case"]: record for listed in lists for record in listed}
    page = arguments.docs / "performance.md"
    page.write_text(fill_in(page.read_text(), records))
    draw(records, arguments.docs / "speed.svg")


if __name__ == "__main__":
    main()
