"""What is measured, and the goals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatch

UNITS = {"M": 1 << 20, "K": 1 << 10, "": 1}


@dataclass(frozen=True)
class Setting:
    """A kind of job. Without a scenario, it times patterns in batches."""

    ranks: int
    transport: str = "sm"
    scenario: str = ""
    sleepers: int = 0  # Of the ranks, those that need no core.


@dataclass(frozen=True)
class Row:
    name: str
    setting: Setting
    key: str  # The word that the benchmark prints before this row's values.
    unit: str = "us"
    goal: float | None = None  # The highest allowed ratio of Weft to the best other library.


PATTERN_SETTINGS = {"sm": Setting(2), "tcp": Setting(2, "tcp"), "ofi": Setting(2, "ofi"),
                    "crowded": Setting(8)}
PATTERN_ROW = re.compile(rf"({'|'.join(PATTERN_SETTINGS)})/([a-z_]+)(?:/(\d+)([KM]?))?")


def pattern_row(name: str, goal: float | None = None) -> Row:
    parts = PATTERN_ROW.fullmatch(name)
    if not parts:
        raise SystemExit(f"bench: no row matches {name!r}; --list shows the rows")
    setting, pattern, number, unit = parts.groups("")
    size = int(number or 0) * UNITS[unit]
    return Row(name, PATTERN_SETTINGS[setting], f"{pattern}/{size}", goal=goal)


def size_name(size: int) -> str:
    return next((f"{size // factor}{unit}" for unit, factor in UNITS.items()
                 if size and size % factor == 0), "0")


PATTERN_GOALS = {
    "sm/latency/8": 0.9,
    "sm/latency/48": 1.0,
    "sm/latency/100": 1.0,
    "sm/latency/256": 1.0,
    "sm/latency/1K": 0.9,
    "sm/latency/8K": 0.9,
    "sm/latency/4M": 0.9,
    "sm/touched/8K": 1.0,
    "sm/touched/20000": 1.0,
    "sm/touched/40000": 1.0,
    "sm/touched/64K": 0.9,
    "sm/touched/150000": 1.0,
    "sm/touched/512K": 0.9,
    "sm/touched/1500000": 1.0,
    "sm/touched/4M": 0.8,
    "sm/exchange/16K": 0.95,
    "sm/exchange/100000": 0.95,
    "sm/exchange/400000": 0.95,
    "sm/exchange/1M": 0.95,
    "sm/exchange_init/8": 0.9,
    "sm/touched_alloc/64K": 0.8,
    "sm/touched_alloc/1M": 0.8,
    "sm/exchange_alloc/64K": 0.8,
    "sm/exchange_alloc/1M": 0.8,
    "sm/stencil/4M": 1.0,
    "sm/stencil_uneven/512K": 1.0,
    "sm/stencil_uneven/4M": 0.9,
    "sm/stencil_reacting/4M": 0.9,
    "sm/faces/8K": 1.0,
    "sm/faces/128K": 1.0,
    "sm/particles/4K": 1.0,
    "sm/particles/100000": 1.0,
    "sm/probe/8": 0.9,
    "sm/test": 0.8,
    "sm/sparse/64": 0.8,
    "sm/stream/8": 0.5,
    "sm/stream/4K": 0.8,
    "sm/stream/1M": 0.7,
    "sm/deep/8": 0.7,
    "sm/vector/1K": 0.8,
    "sm/vector/256K": 0.8,
    "sm/barrier": 0.85,
    "sm/allreduce/8": 0.7,
    "sm/allreduce/64K": 0.9,
    "sm/allreduce/4M": 0.7,
    "sm/allreduce_init/8": 0.8,
    "sm/allreduce_init/64K": 0.8,
    "sm/overlap/8": 1.0,
    "sm/overlap/64K": 1.0,
    "sm/bcast/8": 0.9,
    "sm/bcast/1M": 0.8,
    "sm/alltoall/8": 0.8,
    "sm/alltoall/64K": 0.9,
    "sm/allgatherv/4K": 0.8,
    "sm/alltoallv/4K": 1.0,
    "sm/alltoallv/100000": 1.0,
    "sm/dup": 0.2,
    "sm/put/8": 1.0,
    "sm/get/8": 1.0,
    "sm/fetch/8": 1.0,
    "sm/fenced/8": 0.9,
    "sm/fenced/64K": 0.9,
    "sm/locked/8": 0.9,
    "sm/locked/64K": 0.9,
    "sm/interleaved/64": 1.0,
    "sm/interleaved/4K": 1.0,
    "sm/interleaved/256K": 1.0,
    "tcp/latency/8": 0.7,
    "tcp/latency/64K": 0.7,
    "tcp/latency/4M": 0.85,
    "tcp/stream/8": 0.5,
    "tcp/stream/1M": 0.9,
    "tcp/stencil/4M": 1.0,
    "tcp/stencil_uneven/4M": 0.9,
    "tcp/stencil_reacting/4M": 0.9,
    "crowded/barrier": 0.9,
    "crowded/allreduce/8": 0.9,
    "crowded/allreduce/64K": 0.9,
    "crowded/alltoall/1K": 0.9,
}

BUSY_ROWS = [
    Row(f"busy/{transport}/{call}", Setting(2, transport, "busy"), call, "ms", 0.05)
    for transport in ("sm", "tcp") for call in ("irecv", "isend", "strided", "iallreduce")
]

ROWS = [
    *(pattern_row(name, goal) for name, goal in PATTERN_GOALS.items()),
    Row("sleepers/latency/8", Setting(64, scenario="sleepers", sleepers=62), "latency", goal=1.0),
    Row("threads/stream/8", Setting(2, scenario="threads"), "message", goal=1.0),
    Row("job/2", Setting(2, scenario="job"), "wall", "s", 0.1),
    Row("job/32", Setting(32, scenario="job"), "wall", "s", 0.2),
    Row("job/memory", Setting(2, scenario="job"), "resident", "MiB", 0.8),
    Row("blocked/cpu", Setting(2, scenario="blocked"), "cpu", "%", 0.05),
    *BUSY_ROWS,
]

# Their ratios are so small that they would flatter it.
NOT_IN_THE_MEAN = {"sm/dup", "blocked/cpu", *(row.name for row in BUSY_ROWS)}

REDUCE_LOOP_ROWS = [
    Row("time after the delay", Setting(3, scenario="reduce-loop"), "time", "s"),
    Row("root's growth", Setting(3, scenario="reduce-loop"), "growth", "MiB"),
]


def select(words: Sequence[str]) -> list[Row]:
    """A word is a run of a name's parts, with wildcards, or a pattern at a size of one's own."""
    rows: list[Row] = []
    for word in words or ["*"]:
        rows += [row for row in ROWS if fnmatch(f"/{row.name}/", f"*/{word}/*")] or [
            pattern_row(word)]
    return list(dict.fromkeys(rows))


def sweep(curve: str) -> dict[int, Row]:
    """Three sizes for each doubling up to 64 MiB, so that most are not powers of two."""
    word = 1 if curve.endswith(("latency", "stream")) else 8
    sizes = {0, *(round(2 ** (step / 3) / word) * word for step in range(3 * 26 + 1))}
    if word != 1:
        sizes.remove(0)
    return {size: pattern_row(f"{curve}/{size_name(size)}", goal=1.0) for size in sorted(sizes)}
