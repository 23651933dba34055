"""Statistics: where a context's time and bytes went."""

import os
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from matslice import _core
from matslice._errors import choice

Style: TypeAlias = Literal["table", "report", "json"]

_STYLES = get_args(Style)
_UNKNOWN = -1


class StatsInfo(NamedTuple):
    """As ms_stats_info. A figure that was not measured is None."""

    producer: str
    backend: str
    device: str
    startup_seconds: float | None
    elapsed_seconds: float | None
    peak_bytes_per_second: float | None
    current_bytes: int | None
    peak_bytes: int | None
    budget_bytes: int | None
    demand_bytes: int | None
    operation_count: int
    dumps_skipped: int
    contexts: int


class StatsEntry(NamedTuple):
    """The figures of a counter or of an operation. One that was not measured is None."""

    name: str
    count: int | None  # type: ignore[assignment]
    bytes: int | None
    seconds: float | None
    estimated_seconds: float | None
    host_seconds: float | None


def _known(figures: tuple[Any, ...]) -> list[Any]:
    return [None if figure == _UNKNOWN else figure for figure in figures]


def _by_name(entries: list[tuple[Any, ...]]) -> dict[str, StatsEntry]:
    return {entry[0]: StatsEntry(*_known(entry)) for entry in entries}


class Stats:
    """A snapshot from `Context.stats`, or a dump read back. It never changes."""

    def __init__(self, handle: _core.Handle) -> None:
        self._handle = handle

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Stats":
        """Reads a dump of ours, or the last statistics in a log of SystemML or SystemDS."""
        return cls(_core.stats_read(os.fsencode(path)))

    @classmethod
    def parse(cls, text: str) -> "Stats":
        """The same from text."""
        return cls(_core.stats_parse(text))

    @classmethod
    def merge(cls, parts: Iterable["Stats"]) -> "Stats":
        """Adds up the snapshots of several contexts, such as those of a job's workers."""
        return cls(_core.stats_merge(*(part._handle for part in parts)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Stats.parse, (self.render("json"),)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Saves them as a dump, for `matslice stats`."""
        _core.stats_write(self._handle, os.fsencode(path))

    @property
    def info(self) -> StatsInfo:
        return StatsInfo(*_known(_core.stats_describe(self._handle)))

    @property
    def counters(self) -> dict[str, StatsEntry]:
        """The figures of transfers, evictions, reads and the like, by their names."""
        return _by_name([_core.stats_counter(self._handle, k) for k in range(_core.COUNTERS)])

    @property
    def operations(self) -> dict[str, StatsEntry]:
        """Heaviest first."""
        count = self.info.operation_count
        return _by_name([_core.stats_operation(self._handle, k) for k in range(count)])

    def render(self, style: Style = "table") -> str:
        """The statistics as a table, as the report of `matslice stats`, or as JSON."""
        return _core.stats_render(self._handle, choice("style", style, _STYLES))

    def compare(self, after: "Stats", style: Style = "table") -> str:
        """Renders the two side by side, with what changed."""
        return _core.stats_render(self._handle, choice("style", style, _STYLES), after._handle)

    def __str__(self) -> str:
        return self.render()
