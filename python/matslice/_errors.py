"""The exceptions that the library's statuses become."""

import errno
import operator
import os
from collections.abc import Mapping, Sequence


class DeviceError(RuntimeError):
    """There is no such device, or it failed."""


class StateError(RuntimeError):
    """Not now: a stream is capturing, or the data is leased."""


class FormatError(ValueError):
    """A malformed file."""


class RangeError(OverflowError, ValueError):
    """A value does not fit the type that has to hold it."""


class FileWarning(UserWarning):
    """Something in a file was ignored, or something was left out of one."""


# In the order of ms_status, from MS_ERROR_ARGUMENT on.
_KINDS = (
    ValueError,
    IndexError,
    ValueError,
    TypeError,
    MemoryError,
    DeviceError,
    StateError,
    FormatError,
    OSError,
    NotImplementedError,
    FloatingPointError,
    RangeError,
)


def exception(status: int, message: str) -> Exception:
    """Called by the extension. The system's own words give FileNotFoundError and its like."""
    kind = _KINDS[status - 1]
    if kind is OSError:
        for number in errno.errorcode:
            if message.endswith(": " + os.strerror(number)):
                return OSError(number, message)
    return kind(message)


def check_keywords(given: Mapping[str, object], known: type) -> None:
    """Nothing else checks `**options` against the TypedDict that describes them."""
    for name in given:
        if name not in known.__annotations__:
            raise TypeError(f"got an unexpected keyword argument {name!r}")


def whole_number(name: str, value: int, least: int, bits: int = 63) -> int:
    if not least <= operator.index(value) < 1 << bits:
        raise ValueError(f"{name} is {value}, but must be at least {least} and below 2**{bits}")
    return operator.index(value)


def choice(name: str, value: object, choices: Sequence[object]) -> int:
    """The number of an option's value, given all of them in the order of the C enum."""
    if value not in choices:
        raise ValueError(f"{name} is one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices.index(value)
