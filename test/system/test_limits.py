"""Limits that flow control follows, and those that endpoints hold their clients to."""

import re

import pytest

from runner.cluster import require_privilege
from runner.waiting import eventually


@pytest.fixture
def limits(program):
    return program("limits.c", "-lweft")


def test_a_handler_id_has_one_owner(sandbox, limits):
    result = sandbox.mpiexec(2, limits, "second-owner")
    assert result.returncode == 1
    assert "two handlers want the id 0" in result.stderr


def test_a_post_that_is_too_long_stops_its_sender(sandbox, limits, transport):
    result = sandbox.mpiexec(2, limits, "long-post", transport=transport)
    assert result.returncode == 1
    size, most = re.search(r"of (\d+) bytes, but btl \w+ carries at most (\d+)",
                           result.stderr).groups()
    assert int(size) == int(most) + 1


def test_overdrafts_stop_at_a_share_of_the_cgroups_limit(sandbox, limits):
    """The limit is in files of a mount namespace, where either version of cgroups has it."""
    require_privilege()
    script = """mount -t tmpfs none /sys/fs/cgroup && cd /sys/fs/cgroup && mkdir memory &&
                echo $((64 << 20)) | tee memory.max >memory/memory.limit_in_bytes && cd / &&
                exec mpiexec -n 2 "$0" flood"""
    job = sandbox.start(["unshare", "--mount", "sh", "-c", script, limits])
    eventually(lambda: "raise pml_weft_flow_limit" in job.stderr)
    held_kib = int(re.search(r"\((\d+) KiB on", job.stderr)[1])
    assert 8 << 10 <= held_kib < 9 << 10  # A quarter of each rank's half.
