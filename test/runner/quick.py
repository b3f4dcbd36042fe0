"""./dev test quick: a cross-section of the tests that takes about a minute.

Each file gives its first test on each transport, and its first that needs none. So a new file is
covered without being listed anywhere. A run that has grown too long names its slowest tests.
"""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest

from runner.build import SOURCE
from runner.cases import MpiCase, UnitCase

# Files whose first test takes many seconds, mostly in other tools. Each must exist.
SLOW_FILES = [SOURCE / "test" / name for name in (
    "system/test_bench.py", "system/test_build_systems.py", "system/test_distribution.py",
    "system/test_many_hosts.py", "system/test_memory_checkers.py", "system/test_ofi.py",
    "system/test_weft_tune.py",
)]
# These start hosts in namespaces, which needs root.
SLOW_FIXTURES = {"cluster", "slurm"}
LONGEST_RUN_S = 90


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("weft").addoption("--quick", action="store_true",
                                      help="run only the first tests of each file")


def transport_of(item: pytest.Item) -> str | None:
    if isinstance(item, MpiCase):
        return item.transport if item.ranks > 1 else None
    callspec = getattr(item, "callspec", None)
    return callspec.params.get("transport") if callspec else None


def is_slow(item: pytest.Item) -> bool:
    return item.path in SLOW_FILES or bool(SLOW_FIXTURES & set(getattr(item, "fixturenames", ())))


def cross_section(items: Sequence[pytest.Item]) -> list[pytest.Item]:
    first: dict[object, pytest.Item] = {}
    for item in items:
        if not is_slow(item):
            suite = item.name.partition(".")[0] if isinstance(item, UnitCase) else None
            first.setdefault((item.path, suite, transport_of(item)), item)
    return list(first.values())


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not config.option.quick:
        return
    for path in SLOW_FILES:
        if not path.exists():
            raise pytest.UsageError(f"{path} is gone; take it out of SLOW_FILES in {__file__}")
    chosen = cross_section(items)
    config.hook.pytest_deselected(items=list(set(items) - set(chosen)))
    items[:] = chosen


def pytest_runtest_protocol(item: pytest.Item) -> None:
    """Compiles the multi-rank programs on all cores, which would otherwise take most of the run."""
    items = item.session.items
    if item.config.option.quick and item is items[0]:
        one_per_file = {(case.path, case.source): case
                        for case in items if isinstance(case, MpiCase)}
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            for case in one_per_file.values():
                pool.submit(case.setup)  # A failure comes up again in the case's own setup.


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    if not config.option.quick:
        return
    reports = [report for kind in terminalreporter.stats.values() for report in kind
               if isinstance(report, pytest.TestReport)]
    if sum(report.duration for report in reports) <= LONGEST_RUN_S:
        return
    terminalreporter.write_line(
        f"The quick tests took over {LONGEST_RUN_S} s. If the machine was idle, put a faster test "
        "first in these files, or add them to SLOW_FILES in test/runner/quick.py:", yellow=True)
    for report in sorted(reports, key=lambda report: -report.duration)[:5]:
        terminalreporter.write_line(f"{report.duration:6.1f} s  {report.nodeid}")
