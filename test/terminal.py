"""Running a program on a pseudo-terminal.

One read of a terminal may return any part of what was written to it, even after the writer has
ended, so everything here reads in a loop.
"""

import errno
import os
import pty
import select
import subprocess
import tempfile

PATIENCE = 60  # seconds of silence after which an awaited text is taken not to come


class Terminal:
    """Pass `device` to a program as one of its streams, and then read what it shows."""

    def __enter__(self):
        self.screen, self.device = pty.openpty()
        return self

    def __exit__(self, *_):
        self.release_device()
        os.close(self.screen)

    def release_device(self):
        """The screen ends only when no process has the device open, this one included."""
        if self.device is not None:
            os.close(self.device)
            self.device = None

    def read_part(self):
        try:
            return os.read(self.screen, 4096)
        except OSError as error:
            if error.errno != errno.EIO:  # which is how a terminal ends
                raise
            return b""

    def read_all(self):
        self.release_device()
        return b"".join(iter(self.read_part, b""))

    def read_until(self, awaited):
        """Returns early, with what it has, if the program ends, falls silent or runs on."""
        self.release_device()
        shown = b""
        while awaited not in shown and len(shown) < 10_000:
            if not select.select([self.screen], [], [], PATIENCE)[0]:
                break
            if not (part := self.read_part()):
                break
            shown += part
        return shown


def run_on_terminal(command, **options):
    """Returns all that the command wrote there. It must succeed."""
    with Terminal() as terminal, tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen(command, stdout=terminal.device, stderr=errors, **options) as process:
            shown = terminal.read_all().decode()
        errors.seek(0)
        assert process.returncode == 0, f"{command}\n{shown[-5000:]}\n{errors.read()[-5000:]}"
    return shown
