"""Describes what programs and files depend on, one fact to a line.

promised.txt has the facts that are promised. Run this file to add the new ones to it. A fact that
no longer holds is a break, and is dropped only if the changelog names what was removed.
"""

import argparse
import inspect
import json
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from pycparser import c_ast, c_generator, c_parser

ROOT = Path(__file__).resolve().parents[2]
PROMISED = Path(__file__).with_name("promised.txt")
CHANGELOG = ROOT / "CHANGELOG.md"
DUMP = Path(__file__).with_name("dump-1.json")

# Only the package makes these, so their constructors are no promise.
HANDED_OUT = {"Batch", "Coloring", "LeasedArray", "Plan", "Selector", "Stats", "Table"}


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def type_text(node):
    """A type as C spells it. The names of fields and parameters are left out."""

    def strip(part):
        if isinstance(part, c_ast.TypeDecl):
            part.declname = None
        for child in part:
            strip(child)

    strip(node)
    return c_generator.CGenerator().visit(c_ast.Typename(None, [], None, node))


def struct_probes(name, struct):
    """A struct that begins with its size may grow. Any other keeps its size."""
    grows = struct.decls[0].name == "size"
    yield f"struct {name} {'has at least' if grows else 'has'} %lld bytes", f"sizeof({name})"
    for field in struct.decls:
        fact = f"field {name}.{field.name} is {type_text(field.type)} at %lld"
        yield fact, f"offsetof({name}, {field.name})"


def declaration_probes(node):
    """Facts with a place for one number, each with the C expression that gives it."""
    inner = node.type.type
    if isinstance(node.type, c_ast.FuncDecl):
        yield f"function {node.name} is {type_text(node.type)}", "0"
    elif isinstance(inner, c_ast.Enum):
        for item in inner.values:
            yield f"constant {node.name}.{item.name} is %lld", item.name
    elif isinstance(inner, c_ast.Struct) and inner.decls:
        yield from struct_probes(node.name, inner)
    else:
        yield f"type {node.name} is {type_text(node.type)}", "0"


def c_facts(include=ROOT / "include"):
    header = "#include <matslice/matslice.h>\n"
    compiler = ["cc", "-std=c11", f"-I{include}", "-xc"]
    plain = output_of(*compiler, "-E", "-P", "-D__attribute__(x)=", "-", input=header)
    nodes = [
        node for node in c_parser.CParser().parse(plain) if (node.name or "").startswith("ms_")
    ]
    probes = [probe for node in nodes for probe in declaration_probes(node)]
    macros = output_of(*compiler, "-E", "-dM", "-", input=header)
    for name in re.findall(r"^#define (MS_\w+) (?!extern|__)\S", macros, re.MULTILINE):
        probes.append((f"constant {name} is %lld", name))
    calls = "".join(f'printf("{fact}\\n", (long long)({value}));' for fact, value in probes)
    with tempfile.TemporaryDirectory() as folder:
        source = f"{header}#include <stdio.h>\nint main(void) {{ {calls} }}"
        output_of(*compiler, "-w", "-", "-o", f"{folder}/facts", input=source)
        return set(output_of(f"{folder}/facts").splitlines())


def command_facts(program):
    for command in re.findall(r"^  ([a-z]+)  ", output_of(program, "--help"), re.MULTILINE):
        yield f"command {command}"
        text = output_of(program, command, "--help")
        for short, flag, value in re.findall(r"^ +(?:(-\w), )?(--[\w-]+)( \S|\[)?", text, re.M):
            takes = {"": "", "[": " with or without a value"}.get(value, " with a value")
            yield from (f"flag {command} {name}{takes}" for name in (short, flag) if name)


def json_facts(name, value):
    if isinstance(value, dict):
        for key, item in value.items():
            yield from json_facts(f"{name}.{key}", item)
    elif isinstance(value, list):
        for item in value:
            yield from json_facts(f"{name}[]", item)
    elif value is not None:
        yield f"key {name} is {'text' if isinstance(value, str) else 'a number'}"


def output_facts(program):
    """The keys of the JSON that the program writes."""
    yield from json_facts("dump", json.loads(output_of(program, "stats", DUMP, "--json")))
    matrix = ROOT / "docs/examples/ratings.mtx"
    yield from json_facts("info", json.loads(output_of(program, "info", matrix, "--json")))


def callable_facts(name, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        fact = f"python {name} takes {parameter.replace(annotation=parameter.empty)}"
        by_place = parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
        if parameter.name != "self":
            yield fact + f" at {place}" * by_place


def layers_and_bases(thing):
    """A class with the private classes that it is made of, and the others that it derives from."""
    layers, bases = [thing], []
    for layer in layers:
        for base in layer.__bases__:
            public = getattr(sys.modules["matslice"], base.__name__, None) is base
            (bases if public or not base.__module__.startswith("matslice") else layers).append(base)
    return layers, bases


def python_facts(name, thing):
    yield f"python {name}"
    if inspect.isfunction(thing) or inspect.ismethod(thing):
        yield from callable_facts(name, thing)
    elif inspect.isclass(thing):
        layers, bases = layers_and_bases(thing)
        yield from (f"python {name} is a {base.__name__}" for base in bases)
        fields = getattr(thing, "_fields", ())
        yield from (f"python {name}.{field} at {place}" for place, field in enumerate(fields))
        own = {m for x in layers for m in (*vars(x), *inspect.get_annotations(x))} - {*fields}
        for member in own - ({"__init__"} if thing.__name__ in HANDED_OUT else set()):
            value = getattr(thing, member, None)
            special = inspect.isfunction(value) and value.__module__.startswith("matslice")
            if not member.startswith("_") or (member.endswith("__") and special):
                yield from python_facts(f"{name}.{member}", value)


def package_facts(*modules):
    for module in modules:
        for name in module.__all__:
            yield from python_facts(f"{module.__name__}.{name}", getattr(module, name))


def java_facts(build):
    """The public classes and their members, as javap prints them."""
    jar = build / "java/src/matslice.jar"
    files = [name for name in zipfile.ZipFile(jar).namelist() if name.endswith(".class")]
    owner = None
    for line in output_of(
        "javap", "-public", *(f"jar:file:{jar}!/{x}" for x in files)
    ).splitlines():
        line = line.replace("org.matslice.", "").replace("java.lang.", "").rstrip(" {;")
        if found := re.match(r"(public )?(?:\w+ )*(?:class|interface) (\S+)", line):
            owner = found[1] and found[2]
        if owner and "public " in line:
            yield f"java {owner} has {line.strip()}"


def all_facts(build):
    sys.path.insert(0, str(build / "python"))
    import matslice.dask
    import matslice.torch

    program = build / "matslice"
    package = package_facts(matslice, matslice.dask, matslice.torch)
    return {
        *c_facts(),
        *command_facts(program),
        *output_facts(program),
        *package,
        *java_facts(build),
    }


def least_sizes(facts):
    """For each struct that may grow, the most bytes that a fact gives it."""
    found = (re.fullmatch(r"struct (\w+) has at least (\d+) bytes", fact) for fact in facts)
    return dict(sorted((match[1], int(match[2])) for match in found if match))


def breaks(promised, facts):
    """What a program or a file from the time of the promise would trip over."""
    before, now = least_sizes(promised), least_sizes(facts)
    found = {f"no longer: {fact}" for fact in promised - facts if "has at least" not in fact}
    found |= {f"{name} shrank" for name, size in before.items() if now.get(name, 0) < size}
    for fact in facts - promised:
        # An old program may have left anything in its struct's padding.
        field = re.fullmatch(r"field (\w+)\.\w+ is .* at (\d+)", fact)
        if field and int(field[2]) < before.get(field[1], 0):
            found.add(f"inside the old struct: {fact}")
        argument = re.fullmatch(r"(python \S+) takes \w+( at \d+)?", fact)
        if argument and argument[1] in promised:
            found.add(f"has no default: {fact}")
    return sorted(found)


def words_of(name):
    return " ".join(re.findall(r"[\w-]+", name))


def subject_of(fact):
    """The words that say what a fact is about, such as "matslice Matrix slice out"."""
    match = re.match(r"flag (\S+ \S+)|python (\S+ takes \**\w+)|\w+ (\S+)", fact)
    return words_of(match[match.lastindex].replace(" takes ", " "))


def removed_names(changelog):
    """The names in backquotes that begin the entries under the newest release's "Removed"."""
    newest = changelog.split("\n## ")[1]
    section = "".join(re.findall(r"^#+ Removed\n(.*?)(?=^#|\Z)", newest, re.M | re.S))
    openings = re.findall(r"^[-|] ((?:`[^`]+`,? ?(?:and )?)+)", section, re.M)
    return {words_of(name) for name in re.findall(r"`([^`]+)`", "".join(openings))}


def still_promised(promised, facts, changelog):
    """Leaves out the facts that no longer hold because of a removal that the changelog names."""
    names = removed_names(changelog)
    gone = promised - facts
    return promised - {f for f in gone if any(f" {n} " in f" {subject_of(f)} " for n in names)}


def read_promised():
    return set(PROMISED.read_text().splitlines())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", nargs="?", type=Path, default=ROOT / "build")
    facts = all_facts(parser.parse_args().build.resolve())
    promised = still_promised(read_promised(), facts, CHANGELOG.read_text())
    if broken := breaks(promised, facts):
        sys.exit("\n".join(broken))
    PROMISED.write_text("".join(f"{fact}\n" for fact in sorted(promised | facts)))
