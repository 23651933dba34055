"""Training word vectors and listing neighbours, against gensim."""

import gzip
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from terminal import Terminal

TOPICS = ("río", "дом", "山", "=cat")
TRAIN = ("--size", 12, "--sample", 0, "--workers", 1, "--epochs", 3)


@pytest.fixture
def text(shell):
    """Short lines, each on one topic; also saved as corpus.txt."""
    random = np.random.default_rng(0)
    lines = (
        " ".join(f"{topic}{k}" for k in random.integers(8, size=5))
        for topic in random.choice(TOPICS, 1500)
    )
    text = "\n".join(lines) + "\n"
    Path("corpus.txt").write_text(text, encoding="utf-8")
    return text


@pytest.fixture
def keyed_vectors():
    return pytest.importorskip("gensim.models").KeyedVectors


def neighbors(shell, *arguments, **options):
    lines = shell("neighbors", *arguments, **options).splitlines()
    return [(word, other, float(cosine)) for word, other, cosine in map(str.split, lines)]


@pytest.mark.parametrize("name", ["v.txt", "v.vec.gz", "v.bin", "v.bin.gz"])
def test_gensim_loads_the_same_bits_as_numpy(shell, text, keyed_vectors, name):
    shell("cbow", "corpus.txt", *TRAIN, "-o", name)
    shell("cbow", "corpus.txt", *TRAIN, "-o", "v.npy")
    loaded = keyed_vectors.load_word2vec_format(name, binary=".bin" in name)
    words = text.split()
    assert loaded.index_to_key == sorted(set(words), key=lambda w: (-words.count(w), w.encode()))
    assert loaded.index_to_key == Path("v.words.txt").read_text(encoding="utf-8").splitlines()
    np.testing.assert_array_equal(loaded.vectors, np.load("v.npy"), strict=True)


@pytest.mark.parametrize("name", ["v.txt", "v.bin.gz", "v.npy"])
def test_neighbors_share_the_topic(shell, text, name):
    shell("cbow", "corpus.txt", "--sample", 0, "-o", name)
    found = neighbors(shell, name, *(f"{topic}3" for topic in TOPICS), "-n", 7)
    assert {pair[:2] for pair in found} == {
        (f"{topic}3", f"{topic}{k}") for topic in TOPICS for k in range(8) if k != 3
    }


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("v.txt", {}),
        ("text.bin", {}),
        ("glove.txt", {"write_header": False}),
        ("v.bin", {"binary": True}),
        ("binary.w2v", {"binary": True}),
    ],
)
def test_neighbors_of_gensims_files_are_gensims(shell, keyed_vectors, name, options):
    theirs = keyed_vectors(300)
    theirs.add_vectors(
        [f"w{k}" for k in range(4000)], np.random.default_rng(0).normal(size=(4000, 300))
    )
    theirs.save_word2vec_format(name, **options)
    expected = [(w, *pair) for w in ("w3999", "w0") for pair in theirs.most_similar(w)]
    found = neighbors(shell, name, "w3999", "w0")
    assert [row[:2] for row in found] == [row[:2] for row in expected]
    assert [row[2] for row in found] == pytest.approx([row[2] for row in expected], abs=2e-6)


def test_neighbors_rank_ties_and_zero_vectors_and_suit_a_terminal(shell):
    Path("v.txt").write_bytes(b"a 1 0\r\nzero 0 0\r\nb -2 0\r\nc\x1b[2J 3 4\r\nup 0 1\r\n")
    assert neighbors(shell, "v.txt", "a") == [
        ("a", "c?[2J", 0.6),
        ("a", "zero", 0),
        ("a", "up", 0),
        ("a", "b", -1),
    ]
    assert shell.on_terminal("neighbors", "v.txt", "a", "-n1") == ["a", "  0.600  c?[2J"]


@pytest.mark.parametrize(
    ("name", "contents", "says"),
    [
        ("v.txt", b"2 2\nb 1 2\nc 3 4\n", ["v.txt", "'a'"]),
        ("v.txt", b"", ["no word vectors"]),
        ("v.txt", b"a plain text\n", ["no word vectors"]),
        ("v.txt", b"3 2\na 1 2\nb 3 4\n", ["promises 3", "has 2"]),
        ("v.txt", b"2 2\na 1 2\nb 3\n", ["line 3", "1 values, not 2"]),
        ("v.txt", b"2 2\na 1 2\nb 3,5 4\n", ["line 3", "'3,5'"]),
        ("v.bin", b"2 2\na " + bytes(8) + b"\nb " + bytes(7), ["cut short in vector 2"]),
        ("v.bin", b"1 999999999999999999\na " + bytes(8), ["cut short"]),
    ],
)
def test_neighbors_name_what_is_wrong(shell, name, contents, says):
    Path(name).write_bytes(contents)
    shell.fails("neighbors", name, "a", says=says)


def test_an_array_needs_its_word_list(shell):
    np.save("v.npy", np.eye(3))
    shell.fails("neighbors", "v.npy", "a", says=["v.words.txt"])
    Path("v.words.txt").write_text("a\nb\n")
    shell.fails("neighbors", "v.npy", "a", says=["2 words", "3 vectors"])


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace(" ", "\N{NO-BREAK SPACE}\t").replace("\n", " \n\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.rstrip().encode()),
    ],
)
def test_a_corpus_trains_alike_however_it_was_saved(shell, text, save):
    expected = shell("cbow", "corpus.txt", *TRAIN, "-o", "-")
    assert shell("cbow", "-", *TRAIN, "-o", "-", stdin=save(text)) == expected


@pytest.mark.parametrize(
    "change",
    ["--seed=1", "--window=1", "--negative=2", "--sample=0.01", "--alpha=0.01", "--epochs=1"],
)
def test_each_option_reaches_the_training(shell, text, change):
    usual = ("cbow", "corpus.txt", *TRAIN, "-o", "-")
    assert shell(*usual, change) != shell(*usual)


def test_one_endless_line_is_trained_to_its_end(shell, text):
    Path("line.txt").write_text("x y " * 20_000 + " ".join(sorted(text.splitlines())), "utf-8")
    shell("cbow", "line.txt", *TRAIN, "-o", "v.txt")
    assert all(other.startswith("山") for _, other, _ in neighbors(shell, "v.txt", "山0", "-n", 7))


def test_reports_the_losses_and_the_statistics(shell, text):
    _, _, err = shell.run("cbow", "corpus.txt", *TRAIN, "-v", "--stats", "-o", "v.bin")
    assert "7,500 words, of which 7,500 are in the vocabulary of 32" in err
    losses = [float(loss) for loss in re.findall(r"epoch \d of 3: loss ([\d.]+)", err)]
    assert 6 * np.log(2) > losses[0] > losses[1] > losses[2] > 0
    assert re.search(r"\n  cbow +3 ", err)


def test_a_terminal_shows_speed_loss_and_time_left(shell, text):
    command = [shell.program, "cbow", "corpus.txt", "--sample=0", "--epochs=9999999", "-ov.txt"]
    with Terminal() as terminal, subprocess.Popen(command, stderr=terminal.device) as child:
        try:
            shown = terminal.read_until(b"left")
        finally:
            child.kill()
    assert re.search(rb"\] +\d+% [\d.e-]+ M words/s, loss \d\.\d+, \d+:\d\d left", shown)
    assert os.listdir() == ["corpus.txt"]


@pytest.mark.parametrize("out", ["v.txt", "v.npy"])
def test_a_failed_run_writes_no_file(shell, text, out):
    for words, says in [
        ("", ["bad.txt", "empty"]),
        ("same " * 99, ["one word", "same"]),
        ("all of these are rare", ["--min-count"]),
        ("a\nb\n" * 99, ["no line kept two words"]),
    ]:
        Path("bad.txt").write_text(words)
        shell.fails("cbow", "bad.txt", "-o", out, says=says)
    shell.fails("cbow", "corpus.txt", "--alpha", 50, "-o", out, says=["diverged", "--alpha"])
    shell.fails("cbow", "missing.txt", "-o", f"nowhere/{out}", says=["cannot write nowhere/"])


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ([], "-o"),
        (["-o", "v.csv"], ".bin"),
        (["-o", "v.txt", "--size", 1025], "1024"),
        (["-o", "v.txt", "--negative", 0], "--negative"),
        (["-o", "v.txt", "--alpha", 0], "--alpha"),
        (["-o", "v.txt", "--sample", -1], "--sample"),
    ],
)
def test_a_wrong_call_is_refused_before_the_corpus_is_read(shell, arguments, says):
    shell.fails("cbow", "missing.txt", *arguments, says=[says], status=2)


@pytest.mark.release_build
def test_the_benchmark_takes_a_corpus(build_dir, text):
    script = Path(__file__).resolve().parents[2] / "tools/bench/bench.py"
    Path("long.txt").write_text(text * 20, "utf-8")
    command = [sys.executable, script, "--program", build_dir / "tools/bench/matslice-bench"]
    subprocess.run([*command, "cbow", "--corpus=long.txt", "--json=bench.json"], check=True)
    (record,) = json.loads(Path("bench.json").read_text())
    assert record["words_per_s"] * record["time_us"] / 1e6 == pytest.approx(5 * 20 * 7500)
    assert record["wall_us"] > record["time_us"]
