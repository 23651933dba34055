"""Adds to the pages of docs/ what the site has beside them: the README and its neighbours, and the
reference. Links are written for the repository, so they are redirected to those pages."""

import ast
import os
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
HEADERS = sorted(path for path in (ROOT / "include/matslice").iterdir() if path.stem != "matslice")
MODULES = {
    "matslice": "__init__.py",
    "matslice.torch": "torch/__init__.py",
    "matslice.dask": "dask.py",
}
FIRST_NAMES = ["open", "Matrix", "Transform", "Batches", "BatchOptions", "Batch", "Context"]

# Only the package makes these, so their constructors are not shown.
HANDED_OUT = {"Batch", "Coloring", "LeasedArray", "Plan", "Selector", "Stats", "Table"}

# The headers have lines of 100 characters, and the tables many columns.
STYLE = ".md-grid { max-width: 80rem; }\n"

# Where in the site each file outside docs/ goes.
PLACES = {
    ROOT / "README.md": "index.md",
    ROOT / "CHANGELOG.md": "changelog.md",
    ROOT / "CONTRIBUTING.md": "contributing.md",
} | {header: f"c/{header.stem}.md" for header in HEADERS}

COMMENT = re.compile(r"/\*(.*?)\*/\n?", re.DOTALL)
DECLARED = re.compile(
    r"(?m)^(?:MS_API|static inline)[^(]*?(\w+)\(|^(?:\}|typedef .*) (\w+);|^#define (MS_\w+) "
)


def prose_of(comment: str) -> str:
    text = re.sub(r"(?m)^ \* ?| +$", "", comment).strip()
    return re.sub(r"`[^`]*`|\b(?:ms|MS)_\w+", lambda name: f"`{name[0].strip('`')}`", text)


def header_page(header: Path) -> str:
    """A section for each group of declarations, with the comment above it as its text."""
    text = header.read_text()
    opening = COMMENT.match(text)
    assert opening, f"{header} does not begin with a comment"
    parts = [f"# {header.name}", prose_of(opening[1])]
    for group in re.split(r"\n\n(?=\S)", text[opening.end() :]):
        names = ["".join(found) for found in DECLARED.findall(group)]
        comment = COMMENT.match(group)
        code = group[comment.end() :] if comment else group
        if names and not code.startswith("#if"):
            parts += [f"## {', '.join(names)}", f"```c\n{code.replace('MS_API ', '').strip()}\n```"]
        if comment:
            parts.append(prose_of(comment[1]))
    return "\n\n".join(parts) + "\n"


def module_page(module: str) -> str:
    """Its public names, with the most used first. A batch does not repeat the matrix's methods."""
    tree = ast.parse((ROOT / "python/matslice" / MODULES[module]).read_text())
    assigned = {ast.unparse(x.targets[0]): x.value for x in tree.body if isinstance(x, ast.Assign)}
    names: list[str] = ast.literal_eval(assigned["__all__"])
    parts = [f"# {module}", (ast.get_docstring(tree) or "").partition("\n\n")[0]]
    for name in dict.fromkeys([x for x in FIRST_NAMES if x in names] + names):
        options = {
            "inherited_members": name != "Batch",
            "merge_init_into_class": name not in HANDED_OUT,
        }
        parts.append(f"::: {module}.{name}\n    options: {options}")
    return "\n\n".join(parts) + "\n"


def on_config(config: MkDocsConfig) -> None:
    assert config.nav
    config.extra_css.append("wide.css")
    config.nav += [
        {"Python reference": [{name: f"python/{name}.md"} for name in MODULES]},
        {"C reference": [{header.name: PLACES[header]} for header in HEADERS]},
    ]


def on_files(files: Files, config: MkDocsConfig) -> None:
    for source, place in PLACES.items():
        content = header_page(source) if source in HEADERS else source.read_text()
        files.append(File.generated(config, place, content=content))
    for name in MODULES:
        files.append(File.generated(config, f"python/{name}.md", content=module_page(name)))
    files.append(File.generated(config, "wide.css", content=STYLE))


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """A link to a source file that the site lacks becomes plain text."""
    own = page.file.src_uri
    source = next((path for path, place in PLACES.items() if place == own), DOCS / own)

    def redirect(link: re.Match[str]) -> str:
        target = (source.parent / link[2]).resolve()
        if target not in PLACES and not target.is_relative_to(DOCS):
            return link[1]
        place = DOCS / PLACES[target] if target in PLACES else target
        return f"[{link[1]}]({os.path.relpath(place, (DOCS / own).parent)}{link[3]})"

    return re.sub(r"\[([^]]*)\]\((?!http)([^)#]+)(#[^)]*|)\)", redirect, markdown)
