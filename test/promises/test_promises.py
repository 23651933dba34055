"""A program written against a release keeps working, and what a release wrote keeps opening."""

import json
import re
import shutil

import pytest
from interface import (
    CHANGELOG,
    DUMP,
    ROOT,
    all_facts,
    breaks,
    c_facts,
    output_of,
    read_promised,
    still_promised,
)

pytestmark = pytest.mark.release_build


@pytest.fixture(scope="module")
def facts(build_dir):
    return all_facts(build_dir)


def test_no_promise_is_broken(facts):
    promised = still_promised(read_promised(), facts, CHANGELOG.read_text())
    assert breaks(promised, facts) == [], 'if it is meant, name it under "Removed" in CHANGELOG.md'


@pytest.mark.parametrize(
    ("name", "about"),
    [
        ("ms_matrix_evict", "function ms_matrix_evict "),
        ("MS_EVICT_MRU", ".MS_EVICT_MRU "),
        ("ms_lease_block", r"^\w+ ms_lease_block\b"),
        ("--by-name", " --by-name"),
        ("Matrix.evict()", r"Matrix\.evict\b"),
        ("Matrix.scatter(repeatable=)", r"Matrix\.scatter takes repeatable"),
    ],
)
@pytest.mark.parametrize(
    ("entry", "accepted"),
    [
        ("### Removed\n\n- `{}` is gone. Use `other`.", True),
        (
            "### Removed\n\n| Name | To upgrade |\n|---|---|\n| `other` and `{}` | Do without. |",
            True,
        ),
        ("### Removed\n\n- `other` is gone. Use `{}`.", False),
        ("### Removed\n\n- `other` is gone.\n\n### Added\n\n- `{}` is faster.", False),
        ("## 1.0\n\n### Removed\n\n- `{}` is gone.", False),
    ],
)
def test_a_removal_is_accepted_if_the_changelog_names_it(name, about, entry, accepted):
    promised = read_promised()
    facts = {fact for fact in promised if not re.search(about, fact)}
    changelog = f"# Changelog\n\n## 2.0\n\n{entry.format(name)}\n"
    assert (breaks(still_promised(promised, facts, changelog), facts) == []) == accepted
    facts = {fact for fact in facts if "ms_matrix_pin " not in fact}
    assert breaks(still_promised(promised, facts, changelog), facts) != []


def test_all_that_is_public_is_promised(facts):
    assert sorted(facts - read_promised()) == [], "if it is meant to be, run interface.py"


def exported_by(library):
    return set(output_of("nm", "--dynamic", "--defined-only", "--just-symbols", library).split())


def test_only_the_public_functions_are_exported(build_dir, facts):
    functions = {fact.split()[1] for fact in facts if fact.startswith("function ms_")}
    assert exported_by(build_dir / "lib/libmatslice.so") == functions
    assert exported_by(build_dir / "python/matslice/_core.abi3.so") - functions == {"PyInit__core"}


def contains(whole, part):
    if isinstance(part, dict):
        return all(key in whole and contains(whole[key], part[key]) for key in part)
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(contains, whole, part))
    return whole == (pytest.approx(part, rel=1e-12) if isinstance(part, float) else part)


@pytest.mark.parametrize(
    "dump", [DUMP, *DUMP.parent.glob("stored-*/dump.json")], ids=lambda path: path.parent.name
)
def test_a_dump_of_the_first_version_opens_whole(program, dump):
    stored = json.loads(dump.read_text())
    assert stored.pop("version") == 1
    assert contains(json.loads(output_of(program, "stats", dump, "--json")), stored)


@pytest.fixture(scope="module")
def headers_now():
    return c_facts()


@pytest.mark.parametrize(
    ("header", "old", "new", "says"),
    [
        ("status.h", "MS_ERROR_INDEX,", "MS_ERROR_NEW, MS_ERROR_INDEX,", "MS_ERROR_INDEX is 2"),
        ("status.h", "ms_version(void)", "ms_version(int part)", "function ms_version"),
        ("status.h", "message[512];", "message[512]; int code;", "ms_error has 512 bytes"),
        ("update.h", "double factor;", "float factor;", "ms_scatter_options.factor"),
        ("update.h", "} ms_scatter_options", "bool more; } ms_scatter_options", "inside the old"),
        ("update.h", "} ms_scatter_options", "int64_t more; } ms_scatter_options", None),
        ("status.h", "} ms_status", "MS_ERROR_NEW } ms_status", None),
    ],
)
def test_breaks_are_told_from_growth(headers_now, tmp_path, header, old, new, says):
    path = shutil.copytree(ROOT / "include/matslice", tmp_path / "matslice") / header
    path.write_text(path.read_text().replace(old, new))
    changed = c_facts(tmp_path)
    assert changed != headers_now
    found = "\n".join(breaks(headers_now, changed))
    assert re.search(says, found) if says else found == ""
