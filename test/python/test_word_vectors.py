"""Word vectors from Python."""

import subprocess

import numpy as np
import pytest

import matslice

SMALL = {"size": 12, "sample": 0, "workers": 1}


@pytest.fixture(scope="module")
def sentences():
    random = np.random.default_rng(0)
    topics = random.choice(["thé", "oak", "sea"], 1000)
    return [[f"{topic}{k}" for k in random.integers(6, size=5)] for topic in topics]


def test_trains_matrices_that_are_sliced_by_word(context, sentences):
    seen = []
    model = matslice.cbow(sentences, context, epochs=3, progress=seen.append, **SMALL)
    assert model.vectors.shape == model.weights.shape == (18, 12)
    assert model.vectors.context is context
    assert model.losses == [now.loss for now in seen if now.epoch_ended]
    assert model.losses[0] > model.losses[1] > model.losses[2]
    assert seen[-1].done == seen[-1].total == 15_000

    rows = np.asarray(model.vectors[["thé0", "thé1"]])
    nearest = dict(matslice.neighbors(model.vectors, "thé0", 5))
    assert nearest.keys() == {f"thé{k}" for k in range(1, 6)}
    assert nearest["thé1"] == pytest.approx(rows[0] @ rows[1] / np.linalg.norm(rows, axis=1).prod())
    assert len(matslice.neighbors(model.vectors, "oak0", 99)) == 17
    assert matslice.neighbors(model.vectors, "oak0", 0) == []


def test_files_lines_and_lists_train_as_the_program_does(device, program, sentences, tmp_path):
    lines = [" ".join(words) + "\n" for words in sentences]
    path = tmp_path / "corpus.txt"
    path.write_text("".join(lines), "utf-8")
    options = SMALL | {"window": 2, "negative": 3, "epochs": 2, "alpha": 0.1, "seed": 7}
    flags = [f"--{name}={value}" for name, value in (options | {"device": device}).items()]
    subprocess.run([program, "cbow", path, *flags, "-o", tmp_path / "v.bin"], check=True)
    for corpus in (path, str(path), iter(lines), sentences, matslice.Corpus(path)):
        matslice.cbow(corpus, device, output=tmp_path / "ours.bin", **options)
        assert (tmp_path / "ours.bin").read_bytes() == (tmp_path / "v.bin").read_bytes()


def test_a_corpus_counts_its_words():
    corpus = matslice.Corpus(["b a rare", ["a", "b", "a"]], min_count=2)
    assert (corpus.text_words, corpus.words) == (6, 5)
    assert corpus.vocabulary == ["a", "b"]
    assert corpus.counts.tolist() == [3, 2]
    with pytest.raises(ValueError, match="min_count"):
        matslice.cbow(corpus, min_count=1)


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.npy"])
def test_any_named_matrix_is_written_and_read_back(context, tmp_path, name):
    values = np.array([[0.5, 0], [10, -32], [0, 0]])
    matrix = matslice.Matrix(values, context, row_names=["3", "é", "=x"])
    matslice.write_vectors(matrix, tmp_path / name)
    again = matslice.read_vectors(tmp_path / name, context)
    assert again.row_names == matrix.row_names
    np.testing.assert_array_equal(np.asarray(again), values)


@pytest.mark.parametrize("names", [None, ["new york", "b"], ["a\nb", "c"], ["", "b"]])
def test_words_that_would_not_read_back_are_refused(tmp_path, names):
    with pytest.raises(ValueError, match="word"):
        matslice.write_vectors(matslice.Matrix(np.eye(2), row_names=names), tmp_path / "v.txt")
    assert not list(tmp_path.iterdir())


def test_an_interrupt_stops_the_run(context, sentences):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        matslice.cbow(sentences, context, epochs=10**9, progress=interrupt)


def test_failures_raise_and_write_nothing(context, sentences, tmp_path):
    for kind, says, corpus, options in [
        (matslice.FormatError, "empty", [], {}),
        (matslice.FormatError, "one word", ["a a a"], {"min_count": 1}),
        (FloatingPointError, "diverged", sentences, {"alpha": 50}),
        (FileNotFoundError, "missing.txt", "missing.txt", {}),
        (ValueError, "size", "missing.txt", {"size": 1025}),
        (ValueError, "negative", "missing.txt", {"negative": 0}),
        (ValueError, "seed", "missing.txt", {"seed": -1}),
    ]:
        with pytest.raises(kind, match=says):
            matslice.cbow(corpus, context, output=tmp_path / "v.txt", **options)
    assert not list(tmp_path.iterdir())
