"""C and C++ cases as pytest items.

Cases are found in the source text, so that a run builds only the programs that it selects.
"""

import ast
import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from .build import SOURCE, Build
from .jobs import DEFAULT_TIMEOUT_S, WIRE_TIME_US, Job, Sandbox, Word

BUILD = pytest.StashKey[Build]()

UNIT_CASE = re.compile(r"^(?:TYPED_)?TEST(?:_[FP])?\(\s*(\w+),\s*(\w+)\)", re.MULTILINE)
# That a sanitizer has refused an allocation, or has met a forked child. Neither is a fault.
SANITIZER_NOTICE = re.compile(r"==\d+==.*(failed to allocate|was not suspended).*\n")
WAKES = "a provider's messages cannot be told from its requests to connect, which need a thread"
POOLS = "a provider keeps memory of its own"
# The cases that btl-ofi cannot pass, and why. docs/transports.md states these limits.
BEYOND_LIBFABRIC = {
    "small_messages_wake_no_thread": WAKES,
    "a_rank_with_nothing_outstanding_is_left_asleep": WAKES,
    "spawning_again_and_again_keeps_no_memory": POOLS,
}

LATE_RANKS = "under a tool, the first communicator waits until every rank has started MPI"
# The cases that cannot pass under --check. docs/finding-mistakes.md states these limits.
BEYOND_THE_CHECKER = {
    "a_session_is_of_use_before_other_ranks_start": LATE_RANKS,
    "some_ranks_work_before_the_world_starts": LATE_RANKS,
    "some_ranks_work_while_one_never_starts_mpi": LATE_RANKS,
    "receives_posted_ahead_take_small_messages_in_turn":
        "the checker's events wake rank 0, which then matches each message as it comes",
}

MPI_CASE = re.compile(r"^TEST\(\s*(\w+)(.*?)\)\s*\{", re.MULTILINE | re.DOTALL)
MPI_OPTION = re.compile(r'\.(\w+)\s*=\s*((?:"(?:[^"\\]|\\.)*"\s*)+|[^,]+)')


class Case(pytest.Item):
    def runtest(self) -> None:
        build = self.config.stash[BUILD]
        with tempfile.TemporaryDirectory(prefix="weft-test-") as directory:
            sandbox = Sandbox(build.prefix, Path(directory), self.config.option.scale_down)
            with closing(sandbox):
                self.run_in(sandbox, build)

    def run_in(self, sandbox: Sandbox, build: Build) -> None:
        raise NotImplementedError

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class UnitCase(Case):
    """A GoogleTest case, with all its instances if it is typed or has parameters."""

    def __init__(self, *, program: str, **node: Any) -> None:
        super().__init__(**node)
        self.program = program

    def run_in(self, sandbox: Sandbox, build: Build) -> None:
        suite, case = self.name.split(".")
        patterns = f"{self.name}:*/{self.name}/*:{self.name}/*:{suite}/*.{case}:*/{suite}/*.{case}"
        job = sandbox.start(
            [*build.run_under, build.directory / self.program, f"--gtest_filter={patterns}"],
            env={"TEST_SOURCE": SOURCE, "TEST_BUILD": build.directory})
        output = job.wait(2 * DEFAULT_TIMEOUT_S, check=True).stdout
        if "[       OK ]" in output:
            return
        if "[  SKIPPED ]" in output:
            pytest.skip(output.partition("Skipped\n")[2].partition("\n")[0])
        job.fail("the program has no such case")


class UnitFile(pytest.File):
    def collect(self) -> Iterator[UnitCase]:
        program = self.config.stash[BUILD].unit_program(self.path)
        for suite, case in UNIT_CASE.findall(self.path.read_text()):
            item = UnitCase.from_parent(self, name=f"{suite}.{case}", program=program)
            if program is None:
                item.add_marker(pytest.mark.skip(f"this build has no {self.path.name}"))
            yield item


@dataclass
class MpiOptions:
    """What test/mpi/harness.h lets a case tell the runner."""

    ranks: str
    transports: str = ""
    params: str = ""
    warning: str = ""
    mistakes: str = ""
    timeout_s: int = DEFAULT_TIMEOUT_S
    memory_mib: int = 0
    network_divisor: int = 1

    @classmethod
    def parse(cls, text: str) -> "MpiOptions":
        return cls(**{name: ast.literal_eval(f"({value})")
                      for name, value in MPI_OPTION.findall(text)
                      if name in cls.__dataclass_fields__})


class MpiCase(Case):
    def __init__(self, *, source: Path, case: str, options: MpiOptions, ranks: int, transport: str,
                 **node: Any) -> None:
        super().__init__(**node)
        self.source = source
        self.environment: dict[str, str] = {}
        self.case, self.options, self.ranks, self.transport = case, options, ranks, transport

    def setup(self) -> None:
        """Compiles, so that --setup-only readies the programs for a slower machine."""
        self.program = self.config.stash[BUILD].compile(self.source, mpicc=self.config.option.mpicc)

    def start(self, sandbox: Sandbox, build: Build, *flags: Word, **options: Any) -> Job:
        params = dict(setting.split("=", 1) for setting in self.options.params.split())
        command = sandbox.mpiexec_command(
            self.ranks, *flags, *build.run_under, self.program, self.case, transport=self.transport,
            params=params)
        divisor = self.options.network_divisor if self.transport != "sm" else 1
        return sandbox.start(command, **options,
                             env={"TEST_SCALE_DOWN": max(divisor, self.config.option.scale_down),
                                  "TEST_WIRE_TIME_US": WIRE_TIME_US[self.transport],
                                  **self.environment})

    def require_all_finished(self, job: Job) -> None:
        if any(f"rank {rank} finished" not in job.stdout for rank in range(self.ranks)):
            job.fail("not every rank finished")
        if skipped := re.search("^skipped: (.*)", job.stdout, re.MULTILINE):
            pytest.skip(skipped[1])

    def run_in(self, sandbox: Sandbox, build: Build) -> None:
        if self.transport.startswith("ofi") and self.case in BEYOND_LIBFABRIC:
            pytest.skip(BEYOND_LIBFABRIC[self.case])
        if self.config.option.check:
            return self.run_under_checker(sandbox, build)
        job = self.start(sandbox, build, memory_mib=self.options.memory_mib)
        result = job.wait(self.options.timeout_s, check=True)
        self.require_all_finished(job)
        if self.options.warning not in result.stderr:
            job.fail(f"no warning says {self.options.warning!r}")
        if SANITIZER_NOTICE.sub("", result.stderr) and not self.options.warning:
            job.fail("a healthy run prints nothing")

    def run_under_checker(self, sandbox: Sandbox, build: Build) -> None:
        """The checker must find the mistakes that the case makes on purpose, and no others."""
        if self.case in BEYOND_THE_CHECKER:
            pytest.skip(BEYOND_THE_CHECKER[self.case])
        report = sandbox.home / "findings.json"
        report.write_text('{"findings": []}')  # For a case that never starts MPI.
        self.environment["TEST_UNDER_CHECKER"] = "1"
        # Many cases leave their communicators and datatypes to MPI_Finalize.
        job = self.start(sandbox, build, "--check-json", report, "--mca", "tool_check_skip", "leak",
                         memory_mib=2 * self.options.memory_mib)
        job.wait(self.options.timeout_s, check=not self.options.mistakes)
        self.require_all_finished(job)
        found = {finding["check"] for finding in json.loads(report.read_text())["findings"]}
        if found != set(self.options.mistakes.split()):
            job.fail(f"the checker finds {sorted(found)}, not {self.options.mistakes!r}")


class MpiFile(pytest.File):
    case_type = MpiCase

    def collect(self) -> Iterator[MpiCase]:
        return self.cases_in(self.path)

    def cases_in(self, source: Path, left_out: str = "^$") -> Iterator[MpiCase]:
        for case, text in MPI_CASE.findall(source.read_text()):
            if re.search(left_out, case):
                continue
            options = MpiOptions.parse(text)
            transports = [name for name in self.config.option.transports.split(",")
                          if not options.transports or name in options.transports.split()]
            for ranks in map(int, options.ranks.split()):
                # A lone rank uses no transport, so one run says it all.
                for transport in transports[:1] if ranks == 1 else transports:
                    yield self.case_type.from_parent(
                        self, name=f"{case}[{transport}-{ranks}]", source=source, case=case,
                        options=options, ranks=ranks, transport=transport)
