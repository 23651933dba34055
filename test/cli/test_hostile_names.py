"""Names from files stay text in JSON, in CSV, in messages and on a terminal."""

import csv
import json
import struct
import unicodedata
from pathlib import Path

import h5py
import numpy as np
import pytest

# A quote, a backslash, an escape sequence, a bell, DEL, and the one-character escape U+009B.
EVIL = 'a"\\\x1b[2J\x07\x7f\x9b31m%s%n'


def assert_printable(lines):
    controls = [c for c in "".join(lines) if unicodedata.category(c) == "Cc" and c != "\t"]
    assert not controls
    assert "[2J" in "".join(lines)


@pytest.fixture(autouse=True)
def files(shell):
    with h5py.File("a.h5ad", "w") as file:
        file["X"] = file[f"layers/{EVIL}"] = np.eye(2)
        file["obs"] = file["var"] = [EVIL, "=1+1\n,x"]
    words = [b"a", EVIL.encode() + b"\t\nb"]
    Path("a.bin").write_bytes(
        b"2 2\n" + b"".join(w + b" " + struct.pack("2f", 1, 0) for w in words)
    )
    Path("corpus").write_text("a \x7f\x9b[2J\n" * 9)
    operations = [{"name": EVIL, "count": 1, "bytes": 10**17, "seconds": 1e-320}]
    dump = {"format": "matslice-stats", "version": 1, "device": EVIL, "operations": operations}
    Path("a.json").write_text(json.dumps(dump))


@pytest.mark.parametrize(
    "command",
    [
        "slice a.h5ad :",
        "slice a.h5ad : -o -",
        "convert a.h5ad /dev/stdout --output-format tsv",
        "info a.h5ad",
        "info a.h5ad --json",
        "neighbors a.bin a",
        "cbow corpus --size 2 --sample 1 -o -",
        "stats a.json",
        "stats a.json --json",
        "stats a.json a.json",
    ],
)
def test_a_terminal_gets_no_controls(shell, command):
    assert_printable(shell.on_terminal(*command.split()))


def test_json_stays_json(shell):
    assert shell.info("a.h5ad")["others"] == [f"layers/{EVIL}"]
    dump = json.loads(shell("stats", "a.json", "--json"), parse_constant=pytest.fail)
    assert dump["device"] == dump["operations"][0]["name"] == 'a"\\?[2J????31m%s%n'


def test_csv_keeps_names_whole_and_inert(shell):
    shell("convert", "a.h5ad", "a.csv")
    with open("a.csv", newline="") as file:
        assert next(csv.reader(file)) == ["", EVIL, "'=1+1\n,x"]
    shell("convert", "a.csv", "b.h5ad")
    with h5py.File("b.h5ad") as file:
        assert list(file["obs/_index"].asstr()) == [EVIL, "=1+1\n,x"]


def test_a_neighbour_stays_in_its_field(shell):
    (line,) = shell("neighbors", "a.bin", "a").splitlines()
    assert line.split("\t")[::2] == ["a", "1.000000"]
    assert "\x1b" not in line


@pytest.mark.parametrize(
    "arguments",
    [
        ["info", f"{EVIL}\n\udcff"],
        ["info", "a.h5ad:absent"],
        ["convert", "a.h5ad", f"{EVIL}\n/a.csv"],
        ["slice", "a.h5ad", f"@{EVIL}\n.txt"],
        ["slice", "a.h5ad", f"'{EVIL}\n'"],
        ["stats", f"{EVIL}\n"],
        ["neighbors", "a.bin", f"{EVIL}\n"],
    ],
    ids=range(7),
)
def test_a_message_is_one_printable_line(shell, arguments):
    status, _, err = shell.run(*arguments)
    assert status == 1
    assert_printable([err.removesuffix("\n")])
