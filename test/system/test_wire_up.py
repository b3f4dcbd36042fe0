"""Who connects to whom, and when, as the transports log it. test/mpi/wire_up.c has the rest."""

import itertools
import re
from collections import defaultdict, namedtuple

import pytest

VERBOSE = ("--mca", "btl_base_verbose", "2")
Event = namedtuple("Event", "rank transport dialling peer during_init")


def read_events(sandbox, ranks):
    log = (sandbox.directory / "log").read_text()
    started = {found[1]: found for found in re.finditer(r"weft\[(\d+)\] started rank (\d+)", log)}
    assert len(started) == ranks
    line = r"weft\[(\d+)\] btl: (\w+): (dialling|connected to) rank (\d+)"
    return [Event(int(started[found[1]][2]), found[2], found[3] == "dialling", int(found[4]),
                  found.start() < started[found[1]].start())
            for found in re.finditer(line, log)]


def pairs(events):
    return {frozenset((event.rank, event.peer)) for event in events}


def every_pair(ranks):
    return [f"{one}:{other}" for one, other in itertools.permutations(range(ranks), 2)]


@pytest.fixture
def wiring(program):
    return program("wiring.c")


@pytest.fixture
def wire_up(program, source):
    return program(source / "test/mpi/wire_up.c")


@pytest.fixture
def events_of(sandbox, wiring, transport):
    def run(ranks, messages, **params):
        sandbox.mpiexec(ranks, *VERBOSE, wiring, "log", *messages, transport=transport,
                        params=params, check=True)
        return read_events(sandbox, ranks)
    return run


def test_only_ranks_that_talk_are_connected(events_of, transport):
    events = events_of(6, ["0:3", "4:1", "3:0"])
    assert pairs(events) == {frozenset((0, 3)), frozenset((1, 4))}
    assert {event.transport for event in events} == {transport}
    assert not [event for event in events if event.dialling and event.during_init]


@pytest.mark.parametrize("ranks, name", [(2, "mpi_preconnect_mpi"), (3, "mpi_preconnect_all"),
                                         (4, "mpi_preconnect"), (7, "mpi_preconnect")])
def test_preconnect_leaves_nothing_to_connect_after_init(events_of, ranks, name):
    events = events_of(ranks, every_pair(ranks), **{name: "true"})
    connected = {(event.rank, event.peer) for event in events if not event.dialling}
    assert connected == set(itertools.permutations(range(ranks), 2))
    assert not [event for event in events if not event.during_init]


@pytest.mark.parametrize("ranks", [15, 16])
def test_preconnect_goes_round_the_ring_and_crowds_nobody(events_of, ranks):
    events = events_of(ranks, [], mpi_preconnect="true")
    assert len(pairs(events)) == ranks * (ranks - 1) // 2
    for rank in range(ranks):
        steps = [min((event.peer - rank) % ranks, (rank - event.peer) % ranks)
                 for event in events if event.rank == rank and event.dialling]
        assert steps == sorted(steps)

    callers = defaultdict(set)
    for event in events:
        (callers[event.peer].add if event.dialling else callers[event.peer].discard)(event.rank)
        assert len(callers[event.peer]) <= 2, f"rank {event.peer} is dialled by too many"


def test_under_hydra_each_rank_starts_connected_to_the_next_alone(cluster, sandbox, wiring):
    cluster.mpiexec("h1:2,h2:2,h3:2", *VERBOSE, wiring, "log", "0:3", check=True)
    ring = {frozenset((rank, (rank + 1) % 6)) for rank in range(6)}
    in_finalize = {frozenset((rank, rank & (rank - 1))) for rank in range(1, 6)}
    assert pairs(read_events(sandbox, 6)) == ring | {frozenset((0, 3))} | in_finalize


def test_preconnect_uses_shared_memory_within_hosts_and_tcp_between(cluster, sandbox, wiring):
    cluster.mpiexec("h1:2,h2:2,h3", *VERBOSE, "--mca", "mpi_preconnect", "true", wiring, "log",
                    *every_pair(5), check=True)
    events = read_events(sandbox, 5)
    assert len(pairs(events)) == 10
    for event in events:
        assert event.during_init
        assert event.transport == ("sm" if event.rank // 2 == event.peer // 2 else "tcp")


@pytest.mark.parametrize("case", ["first_send_needs_no_receiver_and_then_no_sender",
                                  "first_test_sees_a_message_that_has_arrived",
                                  "ranks_that_dial_each_other_at_once_lose_and_reorder_nothing",
                                  "sends_followed_at_once_by_finalize_arrive"])
def test_promises_hold_in_a_job_that_mixes_shared_memory_and_tcp(cluster, wire_up, case):
    result = cluster.mpiexec("h1:3,h2:2,h3", *VERBOSE, wire_up, case, check=True)
    assert result.stdout.count("finished") == 6
    assert "sm: connected" in result.stderr and "tcp: connected" in result.stderr
