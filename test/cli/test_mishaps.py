"""A full disk, a closed pipe and signals, met by every writer. The old files must survive."""

import os
import resource
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

ENDINGS = ["mtx", "npy", "npz", "h5ad", "libsvm", "csv", "tsv.gz", "ijv", "ijv.gz", "png"]
ENDINGS += ["matslice", "zarr.zip", "sysds"]
TRAIN = "cbow corpus --min-count 1 --epochs 1 --device cpu -o"
WRITERS = [
    *(f"convert a.npy old.{ending}" for ending in ENDINGS),
    "convert a.libsvm old.npy --save-labels old.txt",
    "slice a.npy ::-1 --sparse -o old.h5ad",
    "slice a.npy 0,0 --stats=old.json",
    "slice a.npy 0,0 --trace old.json",
    "assign a.npy 0,0 1 -o old.npy",
    "scatter a.npy [1] row.npy -o old.npy",
    "matmul a.npy a.npy -o old.npy",
    "color a.npy -o old.txt",
    *(f"{TRAIN} old.{ending}" for ending in ("txt", "bin.gz", "npy")),
]
PRINTERS = [
    *(
        f"convert a.npy - --output-format {name}"
        for name in ("mtx", "npy", "npz", "libsvm", "ijv", "png")
    ),
    "slice a.npy :",
    "assign a.npy 0,0 1",
    "scatter a.npy [1] row.npy",
    "matmul a.npy a.npy",
    "color a.npy",
    f"{TRAIN} -",
    "neighbors vectors.txt a",
    "info a.npy --json",
    "stats systemds.log",
    "devices",
    "--help",
]


@pytest.fixture(autouse=True)
def files(shell):
    matrix = np.random.default_rng(1).random((100, 100))
    np.save("a.npy", matrix)
    np.save("row.npy", matrix[:1])
    Path("a.libsvm").write_text("1 100:1\n" * 9)
    Path("corpus").write_text("a b c d\n" * 20)
    Path("vectors.txt").write_text("a 1 0\nb 1 1\n")
    Path("systemds.log").write_text("Total elapsed time: 1.5 sec.\n")
    for ending in (
        *ENDINGS,
        "txt",
        "json",
        "bin.gz",
        "words.txt",
        "ijv.mtd",
        "ijv.gz.mtd",
        "sysds.mtd",
    ):
        Path(f"old.{ending}").write_text("old")


def outputs():
    """The names in the folder, and what the old files hold."""
    return {name: name.startswith("old") and Path(name).read_bytes() for name in os.listdir()}


def run_with_room(shell, command, room):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    before = outputs()
    status, _, err = shell.run(*command.split(), preexec_fn=limit)
    assert status == 1, err
    assert "cannot write old." in err
    assert err.endswith("File too large\n")
    assert outputs() == before


@pytest.mark.parametrize("command", WRITERS)
def test_no_room(shell, command):
    run_with_room(shell, command, 200)


@pytest.mark.parametrize("ending", ENDINGS)
def test_no_room_for_the_last_byte(shell, ending):
    np.save("a.npy", np.random.default_rng(1).random((200, 200)))
    shell("convert", "a.npy", f"whole.{ending}")
    run_with_room(shell, f"convert a.npy old.{ending}", os.path.getsize(f"whole.{ending}") - 1)


@pytest.mark.parametrize("length", [0, 1, 9, 2100, 4100, 70_000])
def test_the_room_set_aside_for_hdf5_is_enough_and_is_given_back(shell, length):
    rows = 2_000_000 // (length + 40)
    names = [f"r{'x' * length}," if length else ""] * rows
    Path("a.csv").write_text("".join(f"{name}1,2\n" for name in names))
    shell("convert", "a.csv", "whole.h5ad", "--header", "no")
    about = os.stat("whole.h5ad")
    assert about.st_blocks * 512 < about.st_size + 65_536
    run_with_room(shell, "convert a.csv old.h5ad --header no", about.st_size - 1)


@pytest.mark.parametrize("command", PRINTERS)
def test_a_full_device_and_a_closed_pipe(shell, command):
    def run(stdout, **options):
        line = [shell.program, *command.split()]
        done = subprocess.run(line, stdout=stdout, stderr=subprocess.PIPE, text=True, **options)
        return done.returncode, done.stderr.rpartition("matslice: ")[2]

    with open("/dev/full", "wb") as full:
        assert run(full) == (1, "cannot write standard output: No space left on device\n")
    reader, writer = os.pipe()
    os.close(reader)
    status, err = run(writer)
    assert status == -signal.SIGPIPE
    assert "cannot" not in err
    # Python ignores SIGPIPE, and this hands that down.
    assert run(writer, restore_signals=False) == (status, err)
    os.close(writer)


@pytest.mark.parametrize("command", ["convert a.npy", "slice a.npy 0 -o", "assign a.npy 0,0 1 -o"])
def test_standard_output_by_name_appends(shell, command):
    with open("old.txt", "ab") as log:
        subprocess.run([shell.program, *command.split(), "/dev/stdout"], stdout=log, check=True)
    assert Path("old.txt").read_text() == "old" + shell(*command.split(), "-")


@pytest.mark.parametrize(
    "name", ["/dev/stderr", "/dev//stderr", "/dev/fd/{fd}", "/proc/self/fd/{fd}", "links/chain"]
)
def test_any_descriptor_by_name_keeps_its_place(shell, name):
    os.mkdir("links")
    os.symlink("/dev/stderr", "links/last")
    os.symlink("last", "links/chain")
    with open("log.txt", "wb", buffering=0) as log:
        log.write(b"before")
        command = [shell.program, "slice", "a.npy", "0", "-o", name.format(fd=log.fileno())]
        stderr = None if "{fd}" in name else log
        subprocess.run(command, stderr=stderr, pass_fds=[log.fileno()], check=True)
        log.write(b"after")
    assert Path("log.txt").read_text() == "before" + shell("slice", "a.npy", "0") + "after"


def test_a_descriptor_of_another_process_appends(shell):
    with open("old.txt", "ab") as log:
        shell("slice", "a.npy", "0", "-o", f"/proc/{os.getpid()}/fd/{log.fileno()}")
    assert Path("old.txt").read_text() == "old" + shell("slice", "a.npy", "0")


def test_a_link_that_is_only_named_like_a_descriptor_is_replaced(shell):
    os.symlink("old.txt", "1")
    os.symlink("1", "link.txt")
    assert shell("slice", "a.npy", "0", "-o", "link.txt") == ""
    assert Path("old.txt").read_text() == shell("slice", "a.npy", "0")


def test_statistics_go_after_what_standard_error_holds(shell):
    with open("old.txt", "ab") as log:
        command = [shell.program, "slice", "a.npy", "0,0", "--stats=/dev/stderr"]
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=log, check=True)
    assert Path("old.txt").read_text().startswith("old{")


@pytest.mark.parametrize("command", ["convert a.npy", TRAIN])
def test_a_file_under_dev_needs_an_ending_like_any_other(shell, command):
    status, _, err = shell.run(*command.split(), "/dev/shm/missing/plain")
    assert status != 0
    assert "end it in" in err


def is_writing(process):
    """Whether it has a file open that has no name yet."""
    for link in Path(f"/proc/{process.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            if os.readlink(link).startswith(os.getcwd() + "/#"):
                return True
    return False


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["INT", "KILL"])
@pytest.mark.parametrize(
    "command", [*(f"convert big.npy old.{e}" for e in ENDINGS), f"{TRAIN} old.txt --size 1000"]
)
def test_a_signal_during_a_write(shell, command, number):
    np.lib.format.open_memmap("big.npy", "w+", np.uint8, (1_000_000, 500))  # a hole
    Path("corpus").write_text(" ".join(f"w{k}" for k in range(5000)))
    before = outputs()
    with subprocess.Popen(
        [shell.program, *command.split()],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not is_writing(process):
            assert process.poll() is None
        process.send_signal(number)
    assert process.returncode == -number
    assert outputs() == before
