"""weft_btl_check over btl-openib, in the guest of rdma-vm."""

import re
from collections.abc import Sequence

from runner.jobs import Sandbox, Word

# The checks fill every link many times over, which takes an emulated processor long.
SMALL_LINKS: dict[str, Word] = {"stash_limit": "256KiB", "receive_buffers": 64, "send_buffers": 24}
TINY_LIMITS: dict[str, Word] = {
    "receive_buffers": 4, "send_buffers": 2, "send_depth": 3, "total_depth": 4, "inline_size": 0,
    "eager_limit": "1k", "read_depth": 1, "rdma_segment": 50000, "stash_limit": "8KiB",
    "rdma_from": 0}


def check(sandbox: Sandbox, transport: str, ranks: int, limits: dict[str, Word],
          *names: str, wrapper: Sequence[Word] = (), warning: str = "",
          may_skip: Sequence[str] = ()) -> None:
    params = {f"btl_openib_{name}": value for name, value in limits.items()}
    result = sandbox.mpiexec(ranks, *wrapper, "weft_btl_check", "--timeout", 20, *names,
                             transport=transport, params=params, check=True, timeout_s=200)
    heading, *verdicts, summary = result.stdout.splitlines()
    assert "checking btl openib" in heading and re.fullmatch(warning, result.stderr)
    assert verdicts and summary.startswith("no check failed")
    # Only shared memory plans pipelines.
    skipped = {line.split()[1] for line in verdicts if not line.startswith("ok")}
    assert skipped <= {"pipelines", *may_skip}


def test_the_contract_holds(sandbox: Sandbox, transport: str) -> None:
    check(sandbox, transport, 3, SMALL_LINKS)


def test_tiny_limits_slow_a_link_but_never_stop_it(sandbox: Sandbox, transport: str) -> None:
    check(sandbox, transport, 3, TINY_LIMITS, "dialling", "full", "unaided", "reentry", "read",
          "write")
