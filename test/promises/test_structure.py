"""The tree is as docs/architecture.md says: includes point downwards, and nothing is circular."""

import ast
import graphlib
import re
from collections import Counter, defaultdict

import pytest
from interface import ROOT, output_of

CORE = ["lib/axis", "lib/table", "lib/layout", "lib/backend", "lib/stats", "lib/memory"]
MATRIX = [*CORE, "lib/cpu/cpu.h", "lib/runtime", "lib/matrix"]
TEXT = ["lib/axis/names.h", "lib/io/store"]
FILES = [*TEXT, "lib/axis", "lib/table", "lib/io/text", "lib/runtime/bounds.h"]

# What each folder may include beside itself, lib/base and the public headers. The first that holds
# a file counts.
USES = {
    "lib/base": [],
    "lib/axis": [],
    "lib/table": ["lib/axis"],
    "lib/layout": [],
    "lib/backend": ["lib/axis", "lib/layout"],
    "kernels": ["lib/axis", "lib/layout", "lib/backend", "CUDA"],
    "lib/cpu": ["lib/axis", "lib/layout", "lib/backend"],
    "lib/cuda": ["lib/axis", "lib/layout", "lib/backend", "kernels/launch.h", "CUDA"],
    "lib/io/store": [],
    "lib/stats": ["lib/io/store/output.h", "NVTX"],
    "lib/memory": ["lib/layout", "lib/backend", "lib/stats"],
    "lib/runtime": [*CORE, "lib/cpu/cpu.h", "lib/cuda/cuda.h"],
    "lib/matrix/access": MATRIX,
    "lib/matrix": MATRIX,
    "lib/ops": [*MATRIX, "lib/matrix/access"],
    "lib/io/text": TEXT,
    "lib/io/arrays": ["lib/io/store"],
    "lib/io/formats": [*FILES, "lib/io/arrays", "lib/layout", "lib/matrix/from_runs.h"],
    "lib/io": [*FILES, "lib/io/formats", "lib/stats"],
    "lib/batches": [*MATRIX, "lib/matrix/access", "lib/ops"],
    "lib/dlpack": [*MATRIX, "lib/matrix/access", "lib/ops"],
    "lib/apps": [*MATRIX, *TEXT, "lib/matrix/access", "lib/ops", "lib/io/text", "lib/io/formats"],
}
# These have only the public headers to stand on.
CLIENTS = {
    "include": [],
    "java": [],
    "python": [],
    "tools/bench": ["tools/failure.h", "CUDA"],
    "tools/cli": ["tools/failure.h"],
    "tools": [],
}
MOST_FILES_IN_A_FOLDER = 24


def sources(pattern):
    tops = ("include", "lib", "kernels", "java", "python", "tools")
    found = [path for top in tops for path in (ROOT / top).rglob("*")]
    return [path for path in found if re.fullmatch(pattern, path.suffix)]


C_FAMILY = sources(r"\.(c|cc|cu|h|cuh)")


def name_of(path):
    return str(path.resolve().relative_to(ROOT))


def folder_of(name):
    return next((folder for folder in USES | CLIENTS if name.startswith(folder + "/")), name)


def includes_of(source):
    """Files of ours by their path, and those of the toolkit by their library."""
    for name in re.findall(r'^\s*#\s*include\s*["<](.+)[">]', source.read_text(), re.MULTILINE):
        places = (place / name for place in (source.parent, ROOT / "lib", ROOT / "tools", ROOT))
        if found := next((path for path in places if path.is_file()), None):
            yield name_of(found)
        elif re.match("cuda|cub|cusparse|thrust|cooperative_groups", name):
            yield "CUDA"
        elif name.startswith("nvtx"):
            yield "NVTX"


def circle_in(graph):
    """Some nodes that depend on each other in turn, or none."""
    assert sum(map(len, graph.values())) > len(graph), "the dependencies were not found"
    try:
        graphlib.TopologicalSorter({node: used - {node} for node, used in graph.items()}).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []


def test_includes_point_downwards():
    wrong = []
    for source in C_FAMILY:
        own = folder_of(name_of(source))
        allowed = CLIENTS[own] if own in CLIENTS else ["lib/base", *USES[own]]
        for used in includes_of(source):
            if not {used, folder_of(used)} & {own, *allowed}:
                wrong.append(f"{name_of(source)} includes {used}")
    assert wrong == []
    assert circle_in({folder: set(map(folder_of, used)) for folder, used in USES.items()}) == []


def test_no_folder_is_crowded():
    sizes = Counter(name_of(path.parent) for path in sources(r"\.(c|cc|cu|h|cuh|py|pyi)"))
    assert {name: size for name, size in sizes.items() if size > MOST_FILES_IN_A_FOLDER} == {}


def test_no_includes_are_circular():
    """A source file and its header count as one."""
    graph = defaultdict(set)
    for source in C_FAMILY:
        graph[name_of(source).split(".")[0]] |= {x.split(".")[0] for x in includes_of(source)}
    assert circle_in(graph) == []


@pytest.mark.release_build
@pytest.mark.parametrize("target", ["lib/libmatslice.so*.p", "matslice.p"])
def test_no_object_files_call_each_other_in_a_circle(build_dir, target):
    built = set(output_of("ninja", "-C", build_dir, "-t", "inputs", "all").split())
    objects = [path.relative_to(build_dir) for path in build_dir.glob(f"{target}/*.o")]
    listing = output_of("nm", "-AgP", *(x for x in objects if str(x) in built), cwd=build_dir)
    symbols = re.findall(r"(?m)^(.+): (\S+) ([TDRBU]) ", listing)
    homes = {symbol: file for file, symbol, kind in symbols if kind != "U"}
    graph = defaultdict(set)
    for file, symbol, _ in symbols:
        graph[file].add(homes.get(symbol, file))
    assert circle_in(graph) == []


def imports_of(module):
    """Wherever they stand: also in functions, and for the type checker alone."""
    for node in ast.walk(ast.parse(module.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module == "matslice":
            inner = (alias.name.startswith("_") and alias.name for alias in node.names)
            yield from (f"matslice.{name}" if name else "matslice" for name in inner)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                inner = ROOT / "python" / node.module.replace(".", "/") / f"{alias.name}.py"
                yield f"{node.module}.{alias.name}" if inner.exists() else node.module


def test_no_python_modules_import_each_other_in_a_circle():
    modules = {
        ".".join(x.relative_to(ROOT / "python").with_suffix("").parts): x
        for x in (ROOT / "python/matslice").rglob("*.py")
    }
    modules = {name.removesuffix(".__init__"): path for name, path in modules.items()}
    assert circle_in({name: set(imports_of(path)) for name, path in modules.items()}) == []
