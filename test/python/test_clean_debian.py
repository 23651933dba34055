"""The manual's ways to install, word for word, each by a new user of a minimal Debian.

MATSLICE_DEBIAN_SUITE=bookworm asks for these. They need root and debootstrap, and download what a
user would. The roots have no CUDA, so they build the CPU backend.
"""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from manual import blocks_of_route, screen_of

SUITE = os.environ.get("MATSLICE_DEBIAN_SUITE")
pytestmark = [
    pytest.mark.release_build,
    pytest.mark.skipif(not SUITE, reason="MATSLICE_DEBIAN_SUITE is not set"),
]

UNSHARE = ["unshare", "--mount", "--pid", "--fork"]  # so no mount or process outlives a command
CERTIFICATES = "etc/ssl/certs/ca-certificates.crt"
HDF5_ROUND_TRIP = "matslice convert docs/examples/ratings.mtx m.h5ad && matslice slice m.h5ad 2,3:8"


class Machine:
    def __init__(self, root):
        self.root, self.checkout = root, root / "home/user/matslice"

    def run(self, script):
        """As the user, in the checkout."""
        root = shlex.quote(str(self.root))
        enter = f"mount --rbind {root} {root} && mount --rbind /dev {root}/dev"
        enter += f' && mount -t proc proc {root}/proc && exec chroot {root} "$@"'
        login = ["runuser", "-l", "user", "-c", f"set -eo pipefail; cd matslice\n{script}"]
        return screen_of([*UNSHARE, "sh", "-c", enter, "sh", *login], stdin=subprocess.DEVNULL)

    def follow(self, route):
        """In one shell, which prints a form feed after each block."""
        blocks, script = blocks_of_route(route), ""
        for block in blocks:
            script += {
                "sh": block.code,
                "c": f"cat >example.c <<'END'\n{block.code}END\n",
                "python": f"python <<'END'\n{block.code}END\n",
            }[block.language]
            script += "printf '\\f'\n"
        for block, output in zip(blocks, self.run(script).split("\f")[:-1], strict=True):
            assert block.shown in (None, output), f"{block.code}printed\n{output}"


@pytest.fixture(scope="module")
def minimal_root(tmp_path_factory):
    """With a user who may sudo, and who reaches the network as this machine does."""
    root = tmp_path_factory.mktemp("debian") / "root"
    options = ["--variant=minbase", "--include=sudo,ca-certificates"]
    subprocess.run([*UNSHARE, "debootstrap", *options, SUITE, root], check=True)
    subprocess.run(["chroot", root, "useradd", "-m", "-s", "/bin/bash", "user"], check=True)
    for name in ("etc/hosts", CERTIFICATES):
        shutil.copy(Path("/", name), root / name)
    (root / "etc/pip.conf").write_text(f"[global]\ncert = /{CERTIFICATES}\n")
    (root / "etc/sudoers.d/user").write_text("user ALL=(ALL) NOPASSWD: ALL\n")
    (root / "etc/apt/apt.conf.d/yes").write_text('APT::Get::Assume-Yes "true";\n')
    subprocess.run(["chroot", root, "apt-get", "-qq", "update"], check=True)
    yield root
    shutil.rmtree(root)


@pytest.fixture
def new_machine(minimal_root, source, tmp_path):
    made = []

    def make():
        made.append(machine := Machine(tmp_path / f"root-{len(made)}"))
        subprocess.run(["cp", "-a", minimal_root, machine.root], check=True)
        shutil.copytree(source, machine.checkout)
        subprocess.run(["chroot", machine.root, "chown", "-R", "user:", "/home/user"], check=True)
        return machine

    yield make
    for machine in made:
        shutil.rmtree(machine.root)


def test_the_readme(new_machine):
    new_machine().follow("readme")


def test_the_program(new_machine):
    machine = new_machine()
    machine.follow("program")
    assert machine.run(f"PATH=$PWD/build:$PATH; {HDF5_ROUND_TRIP} | cat") == "0,5,3,0,0\n"


def test_the_c_library_and_a_program_that_uses_it(new_machine):
    machine = new_machine()
    machine.follow("c")
    assert "=> /usr/local/lib/libmatslice.so" in machine.run("ldd example")


def test_the_python_package_from_a_checkout_and_from_git(new_machine):
    machine = new_machine()
    machine.follow("python")
    use = "cd; env/bin/python -c 'import matslice; print(matslice.Matrix([[1, 2]])[:, 1:].shape)'"
    assert machine.run(use) == "(1, 1)\n"
    machine.run("sudo apt install git; ~/env/bin/pip uninstall -y matslice")
    machine.run("~/env/bin/pip install git+file://$PWD")
    assert machine.run(use) == "(1, 1)\n"


def test_a_wheel_on_a_machine_without_a_compiler_or_the_libraries(new_machine):
    builder, other = new_machine(), new_machine()
    builder.follow("wheel")
    shutil.copytree(builder.checkout / "wheelhouse", other.checkout / "wheelhouse")
    other.run("sudo apt install --no-install-recommends python3-venv && ! command -v cc")
    other.run("python3 -m venv ~/env && ~/env/bin/pip install wheelhouse/*.whl")
    assert other.run(f". ~/env/bin/activate; {HDF5_ROUND_TRIP} | cat") == "0,5,3,0,0\n"
