"""Writes a header that stands in for a library's own, and the C that loads the library.

In the header, each function and variable of the library that the sources use is a macro that goes
through a pointer. ms_NAME_load sets those pointers, so it must succeed before any is used. With
--linked, the header only includes the library's, and loading does nothing.
"""

import argparse
import re
import subprocess
from pathlib import Path

WORD = re.compile(r"\b[A-Za-z_]\w*")

HEADER = """#pragma once
#include "base/error.h"
{includes}
ms_status ms_{name}_load(ms_error *error);
"""
POINTER = """extern __typeof__({symbol}) *ms_lazy_{symbol};
#define {symbol} (*ms_lazy_{symbol})
"""
LINKED = """#include "{header}"
ms_status ms_{name}_load(ms_error *error) {{
    (void)error;
    return MS_OK;
}}
"""
LOADER = """#include "{header}"
#include "base/machine/library.h"
#include <pthread.h>
{pointers}
static const ms_symbol symbols[] = {{{symbols}}};
static ms_status status;
static ms_error failure;
static void load(void) {{
    static const char *const files[] = {{"{file}", NULL}};
    const size_t count = sizeof symbols / sizeof *symbols;
    const ms_library library = {{"these files", files, "{folder}", symbols, count}};
    status = ms_library_load(&library, &failure);
}}
ms_status ms_{name}_load(ms_error *error) {{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, load);
    return status == MS_OK ? MS_OK : ms_fail(error, status, "%s", failure.message);
}}
"""


def run(*command: str | Path, text: str = "") -> str:
    return subprocess.check_output(command, input=text, text=True)


def find_library(package: str, compiler: list[str]) -> Path:
    flags = run("pkg-config", "--libs", package).split()
    file = next(f"lib{flag[2:]}.so" for flag in flags if flag.startswith("-l"))
    places = [Path(flag[2:], file) for flag in flags if flag.startswith("-L")]
    places.append(Path(run(*compiler, f"-print-file-name={file}").strip()))
    return next(place for place in places if place.exists()).resolve()


def find_used_words(sources: list[Path], definitions: str) -> set[str]:
    """Those of the sources, and of the macros that they use."""
    macros = dict(re.findall(r"(?m)^#define (\w+)(.*)", definitions))
    words = {word for source in sources for word in WORD.findall(source.read_text())}
    while more := {x for word in words & set(macros) for x in WORD.findall(macros[word])} - words:
        words |= more
    return words


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--name", required=True)
    parser.add_argument("--package", required=True, help="as pkg-config knows it")
    parser.add_argument("--linked", action="store_true")
    for many in ("--compiler", "--includes"):
        parser.add_argument(many, nargs="+", required=True)
    for many in ("--sources", "--outputs"):
        parser.add_argument(many, nargs="+", required=True, type=Path)
    given = parser.parse_args()
    header, loader = given.outputs
    includes = "".join(f"#include <{name}>\n" for name in given.includes)
    opening = HEADER.format(includes=includes, name=given.name)
    if given.linked:
        header.write_text(opening)
        loader.write_text(LINKED.format(header=header.name, name=given.name))
        return
    library = find_library(given.package, given.compiler)
    flags = run("pkg-config", "--cflags", given.package).split()
    used = find_used_words(
        given.sources, run(*given.compiler, *flags, "-dM", "-E", "-xc", "-", text=includes)
    )
    exported = re.findall(r"(?m)^(\w+)", run("nm", "-DP", "--defined-only", library))
    symbols = sorted(used.intersection(exported))
    header.write_text(opening + "".join(POINTER.format(symbol=symbol) for symbol in symbols))
    loader.write_text(
        LOADER.format(
            header=header.name,
            name=given.name,
            pointers="".join(f"__typeof__(ms_lazy_{x}) ms_lazy_{x};\n" for x in symbols),
            symbols=",\n".join(f'{{"{x}", &ms_lazy_{x}}}' for x in symbols),
            file=re.findall(r"SONAME +(\S+)", run("objdump", "-p", library))[0],
            folder=library.parent,
        )
    )


if __name__ == "__main__":
    main()
