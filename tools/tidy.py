"""Runs clang-tidy on source files, except those that have passed before exactly as they are now."""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


@cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def fingerprint(entry: dict[str, str], version: bytes) -> str:
    """Of the linter, its settings, the compiler's flags, the file and all that it includes."""
    words = shlex.split(entry["command"])
    flags = words[words[0].endswith("ccache") : words.index("-MD")]
    rule = subprocess.check_output([*flags, "-M", entry["file"]], cwd=entry["directory"], text=True)
    inputs = [Path(entry["directory"], name) for name in shlex.split(rule.replace("\\\n", ""))[1:]]
    command = " ".join([*flags, entry["file"]]).replace(str(ROOT), "").encode()
    digests = map(digest_of, [ROOT / ".clang-tidy", *inputs])
    return hashlib.sha256(b"".join([version, command, *digests])).hexdigest()


def check(passed: Path, version: bytes, entry: dict[str, str]) -> bool:
    stamp, build = passed / fingerprint(entry, version), Path(entry["directory"])
    if stamp.exists():
        return True
    command = ["clang-tidy", "--quiet", "-p", str(build), str(build / entry["file"])]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout + done.stderr, file=sys.stderr)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="all that this build compiles is checked")
    parser.add_argument("passed", type=Path, help="a folder that remembers what has passed")
    arguments = parser.parse_args()
    arguments.passed.mkdir(parents=True, exist_ok=True)
    entries = json.loads((arguments.build / "compile_commands.json").read_text())
    ours = (x for x in entries if x["file"].startswith("..") and ".java" not in x["file"])
    files = {entry["file"]: entry for entry in ours}.values()
    version = subprocess.check_output(["clang-tidy", "--version"]).split(b"Host CPU")[0]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(partial(check, arguments.passed, version), files))
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
