"""Random programs under many mixtures of features."""

import os

import pytest

from runner.mixtures import Mixture

FIRST_SEED = 1000 * int(os.environ.get("SOAK_SEED", 1))
# The soak of each transport also takes those that it has no run for.
PLACES = {"sm": ["sm", "sm", "ofi-shm"], "tcp": ["tcp", "hosts", "ofi-tcp"]}


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + 90))
def test_a_random_program_is_right_under_any_mixture(request, transport, seed):
    places = PLACES.get(transport, [transport])
    rounds = 4 if transport == "openib" else 40  # The guest is slow.
    Mixture(seed, places[seed % len(places)]).play(request, rounds)
