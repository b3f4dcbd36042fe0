"""Features work together, and a job that uses none of them loads none. test/soak runs more."""

import re

import pytest

from runner.mixtures import Mixture

PLACES = ["sm", "tcp", "sm", "hosts", "ofi-tcp", "tcp", "hosts", "ofi-shm"]


@pytest.mark.parametrize("seed", range(16))
def test_a_random_program_is_right_under_any_mixture(request, seed):
    Mixture(seed, PLACES[seed % len(PLACES)]).play(request, rounds=25)


def test_a_plain_job_loads_only_what_it_uses(sandbox, program):
    result = sandbox.mpiexec(2, "env", "LD_DEBUG=files", program("traffic.c"), check=True)
    loaded = set(re.findall(r"calling init: \S*/(?:weft_|lib)([^./]+)\.so", result.stderr))
    assert {"btl_sm", "pml_weft"} <= loaded
    unused = r"tool_|accelerator_|osc_|io_|btl_ofi|btl_openib|coll_hier|fabric|ibverbs|cuda|dw$"
    assert [name for name in loaded if re.match(unused, name)] == []
