"""Which cases the command line asks for, as settings.h decides it for those in C."""

import argparse
from fnmatch import fnmatch


def is_asked_for(arguments: argparse.Namespace, group: str, case: str) -> bool:
    return any(fnmatch(name, pattern) for name in (group, case) for pattern in arguments.cases)
