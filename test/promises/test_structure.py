"""Includes point the way that docs/architecture.md says."""

import re

import pytest
from interface import ROOT

# What each folder may include beside itself and the public headers.
USES = {
    "include": [],
    "lib/base": [],
    "lib/stats": ["lib/base", "NVTX"],
    "lib/memory": ["lib/base", "lib/stats"],
    "kernels": ["lib/base", "CUDA"],
    "lib/cpu": ["lib/base"],
    "lib/cuda": ["lib/base", "kernels/launch.h", "CUDA"],
    "lib/matrix": ["lib/base", "lib/stats", "lib/memory", "lib/cpu/cpu.h", "lib/cuda/cuda.h"],
    "lib/batches": ["lib/base", "lib/memory", "lib/matrix"],
    "lib/dlpack": ["lib/base", "lib/matrix"],
    "lib/io": ["lib/base", "lib/stats"],
    "lib/apps": ["lib/base", "lib/memory", "lib/matrix", "lib/io"],
    "python": [],
    "tools/bench": ["tools/failure.h", "CUDA"],
    "tools": [],
}


def folder_of(path):
    return next((folder for folder in USES if path.startswith(folder + "/")), path)


def includes_of(source):
    """Files of ours by their path, and those of the toolkit by their library."""
    for name in re.findall(r'^\s*#\s*include\s*["<](.+)[">]', source.read_text(), re.MULTILINE):
        places = (place / name for place in (source.parent, ROOT / "lib", ROOT))
        if found := next((path for path in places if path.is_file()), None):
            yield str(found.resolve().relative_to(ROOT))
        elif re.match("cuda|cub|cusparse|thrust|cooperative_groups", name):
            yield "CUDA"
        elif name.startswith("nvtx"):
            yield "NVTX"


@pytest.mark.parametrize("top", ["include", "lib", "kernels", "python", "tools"])
def test_includes_point_downwards(top):
    sources = [
        path for path in (ROOT / top).rglob("*") if re.search(r"\.(c|cc|cu|h|cuh)$", path.name)
    ]
    assert sources
    wrong = []
    for source in sources:
        own = folder_of(str(source.relative_to(ROOT)))
        for used in includes_of(source):
            if not {used, folder_of(used)} & {own, *USES[own]}:
                wrong.append(f"{source.relative_to(ROOT)} includes {used}")
    assert wrong == []
