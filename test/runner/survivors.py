"""Judges a job of test/system/programs/survivors.c."""

import re

from runner.jobs import Result

DEATH = re.compile(
    r"weft: (in the spawned job \S+, )?rank (\d+) on \S+ .*; the job goes on without it")


def check_survival(result: Result, ranks: int, *, replaces: bool = False,
                   label: str = "") -> None:
    """All survivors have agreed on everything, and mpiexec has named each other rank once."""
    report = f"{label} {ranks} ranks, status {result.returncode}\n{result.stdout}{result.stderr}"
    deaths = [DEATH.fullmatch(line) for line in result.stderr.splitlines()
              if not line.startswith("weft: under Hydra")]
    assert result.returncode == 0 and all(deaths), report
    victims = [death[2] for death in deaths if death and not death[1]]
    assert len(victims) == len(set(victims)) > 0, report
    left = ranks if replaces else ranks - len(victims)
    lines = result.stdout.splitlines()
    assert lines == [lines[0]] * left and lines[0].startswith(f"{left} ranks"), report
