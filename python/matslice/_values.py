"""Single values as text, exactly as in the files that matslice reads and writes."""

from typing import Any

from matslice import _core
from matslice._arrays import F64, dtype_code, host_array, new_array, to_numpy


def format_value(value: float, dtype: object = "float64") -> str:
    """The shortest text that reads back as the value, once that is cast to `dtype`."""
    cast = new_array((1,), dtype_code(dtype) or F64)
    _core.vector_cast(host_array([value]), cast)
    return _core.value_format(cast)


def parse_value(text: str, dtype: object = "float64") -> Any:
    """All of `text` as one number, cast to `dtype`."""
    value = new_array((1,), dtype_code(dtype) or F64)
    _core.value_parse(text, value)
    return to_numpy(value)[0]
