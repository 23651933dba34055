"""Every fenced block of the README and the docs, and every example in --help, runs as it stands.

A page starts in a new folder of sample files. Its Python blocks are one script. A C block is a
whole program, example.c, which a later shell block builds. A `text` block directly below another
block is what that prints, to a terminal if it is a shell's. Blocks that install are left to
test_clean_debian.py. The examples of earlier releases' manuals run in the same way.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from manual import PAGES, ROOT, ROUTES, blocks_of, blocks_of_route, screen_of, write_samples

pytestmark = pytest.mark.release_build
needs_sources = pytest.mark.skipif(not (ROOT / "meson.build").exists(), reason="this is a bundle")

EARLIER_PAGES = sorted(ROOT.glob("test/promises/manual-*/*.md"))
INSTALLS = re.compile(r"(?m)^(sudo|pip|\./dev build)\b")


def pages_with(*languages, needing=""):
    return [
        pytest.param(page, id=page.name if page in PAGES else f"{page.parent.name}-{page.name}")
        for page in [*PAGES, *EARLIER_PAGES]
        if any(b.language in languages and needing in b.code for b in blocks_of(page.read_text()))
    ]


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    write_samples(folder)
    return folder


@pytest.fixture
def folder(samples, tmp_path, monkeypatch):
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def shell(folder, program, monkeypatch):
    """Runs a command on a terminal, and returns what it wrote there."""
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    return lambda command: screen_of(["bash", "-eo", "pipefail", "-c", command])


def without_dev(commands, build_dir):
    """With what ./dev would run once it has built it, and the benchmark small and on the CPU."""
    bench = f"{ROOT}/tools/bench/bench.py --program {build_dir}/tools/bench/matslice-bench"
    commands = commands.replace("./dev bench", f"{sys.executable} {bench} --cpu --scale 0.01")
    return commands.replace("./dev run", "matslice")


def run_python(page, *, gpu):
    """The script has the page's line numbers, and prints a form feed after each block."""
    blocks = [block for block in blocks_of(page.read_text()) if block.language == "python"]
    blocks = [block for block in blocks if gpu or '"cuda"' not in block.code]
    script = ""
    for block in blocks:
        script += "\n" * (block.line - script.count("\n")) + block.code
        script += "if __name__ == '__main__': print(end='\\f')\n"
    for module in {"torch", "dask"} & set(re.findall(r"\w+", script)):
        pytest.importorskip(module)
    Path("page.py").write_text(script)
    printed = subprocess.check_output([sys.executable, "page.py"], text=True, timeout=600)
    for block, output in zip(blocks, printed.split("\f")[:-1], strict=True):
        assert block.shown in (None, output), f"{page}:{block.line} printed\n{output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_block_is_of_a_kind_that_is_run(page):
    text = page.read_text()
    blocks = blocks_of(text)
    assert text.count("```") == sum(2 if block.shown is None else 4 for block in blocks)
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        assert block.language in ("sh", "python", "c", "java"), f"{page}:{block.line}"
        if block.language == "python":
            compile(block.code, f"{page}:{block.line}", "exec")
        if block.language == "c":
            assert "example.c" in getattr(following, "code", ""), f"{page}:{block.line}"


@needs_sources
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@needs_sources
@pytest.mark.parametrize("page", ["docs/architecture.md", "CONTRIBUTING.md"])
def test_the_pages_on_the_code_name_files_and_functions_that_exist(page):
    named = re.findall(r"`([\w./]+)`", (ROOT / page).read_text())
    sources = [path for top in ("include", "lib", "kernels") for path in ROOT.glob(f"{top}/**/*.*")]
    words = set(re.findall(r"\w+", "".join(path.read_text() for path in sources)))
    for name in named:
        if name.startswith(("ms_", "MS_")):
            assert name in words
        elif re.match(r"\w+[./]", name):
            assert (ROOT / name).exists(), name


@needs_sources
@pytest.mark.parametrize("page", pages_with("sh", "c"))
def test_the_commands_run(page, shell, build_dir, request):
    for block in blocks_of(page.read_text()):
        if block.language == "c":
            request.getfixturevalue("installed")
            Path("example.c").write_text(block.code)
            shell("cc -std=c11 -Wall -Werror -c example.c $(pkg-config --cflags matslice)")
        elif block.language == "sh" and INSTALLS.search(block.code):
            assert any(block in blocks_of_route(name) for name in ROUTES), f"{page}:{block.line}"
            for packages in re.findall(r"apt install ((?:.*\\\n)*.*)", block.code):
                assert set(packages.split()) <= {"\\", *(ROOT / "packages.txt").read_text().split()}
        elif block.language == "sh":
            output = shell(without_dev(block.code, build_dir))
            assert block.shown in (None, output), f"{page}:{block.line} printed\n{output}"


@pytest.mark.parametrize("page", pages_with("java"))
def test_the_java_runs(page, folder, java):
    for block in blocks_of(page.read_text()):
        if block.language == "java":
            Path("Example.java").write_text(block.code)
            assert java("Example.java") == block.shown


@pytest.mark.parametrize("page", pages_with("python"))
def test_the_python_runs(page, folder):
    run_python(page, gpu=False)


@pytest.mark.parametrize("page", pages_with("python", needing='"cuda"'))
def test_the_python_that_needs_a_gpu_runs(page, folder, gpu):
    run_python(page, gpu=True)


def test_the_examples_in_the_help_run(shell, samples):
    names = re.findall(r"(?m)^  (\w+)  ", shell("matslice --help"))
    assert "slice" in names
    for name in ["", *names]:
        examples = re.findall(r"(?m)^  (matslice .*)", shell(f"matslice {name} --help"))
        assert examples, name
        shutil.copytree(samples, ".", dirs_exist_ok=True)
        for example in examples:
            shell(example)
