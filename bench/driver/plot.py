"""A sweep as an SVG: times above, and their ratios to the best other library below."""

import math
from collections.abc import Iterator, Mapping
from html import escape

from .measure import Results
from .rows import Row, size_name
from .table import best_other

Curves = dict[str, dict[int, float]]

COLOURS = ("#d1263b", "#2b6cb0", "#2f9e6e", "#c98a12", "#7a5cb8", "#555555")
WIDTH, LEFT, RIGHT = 760, 70, 730
LARGEST_POWER = 26


def across(size: int) -> float:
    """A logarithmic axis, with zero one step to the left of one."""
    steps = math.log2(size) + 1 if size else 0
    return LEFT + (RIGHT - LEFT) * steps / (LARGEST_POWER + 1)


def text(x: float, y: float, words: str, anchor: str, colour: str = "#222") -> str:
    return (f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">'
            f"{escape(words)}</text>")


def panel(curves: Curves, title: str, base: int, top: int, bottom: int) -> Iterator[str]:
    powers = [math.log(value, base) for curve in curves.values() for value in curve.values()]
    if not powers:
        return
    low, high = math.floor(min(powers)), math.floor(max(powers)) + 1

    def height(power: float) -> float:
        return bottom - (bottom - top) * (power - low) / (high - low)

    yield text(LEFT, top - 10, title, "start")
    for power in range(low, high + 1):
        yield f'<path d="M{LEFT} {height(power):.0f}H{RIGHT}" stroke="#ddd"/>'
        yield text(LEFT - 8, height(power) + 4, f"{base ** power:g}", "end")
    for size in (0, *(1 << power for power in range(0, LARGEST_POWER + 1, 2))):
        yield f'<path d="M{across(size):.0f} {top}V{bottom}" stroke="#eee"/>'
        yield text(across(size), bottom + 16, size_name(size), "middle")
    for index, curve in reversed(list(enumerate(curves.values()))):
        points = " ".join(f"{across(size):.1f},{height(math.log(value, base)):.1f}"
                          for size, value in curve.items())
        yield (f'<polyline points="{points}" fill="none" stroke="{COLOURS[index % len(COLOURS)]}" '
               f'stroke-width="{1.3 if index else 2.5}"/>')


def draw(results: Results, title: str, rows: Mapping[int, Row], placement: str) -> str | None:
    times: Curves = {library.name: {} for library in results.libraries}
    ratios: Curves = {name: {} for name in times}
    for size, row in rows.items():
        medians = results.medians(row, placement)
        for name, value in medians.items():
            times[name][size] = value
            if best := best_other(results, medians):
                ratios[name][size] = value / best
    if not any(times.values()):
        return None
    height = 580 if any(ratios.values()) else 370
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" '
        'font-family="sans-serif" font-size="12">',
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
        *panel(times, f"{title}: microseconds, by message size in bytes", 10, 30, 340),
        *panel(ratios, "Time divided by the best other library's", 2, 400, 550),
        *(text(LEFT + 12, 50 + 16 * index, name, "start", COLOURS[index % len(COLOURS)])
          for index, name in enumerate(times)),
        "</svg>\n"])
