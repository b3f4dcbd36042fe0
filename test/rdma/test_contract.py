"""weft_btl_check over btl-openib, in the guest of rdma-vm."""

import pytest

from runner.jobs import Sandbox, Word

# The checks fill every link many times over, which takes an emulated processor long.
SMALL_LINKS = {"stash_limit": "256KiB", "receive_buffers": 64, "send_buffers": 24}
TINY_LIMITS = {"receive_buffers": 4, "send_buffers": 2, "send_depth": 3, "total_depth": 4,
               "inline_size": 0, "eager_limit": "1k", "read_depth": 1, "rdma_segment": 50000,
               "stash_limit": "8KiB"}


@pytest.mark.parametrize("limits", [SMALL_LINKS, TINY_LIMITS], ids=["small", "tiny"])
def test_the_contract_holds(sandbox: Sandbox, transport: str, limits: dict[str, Word]) -> None:
    params = {f"btl_openib_{name}": value for name, value in limits.items()}
    result = sandbox.mpiexec(3, "weft_btl_check", "--timeout", 30, transport=transport,
                             params=params, check=True, timeout_s=200)
    heading, *verdicts = result.stdout.splitlines()
    assert "checking btl openib" in heading and result.stderr == ""
    assert {verdict.split()[0] for verdict in verdicts} == {"ok"}
