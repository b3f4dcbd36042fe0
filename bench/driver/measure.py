"""Runs jobs in rounds, each library in turn, and files the samples by placement."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from .libraries import CORES, Library
from .rows import Row, Setting

NEAR, FAR, ANYWHERE = "near", "far", ""
JOB_TIMEOUT_S = 180
LONGEST_TURN_S = 0.1  # For one row in one job; short turns spread drift evenly over the libraries.


class Results:
    def __init__(self, libraries: Sequence[Library], far_ns: float) -> None:
        self.libraries = libraries
        self.far_ns = far_ns
        self.failed: set[tuple[str, Setting]] = set()
        self._samples: dict[tuple[Row, str, str], list[float]] = defaultdict(list)

    def add(self, row: Row, library: Library, value: float, *bounces_ns: float) -> None:
        placements = {FAR if ns > self.far_ns else NEAR for ns in bounces_ns if ns} or {ANYWHERE}
        if len(placements) == 1:  # Otherwise the cores moved during the batch.
            self._samples[row, placements.pop(), library.name].append(value)

    def medians(self, row: Row, placement: str) -> dict[str, float]:
        return {library.name: statistics.median(samples) for library in self.libraries
                if (samples := self._samples[row, placement, library.name])}


def start_job(library: Library, setting: Setting, words: Sequence[str],
              stderr: int | IO[str] = subprocess.PIPE) -> subprocess.Popen[str]:
    tools = library.launcher().parent
    command = [str(library.launcher()), *library.flags(setting), "-n", str(setting.ranks), *words]
    environment = {**os.environ, "PATH": f"{tools}:{os.environ['PATH']}",
                   **library.environment(setting)}
    return subprocess.Popen(command, env=environment, text=True, stdin=subprocess.DEVNULL,
                            stdout=subprocess.PIPE, stderr=stderr)


def run_job(library: Library, setting: Setting, words: Sequence[str]) -> str:
    """Returns the job's output, with a line for its own duration."""
    start = time.perf_counter()
    with start_job(library, setting, words) as job:
        try:
            output, errors = job.communicate(timeout=JOB_TIMEOUT_S)
        finally:
            job.terminate()  # Unlike a kill, this lets the launcher end its ranks.
    if job.returncode != 0:
        raise subprocess.SubprocessError(f"exit status {job.returncode}\n{errors[-1000:]}")
    return f"{output}\nwall {time.perf_counter() - start}"


def take_turn(results: Results, library: Library, program: Path, rows: Sequence[Row],
              turn_s: float) -> None:
    setting = rows[0].setting
    by_key = {row.key: row for row in rows}
    with tempfile.NamedTemporaryFile(prefix="weft-bounce-") as page:
        words = [setting.scenario] if setting.scenario else [page.name, str(turn_s), *by_key]
        try:
            output = run_job(library, setting, [str(program), *words])
        except subprocess.SubprocessError as error:
            print(f"bench: {library.name} failed in {rows[0].name}: {error}", file=sys.stderr)
            results.failed.add((library.name, setting))
            return
    for key, *values in filter(None, map(str.split, output.splitlines())):
        if key in by_key:
            results.add(by_key[key], library, *map(float, values))


def measure(results: Results, rows: Sequence[Row], budget_s: float, folder: Path) -> None:
    """Gives each row an equal share of the budget, but at least one round."""
    turns = [(library, library.compile(folder)) for library in results.libraries]
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    row_s = budget_s / len(rows)
    turn_s = min(LONGEST_TURN_S, row_s / len(turns) / 4)
    for setting in dict.fromkeys(row.setting for row in rows):
        group = [row for row in rows if row.setting == setting]
        start, rounds = time.monotonic(), 0
        # Stops at the end of the round that is closest to the budget.
        while not rounds or (time.monotonic() - start) * (1 + 0.5 / rounds) < row_s * len(group):
            working = [turn for turn in turns if (turn[0].name, setting) not in results.failed]
            if not working:
                break
            rounds += 1
            for library, program in working:
                if sys.stderr.isatty():
                    print(f"{group[0].name}, round {rounds}: {library.name}\033[K", end="\r",
                          file=sys.stderr)
                take_turn(results, library, program, group, turn_s)
            turns.append(turns.pop(0))
    if sys.stderr.isatty():
        print("\033[K", end="", file=sys.stderr)
