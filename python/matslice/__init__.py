"""Dense and CSR matrices on a GPU, sliced at the speed of its memory.

>>> m = matslice.open("cells.h5ad")
>>> x = torch.from_dlpack(m[1000:5096, genes])
"""

from matslice import _core
from matslice._apps.cbow import (
    CbowModel,
    CbowProgress,
    Corpus,
    cbow,
    neighbors,
    read_vectors,
    write_vectors,
)
from matslice._apps.color import Coloring, color, count_conflicts
from matslice._base import MatrixInfo
from matslice._batches import BatchOptions
from matslice._call import Selector, Transform
from matslice._context import (
    Allocator,
    Context,
    DeviceInfo,
    default_context,
    device_count,
    device_info,
    set_default_context,
)
from matslice._errors import DeviceError, FileWarning, FormatError, RangeError, StateError
from matslice._files import File, FileInfo, ReadOptions, format_value, open, parse_value
from matslice._functions import from_dlpack, matmul, stack
from matslice._lease import Lease, LeasedArray, LeasedBlock, Plan
from matslice._matrix import Batch, Batches, Matrix
from matslice._names import Names
from matslice._stats import Stats, StatsEntry, StatsInfo
from matslice._tables.column import Column
from matslice._tables.table import Table
from matslice._tokens import Tokens
from matslice._write import output_format

__version__ = _core.VERSION

__all__ = [
    "Allocator",
    "Batch",
    "BatchOptions",
    "Batches",
    "CbowModel",
    "CbowProgress",
    "Coloring",
    "Column",
    "Context",
    "Corpus",
    "DeviceError",
    "DeviceInfo",
    "File",
    "FileInfo",
    "FileWarning",
    "FormatError",
    "Lease",
    "LeasedArray",
    "LeasedBlock",
    "Matrix",
    "MatrixInfo",
    "Names",
    "Plan",
    "RangeError",
    "ReadOptions",
    "Selector",
    "StateError",
    "Stats",
    "StatsEntry",
    "StatsInfo",
    "Table",
    "Tokens",
    "Transform",
    "cbow",
    "color",
    "count_conflicts",
    "default_context",
    "device_count",
    "device_info",
    "format_value",
    "from_dlpack",
    "matmul",
    "neighbors",
    "open",
    "output_format",
    "parse_value",
    "read_vectors",
    "set_default_context",
    "stack",
    "write_vectors",
]
