"""Runs test/system/programs/together.c with a seeded mixture of Weft's features."""

import json
import random
import re
from dataclasses import dataclass

import pytest

from runner.jobs import RANK_WRAPPERS, SANITIZER_OPTIONS, TRANSPORTS, Word

# All that such a job may print beside the program's own lines.
EXPECTED_LINE = re.compile(r"  \S|weft: (profile: |under Hydra|.*the job goes on without it)")
MODES: dict[str, list[Word]] = {"plain": [], "check": ["--check"], "dies": ["--with-ft", "ulfm"]}


@dataclass
class Mixture:
    seed: int
    transport: str  # Or "hosts", for three of them.

    def __post_init__(self) -> None:
        draw = random.Random(self.seed)
        self.ranks, self.threads = draw.randint(3, 5), draw.choice([1, 1, 2, 3])
        self.device, self.profile, self.trace, self.cuts = (draw.random() < 0.5 for _ in range(4))
        self.background = draw.random() < 0.8
        # The checker does not follow a job that loses ranks, and libfabric's shm cannot.
        self.mode = draw.choice(list(MODES))
        if self.mode == "dies" and self.transport == "ofi-shm":
            self.mode = "check"
        # The library that cuts connections would take the place of a sanitizer's functions.
        self.cuts &= self.transport in ("tcp", "hosts") and not SANITIZER_OPTIONS

    def flags(self) -> list[Word]:
        params = TRANSPORTS.get(self.transport, {}) | {"mpi_async_progress": str(self.background)}
        flags: list[Word] = [word for each in params.items() for word in ("--mca", *each)]
        flags += MODES[self.mode]
        flags += ["--profile", "report", *["--trace"] * self.trace] if self.profile else []
        return [*flags, *RANK_WRAPPERS.get(self.transport, ())]

    def play(self, request: pytest.FixtureRequest, rounds: int) -> None:
        sandbox, program = map(request.getfixturevalue, ("sandbox", "program"))
        if self.transport.startswith("ofi") and not any(sandbox.prefix.glob("lib/weft/*ofi.so")):
            pytest.skip("this build has no btl-ofi")
        variables = dict(request.getfixturevalue("cuda")) if self.device else {}
        if self.cuts:
            variables |= {"LD_PRELOAD": program("cutter.c", "-shared", "-fPIC"),
                          "CUT_SEED": self.seed}
        words = [*self.flags(), "env", *(f"{name}={value}" for name, value in variables.items()),
                 program("together.c", "-pthread"), self.seed, rounds, self.threads,
                 *["device"] * self.device, *["dies"] * (self.mode == "dies")]
        if self.transport == "hosts":
            hosts = f"h1:{self.ranks - 2},h2,h3"
            result = request.getfixturevalue("cluster").mpiexec(hosts, *words, check=True)
        else:
            result = sandbox.mpiexec(self.ranks, *words, check=True)

        report = f"{vars(self)}\n{result.stderr}"
        assert result.stdout == "done\n" * (self.ranks - (self.mode == "dies")), report
        assert all(map(EXPECTED_LINE.match, result.stderr.splitlines())), report
        if self.profile and self.mode != "dies":
            profile = json.loads((sandbox.directory / "report/profile.json").read_text())
            assert profile["state"] == "complete", report
        assert sandbox.processes() == [], report
