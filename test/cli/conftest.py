"""Running the program in a folder of its own."""

import io
import json
import os
import subprocess

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from terminal import run_on_terminal


class Shell:
    def __init__(self, program):
        self.program = program

    def run(self, *arguments, stdin=None, **options):
        command = [self.program, *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, check=False, **options)
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    def __call__(self, *arguments, stdin=None, warns=None):
        status, out, err = self.run(*arguments, stdin=stdin)
        assert status == 0, err
        assert (warns in err) if warns else err == ""
        return out

    def rows(self, *arguments, **options):
        return np.loadtxt(io.StringIO(self(*arguments, **options)), delimiter=",", ndmin=2)

    def read(self, path, *arguments, **options):
        return self.rows("slice", path, ":,:", *arguments, **options)

    def info(self, *arguments):
        return json.loads(self("info", *arguments, "--json"))

    def fails(self, *arguments, says, status=1, **options):
        """One line that has the words, and no file left behind."""
        before = set(os.listdir())
        got, out, err = self.run(*arguments, **options)
        assert (got, out, err.count("\n")) == (status, "", 1), err
        assert all(word in err for word in says), err
        assert set(os.listdir()) == before

    def on_terminal(self, *arguments):
        return run_on_terminal([self.program, *arguments]).splitlines()


@pytest.fixture
def shell(program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Shell(program)


@pytest.fixture
def m(shell):
    """A small matrix, which is also saved as m.mtx and m.npy."""
    matrix = np.array([[1, 0, 2, 0, 3], [0, 0, 0, 0, 0], [4, 5, 0, 0, 6], [0, 7, 0, 8, 0]], float)
    scipy.io.mmwrite("m.mtx", scipy.sparse.coo_matrix(matrix))
    np.save("m.npy", matrix)
    return matrix
