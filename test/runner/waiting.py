"""Waiting for what another process brings about."""

import time
from collections.abc import Callable
from typing import TypeVar

from runner.jobs import DEFAULT_TIMEOUT_S

Seen = TypeVar("Seen")


def eventually(look: Callable[[], Seen]) -> Seen:
    """The first true thing that `look` returns."""
    deadline = time.monotonic() + DEFAULT_TIMEOUT_S
    pause_s = 0.005
    while not (seen := look()):
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(pause_s)
        pause_s = min(1.5 * pause_s, 0.1)  # A look may start a process.
    return seen
