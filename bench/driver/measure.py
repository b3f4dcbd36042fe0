"""Gives the libraries short turns at each row, and files the samples by placement."""

import os
import statistics
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from .jobs import StandingJob, run_job, standing_job
from .libraries import CORES, Library
from .rows import Row, Setting

NEAR, FAR, ANYWHERE = "near", "far", ""
NAP_S = 0.015
TURN_S = 0.025  # The cores rarely move while all libraries take a turn at one row.
# Where a job's memory happens to lie changes its times by a tenth, so jobs are often replaced.
JOBS_PER_LIBRARY, SHORTEST_JOB_S = 12, 2

Programs = Mapping[str, Path]  # By library.


class Results:
    def __init__(self, libraries: Sequence[Library], far_ns: float) -> None:
        self.libraries = libraries
        self.far_ns = far_ns
        self.failed: set[tuple[str, Setting]] = set()
        self.latest_placement = ANYWHERE
        self._samples: dict[tuple[Row, str, str], list[float]] = defaultdict(list)

    def note_placement(self, *bounces_ns: float) -> bool:
        """Returns False if the cores moved between the bounces."""
        placements = {FAR if ns > self.far_ns else NEAR for ns in bounces_ns if ns} or {ANYWHERE}
        if len(placements) == 1:
            self.latest_placement, = placements
        return len(placements) == 1

    def add(self, row: Row, library: Library, value: float, *bounces_ns: float) -> None:
        if self.note_placement(*bounces_ns):
            self._samples[row, self.latest_placement, library.name].append(value)

    def fail(self, library: Library, row: Row, error: Exception) -> None:
        print(f"bench: {library.name} failed in {row.name}: {error}", file=sys.stderr)
        self.failed.add((library.name, row.setting))

    def able(self, row: Row) -> list[Library]:
        """The libraries that have this row, and have not failed in a job of its kind."""
        return [library for library in self.libraries
                if library.key_of(row) and (library.name, row.setting) not in self.failed]

    def medians(self, row: Row, placement: str) -> dict[str, float]:
        return {library.name: statistics.median(samples) for library in self.libraries
                if (samples := self._samples[row, placement, library.name])}


def show(text: str) -> None:
    if sys.stderr.isatty():
        print(f"{text}\033[K", end="\r", file=sys.stderr)


def rotated(libraries: list[Library], steps: int) -> list[Library]:
    first = steps % max(len(libraries), 1)
    return libraries[first:] + libraries[:first]


def measure_scenario(results: Results, rows: Sequence[Row], budget_s: float,
                     programs: Programs) -> None:
    """Each sample takes a job of its own. Stops after the round that ends nearest the budget."""
    by_key, setting = {row.key: row for row in rows}, rows[0].setting
    start, rounds = time.monotonic(), 0
    while results.able(rows[0]) and (
            not rounds or (time.monotonic() - start) * (1 + 0.5 / rounds) < budget_s):
        for library in rotated(results.able(rows[0]), rounds):
            show(f"{rows[0].name}: {library.name}")
            try:
                output = run_job(library, setting, [str(programs[library.name]), setting.scenario])
            except subprocess.SubprocessError as error:
                results.fail(library, rows[0], error)
                continue
            for key, *values in filter(None, map(str.split, output.splitlines())):
                if key in by_key:
                    results.add(by_key[key], library, *map(float, values))
        rounds += 1


def take_turns(results: Results, row: Row, jobs: Mapping[str, StandingJob], order: int,
               turn_s: float) -> None:
    show(row.name)
    for library in rotated(results.able(row), order):
        try:
            for batch in jobs[library.name](library.key_of(row) or "", turn_s):
                results.add(row, library, *batch)
        except subprocess.SubprocessError as error:
            results.fail(library, row, error)


def start_jobs(stack: ExitStack, results: Results, rows: Sequence[Row],
               programs: Programs) -> dict[str, StandingJob]:
    jobs = {}
    for row in rows:
        for library in results.able(row):
            try:
                if library.name not in jobs:
                    jobs[library.name] = stack.enter_context(
                        standing_job(library, row.setting, programs[library.name]))
            except subprocess.SubprocessError as error:
                results.fail(library, row, error)
    return jobs


def invite_a_move(results: Results, job: StandingJob, patience_s: float) -> None:
    """A hypervisor places a virtual core anew when it wakes, so naps can change the placement."""
    before, end = results.latest_placement, time.monotonic() + patience_s
    while results.latest_placement == before and time.monotonic() < end:
        time.sleep(NAP_S)
        results.note_placement(*job("barrier", 0)[-1][1:])


def measure_patterns(results: Results, rows: Sequence[Row], budget_s: float,
                     programs: Programs) -> None:
    """The next row is always the one that has had the fewest turns in the present placement.

    So a row with long batches takes more than its share of the time, and gets enough samples.
    """
    turn_s = min(TURN_S, budget_s / len(rows) / len(programs) / 2)
    end = time.monotonic() + budget_s
    turns: Counter[Row] = Counter()
    turns_in: Counter[tuple[Row, str]] = Counter()

    def due() -> list[Row]:
        return [row for row in rows
                if results.able(row) and (time.monotonic() < end or not turns[row])]

    while due():
        with ExitStack() as stack:
            jobs = start_jobs(stack, results, rows, programs)
            renewal = time.monotonic() + max(budget_s / JOBS_PER_LIBRARY, SHORTEST_JOB_S)
            while (start := time.monotonic()) < renewal and (left := due()):
                row = min(left, key=lambda row: turns_in[row, results.latest_placement])
                take_turns(results, row, jobs, turns[row], turn_s)
                turns[row] += 1
                here, turns_s = results.latest_placement, time.monotonic() - start
                turns_in[row, here] += 1
                there = {NEAR: FAR, FAR: NEAR}.get(here, here)
                if turns_in[row, here] > turns_in[row, there] + 1 and results.able(row):
                    invite_a_move(results, jobs[results.able(row)[0].name], turns_s / 2)


def measure(results: Results, rows: Sequence[Row], budget_s: float, folder: Path) -> None:
    """Shares the budget among the kinds of job by their rows. Each row gets at least one turn."""
    programs = {library.name: library.compile(folder) for library in results.libraries}
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    for setting in dict.fromkeys(row.setting for row in rows):
        group = [row for row in rows if row.setting == setting]
        (measure_scenario if setting.scenario else measure_patterns)(
            results, group, budget_s * len(group) / len(rows), programs)
    show("")
