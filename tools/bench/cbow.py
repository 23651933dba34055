"""The case `cbow`: whole runs of the program, from text to saved vectors."""

import argparse
import gzip
import importlib
import importlib.util
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from asked import is_asked_for

DICTIONARIES = [Path("/usr/share/dictd", f"{name}.dict.dz") for name in ("gcide", "wn")]
SCORER = Path(__file__).resolve().parent / "../../../shared/tools/score-vectors.py"
SETTINGS = {"window": 5, "negative": 5, "sample": 1e-4, "min_count": 5, "epochs": 5, "alpha": 0.05}
SIZE = 128
DICTIONARY_WORDS = 8_374_148
SEEDS = (1, 2, 3)
TARGET_WORDS_PER_S = 200e6
LEAST_SCORES = {"ws353": 0.63, "simlex": 0.40, "analogy": 23}  # on all of the dictionaries

Record = dict[str, Any]


def dictionary_text() -> bytes:
    """The words of two dictionaries on one line, less their etymologies and pronunciations."""
    text = b"".join(gzip.decompress(path.read_bytes()) for path in DICTIONARIES)
    text = re.sub(rb"\\[^\\\n]*\\", b"", re.sub(rb"\[[^]\n]*\]", b"", text))
    return re.sub(rb"[^a-z]+", b" ", text.lower())


def choose_device(program: Path, cpu: bool) -> tuple[str, str]:
    """What --device takes, and its name. The program lists GPUs first and the CPU last."""
    lines = subprocess.check_output([program, "devices"], text=True).splitlines()
    line = lines[-1 if cpu else 1]
    return line.split()[0], line[lines[0].index("name") :]


def train(program: Path, corpus: Path, out: Path, seed: int, device: str) -> Record:
    command: list[str | Path] = [program, "cbow", corpus, "-v", "-o", out, f"--device={device}"]
    for name, value in (SETTINGS | {"size": SIZE, "seed": seed}).items():
        command.append(f"--{name.replace('_', '-')}={value}")
    start = time.perf_counter()
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
    wall_us = 1e6 * (time.perf_counter() - start)
    if done.returncode != 0:
        raise RuntimeError(done.stderr.strip())
    words = int(re.findall(r"of which ([\d,]+)", done.stderr)[0].replace(",", ""))
    epochs = re.findall(r"loss (\S+), (\S+) M words/s, workers (\d+)", done.stderr)
    if not float(epochs[-1][0]) < float(epochs[0][0]):
        raise RuntimeError(f"the loss did not fall:\n{done.stderr}")
    words_per_s = 1e6 * float(epochs[-1][1])
    return {
        "words_per_s": words_per_s,
        "time_us": 1e6 * words * len(epochs) / words_per_s,
        "wall_us": wall_us,
        "workers": int(epochs[-1][2]),
    }


def check_scores(vectors: Path) -> dict[str, float]:
    report = subprocess.check_output([sys.executable, SCORER, vectors], text=True)
    scores = {name: float(re.findall(rf"{name}=([-\d.]+)", report)[0]) for name in LEAST_SCORES}
    if any(scores[name] < least for name, least in LEAST_SCORES.items()):
        raise RuntimeError(f"the vectors score too low: {report.strip()}")
    return scores


def time_gensim(corpus: Path) -> float:
    """Training alone, from the file, which is gensim's fastest way."""
    cores = len(os.sched_getaffinity(0))
    model = importlib.import_module("gensim.models").Word2Vec(
        vector_size=SIZE, workers=cores, **SETTINGS
    )
    # It takes only the first 10,000 words of a line.
    words = corpus.read_bytes().split()
    with tempfile.NamedTemporaryFile() as lines:
        lines.writelines(b" ".join(words[k : k + 1000]) + b"\n" for k in range(0, len(words), 1000))
        lines.flush()
        model.build_vocab(corpus_file=lines.name)
        start = time.perf_counter()
        model.train(corpus_file=lines.name, total_words=len(words), epochs=model.epochs)
        return 1e6 * (time.perf_counter() - start)


def time_cbow(arguments: argparse.Namespace) -> list[Record]:
    """The run of median speed, with the lowest scores of any."""
    if not is_asked_for(arguments, "cbow", "cbow"):
        return []
    if not arguments.corpus and not all(path.exists() for path in DICTIONARIES):
        print("cbow needs --corpus, or the packages dict-gcide and dict-wn", file=sys.stderr)
        return []
    beside = arguments.program.with_name("matslice")  # in a bundle; else at the top of the build
    program = beside if beside.exists() else arguments.program.resolve().parents[2] / "matslice"
    text = arguments.corpus.read_bytes() if arguments.corpus else dictionary_text()
    text = text[: int(len(text) * float(arguments.scale))]
    scored = SCORER.exists() and len(text.split()) == DICTIONARY_WORDS
    device, name = choose_device(program, arguments.cpu)
    with tempfile.TemporaryDirectory() as folder:
        corpus, out = Path(folder, "corpus.txt"), Path(folder, "vectors.txt")
        corpus.write_bytes(text)
        runs = []
        for seed in SEEDS:
            runs.append(train(program, corpus, out, seed, device))
            runs[-1] |= check_scores(out) if scored else {}
        record = sorted(runs, key=lambda run: run["time_us"])[len(runs) // 2]
        record |= {name: min(run[name] for run in runs) for name in LEAST_SCORES if scored}
        if device != "cpu":
            limit_us = record["time_us"] * record["words_per_s"] / TARGET_WORDS_PER_S
            record |= {"baseline": "limit", "baseline_us": limit_us}
        else:
            timed = not arguments.no_peers and importlib.util.find_spec("gensim")
            record |= {"baseline": "gensim", "baseline_us": time_gensim(corpus) if timed else None}
    return [{"case": "cbow", "group": "cbow", "device": name, "must": 1} | record]
