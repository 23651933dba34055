"""Files that ask for more than they hold are refused by name, in little memory."""

import bz2
import gzip
import io
import json
import lzma
import os
import resource
import struct
import subprocess
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.sparse

MIB = 1 << 20
HUGE = 10**9
BANNER = "%%MatrixMarket matrix "
EXPANDS = ["would expand", "MATSLICE_TRUST_FILES"]
TOO_TALL = ["rows for", "MATSLICE_TRUST_FILES"]


@pytest.fixture
def refused(shell):
    """Fails with those words within 1 GiB. ASan maps terabytes, so it runs without the bound."""
    bounded = b"__asan_init" not in shell.program.read_bytes()

    def limit():
        if bounded:
            resource.setrlimit(resource.RLIMIT_DATA, (1024 * MIB, 1024 * MIB))

    def check(*arguments, says):
        environment = os.environ | {"OMP_NUM_THREADS": "2"}  # stacks count too
        shell.fails(*arguments, says=says, preexec_fn=limit, env=environment)

    return check


def npy_header(shape, descr="<f8"):
    header = io.BytesIO()
    fields = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    return header.getvalue()


def sparse_group(file, shape, **arrays):
    group = file.create_group("X")
    group.attrs.update({"encoding-type": "csr_matrix", "shape": shape})
    group.update(arrays)
    return group


@pytest.mark.parametrize(
    ("name", "contents", "says"),
    [
        ("a.mtx", f"{BANNER}coordinate real general\n3 3 {HUGE**2}\n1 1 1\n", ["header says"]),
        ("a.mtx", f"{BANNER}array real symmetric\n{HUGE} {HUGE}\n1\n", ["header says"]),
        ("a.mtx", f"{BANNER}coordinate real general\n{HUGE} 3 1\n1 1 1\n", TOO_TALL),
        ("a.mtx", f"{BANNER}coordinate real general\n3 {2**31} 0\n", ["2^31"]),
        ("a.mtx", f"{BANNER}array real general\n{HUGE} 0\n", TOO_TALL),
        ("a.npy", npy_header((HUGE, HUGE)), ["cut short"]),
        ("a.npy", npy_header((2**57, 0)), TOO_TALL),
        ("a.edges", f"0 {HUGE}\n", TOO_TALL),
        ("a.ijv", f"{HUGE} 1 1\n", TOO_TALL),
        ("a.libsvm", f"1 {2**31}:1\n", ["2^31"]),
    ],
    ids=range(10),
)
def test_a_few_bytes_cannot_claim_a_huge_matrix(refused, name, contents, says):
    Path(name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    if name.endswith("ijv"):
        Path("a.ijv.mtd").write_text("{}")
    refused("info", name, says=[name, *says])


def test_a_wide_matrix_costs_nothing_until_it_is_turned_or_filled(shell, refused):
    Path("a.libsvm").write_text(f"1 {2**31 - 1}:5\n" * 10_000)
    assert shell("slice", "a.libsvm", "0,-2:") == "0,5\n"
    refused("info", "a.libsvm", "--transpose", says=TOO_TALL)
    refused("slice", "a.libsvm", ":,:", says=["memory"])
    for ending in ("npy", "csv"):
        refused("convert", "a.libsvm", f"a.{ending}", says=["needs room for", "TiB"])


@pytest.mark.release_build
def test_a_trusted_file_may_be_emptier(shell):
    rows = 2**27 + 257
    Path("a.edges").write_text(f"0 {rows - 1}\n")
    shell.fails("slice", "a.edges", "0,-1", says=TOO_TALL)
    trusting = os.environ | {"MATSLICE_TRUST_FILES": "1"}
    assert shell.run("slice", "a.edges", "0,-1", env=trusting) == (0, "1\n", "")


@pytest.mark.release_build
def test_a_compressed_identity_is_no_bomb(shell):
    np.savez_compressed("eye.npz", np.eye(6000))
    assert shell("slice", "eye.npz", "-1,-2:") == "0,1\n"


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_a_decompression_bomb_is_refused(refused, compress):
    Path("bomb").write_bytes(compress(b"0" * 4 * MIB) * 2500)
    refused("info", "bomb", says=EXPANDS)


@pytest.mark.parametrize(
    "command", ["cbow bomb -o out.txt", "neighbors bomb a", "stats bomb", "slice m.npy @bomb"]
)
def test_every_reader_refuses_a_bomb(refused, m, command):
    Path("bomb").write_bytes(gzip.compress(b"0\n" * 2 * MIB) * 2500)
    refused(*command.split(), says=EXPANDS)


def test_parts_share_one_allowance(refused):
    Path("parts.mtd").write_text("{}")
    os.mkdir("parts")
    part = lzma.compress(b"\n" * 4 * MIB) * 25
    for k in range(100):
        Path(f"parts/{k}").write_bytes(part)
    refused("info", "parts", says=EXPANDS)


def test_npz_members_are_held_to_the_file(refused):
    scipy.sparse.save_npz("tall.npz", scipy.sparse.coo_matrix(([1], ([0], [0])), (HUGE, 2)))
    refused("info", "tall.npz", says=TOO_TALL)
    with zipfile.ZipFile("short.npz", "w") as archive:
        archive.writestr("a.npy", npy_header((HUGE, HUGE)))
    refused("info", "short.npz", says=["a.npy", "cut short"])

    # The size of each member, in its own header and in the directory.
    def claim(path, size):
        data = bytearray(Path(path).read_bytes())
        for mark, offset in ((b"PK\3\4", 22), (b"PK\1\2", 24)):
            at = -1
            while (at := data.find(mark, at + 1)) >= 0:
                struct.pack_into("<I", data, at + offset, size)
        Path(path).write_bytes(data)

    for names, size in ((["a"], 4000 * MIB), (["format", "shape", "data"], 200 * MIB)):
        with zipfile.ZipFile("bomb.npz", "w", zipfile.ZIP_DEFLATED) as archive:
            for name in names:
                archive.writestr(f"{name}.npy", npy_header((1,)) + bytes(8))
        claim("bomb.npz", size)
        refused("info", "bomb.npz", says=EXPANDS)


def unwritten_matrix(file):
    file.create_dataset("X", (HUGE, HUGE), "f4", chunks=(10, 10))


def huge_chunks(file):
    file.create_dataset("X", (2, 2), "f8", chunks=(20_000, 20_000), maxshape=(None, None))


def unwritten_offsets(file):
    group = sparse_group(file, (HUGE, 2), data=[1.0], indices=[0])
    group.create_dataset("indptr", (HUGE + 1,), "i1")


def unwritten_entries(file):
    group = sparse_group(file, (1, HUGE), indptr=[0, HUGE])
    for name in ("data", "indices"):
        group.create_dataset(name, (HUGE,), "i4")


def unwritten_names(file):
    file["X"] = np.ones((100_000, 1), "u1")
    file.create_dataset("obs", (100_000,), "S100000")


def one_long_category(file):
    file["X"] = np.ones((100_000, 1), "u1")
    file.create_group("obs").attrs["_index"] = "name"
    file["obs/name/codes"] = np.zeros(100_000, "i1")
    file["obs/name/categories"] = [b"x" * 100_000]


def one_long_string(file):
    file["X"] = np.ones((10_000, 1), "u1")
    names = file.create_dataset("obs", (10_000,), h5py.string_dtype(), chunks=(10_000,))
    names[0] = "x" * 100_000
    file.flush()
    names.id.write_direct_chunk((0,), names.id.read_direct_chunk((0,))[1][:16] * 10_000)


@pytest.mark.parametrize(
    "fill",
    [
        unwritten_matrix,
        huge_chunks,
        unwritten_offsets,
        unwritten_entries,
        unwritten_names,
        one_long_category,
        one_long_string,
    ],
)
def test_hdf5_datasets_are_held_to_the_file(refused, fill):
    with h5py.File("a.h5ad", "w") as file:
        fill(file)
    refused("convert", "a.h5ad", "a.csv", says=EXPANDS)


def test_hdf5_indices_are_not_rounded(refused):
    with h5py.File("a.h5ad", "w") as file:
        sparse_group(file, (1, 3), data=[1.0], indices=[1.5], indptr=[0, 1])
    refused("info", "a.h5ad", says=["integers"])


def test_json_and_lists_of_operations_have_limits(refused):
    dump = {"format": "matslice-stats", "version": 1}
    Path("a.json").write_text(json.dumps(dump | {"operations": [{}] * 2001}))
    refused("stats", "a.json", says=["2000 operations"])
    Path("a.json").write_text(json.dumps(dump | {"more": [[]] * 3 * MIB}))
    refused("stats", "a.json", says=["limit of 2.0 MiB"])
    hitters = "".join(f"{k} op 0.1 1\n" for k in range(1, 2002))
    Path("a.log").write_text(f"Heavy hitter instructions:\n{hitters}")
    refused("stats", "a.log", says=["2000 operations"])
    Path("a").write_text("1\n")
    Path("a.mtd").write_text(json.dumps({"more": [{}] * MIB}))
    refused("info", "a", says=[".mtd", "limit of 1.0 MiB"])
    Path("a.mtd").write_text(json.dumps({"format": "csv", "naStrings": ["x"] * 101}))
    refused("info", "a", says=["100 naStrings"])


def test_word_vectors_cannot_promise_more_than_they_have(refused):
    Path("a.txt").write_text(f"{HUGE**2} 1\na 1\n")
    refused("neighbors", "a.txt", "a", says=["promises"])
    Path("a.bin").write_text(f"1 {HUGE**2}\na 1234")
    refused("neighbors", "a.bin", "a", says=["cut short"])


def test_an_endless_pipe_is_refused_at_the_host_budget(shell):
    with subprocess.Popen(["yes", "1,2,3"], stdout=subprocess.PIPE) as endless:
        command = [shell.program, "info", "-", "--host-memory", "64M"]
        done = subprocess.run(command, stdin=endless.stdout, capture_output=True, text=True)
        endless.kill()
    assert done.returncode == 1
    assert "standard input: it is longer than the host budget of 64" in done.stderr


@pytest.mark.release_build
def test_an_endless_pipe_is_refused_by_default(shell):
    """The default budget follows the memory that the process may have."""
    script = f"ulimit -d 600000; yes 1,2,3 | {shell.program} info - --device cpu"
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True)
    assert done.returncode == 1
    assert "longer than the host budget" in done.stderr
