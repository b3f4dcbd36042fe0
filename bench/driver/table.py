"""Results as a table, with the ratio of the first Weft to the best other library."""

import statistics
from collections.abc import Sequence

from .libraries import Bare, Weft
from .measure import ANYWHERE, FAR, NEAR, Results
from .rows import NOT_IN_THE_MEAN, Row

BARE_MARGIN = 1.05  # A goal beyond the bare program's time counts as met this close to it.


def wefts_of(results: Results) -> list[str]:
    return [library.name for library in results.libraries
            if isinstance(library, Weft) and not isinstance(library, Bare)]


def best_other(results: Results, medians: dict[str, float]) -> float | None:
    return min((medians[library.name] for library in results.libraries
                if not isinstance(library, Weft) and library.name in medians), default=None)


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.0f}" if value >= 100 else f"{value:#.3g}"


def verdict(results: Results, weft: str, row: Row, medians: dict[str, float]) -> list[str]:
    best = best_other(results, medians)
    if weft not in medians or not best:
        return ["-", f"{row.goal or ''}", ""]
    ratio = medians[weft] / best
    expected = [library for library in results.libraries if library.key_of(row)]
    unsure = "?" if len(medians) < len(expected) else ""
    # The bare program shows the machine's limit only where no library beats it.
    bare = medians.get("bare", 0)
    is_at_limit = bare <= BARE_MARGIN * best and medians[weft] <= BARE_MARGIN * bare
    if row.goal is None:
        outcome = ""
    elif ratio <= row.goal:
        outcome = "met"
    else:
        outcome = "limit" if is_at_limit else "MISSED"
    return [f"{ratio:.2f}{unsure}", f"{row.goal or ''}", outcome]


def cells(results: Results, rows: Sequence[Row]) -> list[list[str]]:
    names = [library.name for library in results.libraries]
    wefts = wefts_of(results)
    has_others = any(not isinstance(library, Weft) for library in results.libraries)
    compare = wefts and has_others and any(row.goal for row in rows)
    lines = [["row", "cores", "unit", *names, *(["ratio", "goal", ""] if compare else [])]]
    for row in rows:
        for placement in (NEAR, FAR, ANYWHERE):
            if medians := results.medians(row, placement):
                lines.append([row.name, placement, row.unit,
                              *(figure(medians.get(name)) for name in names),
                              *(verdict(results, wefts[0], row, medians) if compare else [])])
    return lines


def lay_out(lines: Sequence[Sequence[str]], labels: int, markdown: bool = False) -> str:
    """Aligns the columns, of which the first `labels` hold no numbers."""
    widths = [max(map(len, column)) for column in zip(*lines)]
    padded = [[cell.ljust(width) if column < labels else cell.rjust(width)
               for column, (cell, width) in enumerate(zip(line, widths))] for line in lines]
    if markdown:
        padded.insert(1, ["---" if column < labels else "--:" for column in range(len(widths))])
    return "\n".join(f"| {' | '.join(line)} |" if markdown else "  ".join(line).rstrip()
                     for line in padded)


def summary(results: Results, rows: Sequence[Row]) -> str:
    """The geometric mean of the first Weft's ratios, in which each placement of a row counts."""
    wefts = wefts_of(results)
    ratios = [medians[wefts[0]] / best
              for row in rows if wefts and row.goal and row.name not in NOT_IN_THE_MEAN
              for placement in (NEAR, FAR, ANYWHERE)
              if wefts[0] in (medians := results.medians(row, placement))
              and (best := best_other(results, medians))]
    if len(ratios) < 2:
        return ""
    return (f"\n\nGeometric mean of {len(ratios)} ratios: {statistics.geometric_mean(ratios):.2f}. "
            f"Above 1: {sum(round(ratio, 2) > 1 for ratio in ratios)}.")


def render(results: Results, rows: Sequence[Row], markdown: bool) -> str:
    lines = cells(results, rows)
    text = lay_out(lines, labels=3, markdown=markdown) + summary(results, rows)
    if any(cell.endswith("?") for line in lines for cell in line):
        text += "\n\n? A library has no sample in this placement, so the best one may be missing."
    return text
