"""btl-openib under strict_verbs.c, which gives Soft-RoCE the limits of real adapters."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import pytest
from test_contract import SMALL_LINKS, check

from runner.build import SOURCE
from runner.jobs import Sandbox

PROFILES = {
    "no-inline-data": {"INLINE": 0},
    "few-queue-pairs": {"MAX_QP": 8, "FREE_QP": 2},
    "small-queues": {"MAX_WR": 8, "MAX_CQE": 32, "MAX_SRQ_WR": 16, "INLINE": 40,
                     "REFUSE_INLINE": 1},
    "poor-registration": {"REGISTRATION_US": 2000, "REFUSE_MR": 4},
    "rejected-connects": {"REJECT": 3},
    "several-adapters": {},
}
TCP_BEHIND = {"btl": "self,openib,tcp", "btl_tcp_if_include": "lo"}


@dataclass
class Strict:
    sandbox: Sandbox
    library: Path
    scenes: Path

    def wrapper(self, **profile):
        return ["env", f"LD_PRELOAD={self.library}",
                *(f"STRICT_{name}={value}" for name, value in profile.items())]

    def play(self, ranks, scene, params={}, transport="openib", **profile):
        return self.sandbox.mpiexec(ranks, *self.wrapper(**profile), self.scenes, scene,
                                    transport=transport, params=params, check=True)

    def records(self, field):
        """What each rank has done."""
        return [json.loads(path.read_text())[field]
                for path in sorted(self.sandbox.directory.glob("strict-*.json"))]


@pytest.fixture
def strict(sandbox, build):
    library = build.compile(SOURCE / "test/rdma/strict_verbs.c", "-shared", "-fPIC",
                            "-Wl,--no-as-needed", "-libverbs", "-lrdmacm")
    return Strict(sandbox, library, build.compile(SOURCE / "test/rdma/scenes.c", "-lweft"))


@pytest.mark.parametrize("profile", PROFILES)
def test_the_contract_holds(sandbox, strict, profile):
    # Which registrations are refused depends on timing. A check whose memory was is skipped.
    refusals = {"warning": "(weft: .*cannot register memory.*\n)?", "may_skip": ["read", "write"]}
    devices = {"if_include": "rxe0,rxe1" if profile == "several-adapters" else "rxe0"}
    check(sandbox, "openib", 3, {**SMALL_LINKS, **devices, "rdma_from": "64KiB"},
          wrapper=strict.wrapper(**PROFILES[profile]),
          **(refusals if profile == "poor-registration" else {}))
    assert len(set(strict.records("device"))) == (2 if profile == "several-adapters" else 1)
    assert any(strict.records("rejected")) == (profile == "rejected-connects")


@pytest.mark.parametrize("params, profile, most", [
    ({}, {"MAX_QP": 21}, 3),
    ({}, {"FREE_QP": 2}, 2),
    ({"btl_openib_max_queue_pairs": 4}, {}, 4),
    ({}, {}, 5),
], ids=["shared-out", "refused", "by-parameter", "one-for-each-peer"])
def test_all_reach_all_with_few_queue_pairs(strict, params, profile, most):
    params = {"btl_openib_rdma_from": 0, **params}
    assert strict.play(6, "exchange_with_all", params, **profile).stderr == ""
    assert max(strict.records("peak_queue_pairs")) == most


def test_one_queue_pair_is_enough(strict):
    assert strict.play(3, "exchange_with_all", FREE_QP=1).stderr == ""


@pytest.mark.parametrize("progress", ["true", "false"])
def test_a_connection_to_a_rank_that_computes_can_be_closed(strict, progress):
    params = {"btl_openib_max_queue_pairs": 2, "mpi_async_progress": progress}
    assert strict.play(5, "send_to_all_that_compute", params).stderr == ""


def test_ranks_that_cannot_connect_take_the_next_transport_with_one_warning(strict):
    params = {**TCP_BEHIND, "btl_openib_connect_attempts": 3}
    [warning] = strict.play(4, "exchange_with_all", params, REJECT=999).stderr.splitlines()
    assert "openib cannot connect some ranks, which use tcp instead" in warning


def test_a_rank_whose_adapter_has_no_room_takes_the_next_transport(sandbox, strict):
    only_rank_1 = ["sh", "-c", 'STRICT_NO_SRQ=$PMI_RANK exec "$@"', "sh"]
    result = sandbox.mpiexec(2, *strict.wrapper(), *only_rank_1, strict.scenes,
                             "send_many_sizes_both_ways", check=True,
                             params={**TCP_BEHIND, "btl_openib_connect_attempts": 2})
    [warning] = result.stderr.splitlines()
    assert "openib cannot connect some ranks, which use tcp instead" in warning


def test_the_two_directions_may_take_different_transports(sandbox, strict):
    only_rank_1_rejects = ["sh", "-c", 'STRICT_REJECT=$((999 * PMI_RANK)) exec "$@"', "sh"]
    params = {**TCP_BEHIND, "btl_openib_connect_attempts": 2, "btl_base_verbose": 2}
    log = sandbox.mpiexec(2, *strict.wrapper(), *only_rank_1_rejects, strict.scenes,
                          "send_many_sizes_both_ways", params=params, check=True).stderr
    assert "gave up on rank 1" in log and "openib: connected to rank 0" in log


def test_the_site_trial_says_why_a_pair_has_fallen_back(sandbox, strict):
    result = sandbox.mpiexec(2, *strict.wrapper(REJECT=999), "weft_btl_check", "--site",
                             params={**TCP_BEHIND, "btl_openib_connect_attempts": 2})
    assert re.search(r"FALLBACK: between rank 0 on \S+ and rank 1 on \S+ tcp serves in place of "
                     r"openib: .* from rxe.*: the connection was refused", result.stdout)


@pytest.mark.parametrize("nodes, devices", [
    ({"rxe0": 1, "rxe1": 0}, ["rxe1", "rxe1"]),
    ({"rxe0": 0, "rxe1": 1}, ["rxe0", "rxe0"]),
    ({"rxe0": 0, "rxe1": 0}, ["rxe0", "rxe1"]),
], ids=["second-is-near", "first-is-near", "both-are-near"])
def test_each_rank_takes_the_nearest_adapter(sandbox, strict, nodes, devices):
    for device, node in nodes.items():
        (sandbox.directory / device / "device").mkdir(parents=True)
        (sandbox.directory / device / "device/numa_node").write_text(f"{node}\n")
    strict.play(2, "talk_once", SYSFS=sandbox.directory)
    assert sorted(strict.records("device")) == devices


@pytest.mark.parametrize("params, registrations", [({}, 1), ({"btl_openib_rdma_from": "64KiB"}, 3)],
                         ids=["by-default", "by-rdma"])
def test_a_halo_exchange_registers_only_the_transports_buffers(strict, params, registrations):
    strict.play(2, "exchange_halos", params)
    assert strict.records("registrations") == [registrations] * 2


@pytest.mark.parametrize("relaxed", [True, False])
def test_messages_may_land_in_any_order(strict, relaxed):
    strict.play(2, "send_a_mebibyte", {"btl_openib_relaxed_ordering": str(relaxed).lower()})
    expected = strict.records("registrations") if relaxed else [0, 0]
    assert strict.records("relaxed_registrations") == expected


@pytest.mark.parametrize("params, asked", [({}, -1), ({"btl_openib_traffic_class": 106}, 106)],
                         ids=["default", "set"])
def test_connections_ask_for_the_traffic_class(strict, params, asked):
    assert strict.play(2, "talk_once", params).stderr == ""
    assert max(strict.records("traffic_class")) == asked
