"""What launch and wire-up cost at 100,000 ranks, with stand-ins for the launcher and most ranks."""

import collections
import contextlib
import json
import mmap
import re
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from runner.jobs import DEFAULT_TIMEOUT_S, without_sanitizers

RANKS_PER_HOST = 100

# Notes what it is given, and really starts only the last rank.
FAKE_ENGINE = """#!{python}
import json, os, sys
words = sys.argv[1:]
files = [word.split("=")[-1] for word in words if "/proc/" in word]
json.dump({{"command": sum(map(len, words)), "environment": sum(map(len, os.environ.values())),
           "files": sum(len(open(file).read()) for file in files), "words": words}},
          open("given", "w"))
os.environ["SLURM_PROCID"] = os.environ["PMI_RANK"] = os.environ["LAST_RANK"]
start = words.index("--become-rank") - 1
os.execv(words[start], words[start:])
"""


def fake(sandbox, name, text):
    program = sandbox.directory / name
    program.write_text(text)
    program.chmod(0o755)


def hand_over(sandbox, engine, ranks, *flags, **variables):
    """Returns the last rank's view of its place, and what the engine was given."""
    for name in ("srun", "mpiexec.hydra"):
        fake(sandbox, name, FAKE_ENGINE.format(python=sys.executable))
    hosts = f"n[00001-{ranks // RANKS_PER_HOST:05}]:{RANKS_PER_HOST}"
    script = "echo $PMI_RANK $PMI_SIZE $MPI_LOCALRANKID $MPI_LOCALNRANKS; exit 3"
    result = sandbox.run(["mpiexec", "--engine", engine, "-H", hosts, *flags, "sh", "-c", script],
                         env={"LAST_RANK": ranks - 1, **variables,
                              "PATH": f"{sandbox.directory}:{sandbox.environment['PATH']}"})
    assert result.returncode == 3, result.stderr
    return result.stdout.split(), json.loads((sandbox.directory / "given").read_text())


@pytest.mark.parametrize("engine", ["slurm", "hydra"])
@pytest.mark.parametrize("order", ["slot", "node"])
def test_what_goes_to_every_host_does_not_grow_with_the_job(sandbox, engine, order):
    _, small = hand_over(sandbox, engine, 1000, "--map-by", order)
    place, large = hand_over(sandbox, engine, 100_000, "--map-by", order)
    assert place == ["99999", "100000", "99", "100"]
    assert large["command"] + large["environment"] < small["command"] + small["environment"] + 50
    assert large["files"] <= 100 * small["files"]


@pytest.mark.parametrize("default, variables, wanted", [
    ("pmix_v4", {}, "pmix_v4"), ("none", {}, "pmi2"), ("pmix", {"SLURM_MPI_TYPE": "pmi2"}, "pmi2")],
    ids=["pmix", "none", "pmix-overruled"])
def test_slurm_is_asked_for_the_sites_way_to_start_ranks(sandbox, default, variables, wanted):
    fake(sandbox, "scontrol", f"#!/bin/sh\necho 'MpiDefault              = {default}'")
    assert f"--mpi={wanted}" in hand_over(sandbox, "slurm", 100, **variables)[1]["words"]


def serve_in_order(connection, store, barrier):
    """The least helpful PMI server: short lines, and deaf during a barrier. Counts the requests."""
    counts = collections.Counter()
    for line in connection.makefile():
        assert len(line) <= 128
        request = dict(field.split("=") for field in line.split())
        counts[request["cmd"]] += 1
        if request["cmd"] == "put":
            store[request["key"]] = request["value"]
        elif request["cmd"] == "barrier_in":
            barrier.wait()
        value = store.get(request.get("key"))
        answer = {
            "init": "response_to_init", "get_maxes": "maxes keylen_max=64 vallen_max=128",
            "get_my_kvsname": "my_kvsname kvsname=job", "get_appnum": "appnum appnum=-1",
            "get_universe_size": "universe_size size=-1", "put": "put_result",
            "get": f"get_result value={value}" if value else "get_result rc=-1 value=unknown",
            "barrier_in": "barrier_out", "finalize": "finalize_ack"}[request["cmd"]]
        connection.sendall(f"cmd={answer}\n".encode())
    return counts


def run_under_strange_server(sandbox, command, size, store):
    """Returns each rank's exit status, and its requests."""
    barrier = threading.Barrier(size, timeout=DEFAULT_TIMEOUT_S)
    ranks, servers = [], []
    with ThreadPoolExecutor(size) as pool, contextlib.ExitStack() as cleanup:
        for rank in range(size):
            ours, theirs = socket.socketpair()
            place = {"PMI_FD": f"{theirs.fileno()}", "PMI_RANK": f"{rank}", "PMI_SIZE": f"{size}"}
            with theirs:
                ranks.append(subprocess.Popen(command, env=sandbox.environment | place,
                                              pass_fds=[theirs.fileno()], cwd=sandbox.directory))
            cleanup.callback(ranks[-1].kill)
            servers.append(pool.submit(serve_in_order, ours, store, barrier))
        statuses = [rank.wait(DEFAULT_TIMEOUT_S) for rank in ranks]
    return statuses, [server.result() for server in servers]


def test_ranks_find_their_hosts_under_a_server_that_has_no_map(sandbox, program):
    store = {}
    statuses, _ = run_under_strange_server(
        sandbox, [program("mishap.c"), "finalize-and-fail"], 6, store)
    assert statuses == [0, 5, 0, 0, 0, 0]
    assert any(key.endswith("card-1") for key in store), "no value was sent in pieces"


class Lookalikes(dict):
    """A store in which all other ranks have put what rank 0 has."""

    def get(self, key):
        return super().get(key and re.sub(r"-\d+-", "-0-", key, count=1))


def cost_of_joining(sandbox, program, size):
    """Rank 0's requests and resident memory, by the time that it calls its neighbour."""
    store = Lookalikes(PMI_process_mapping=f"(vector,(0,{size},1))")
    ours, theirs = socket.socketpair()
    place = {"PMI_FD": f"{theirs.fileno()}", "PMI_RANK": "0", "PMI_SIZE": f"{size}",
             "WEFT_MCA_btl_base_verbose": "2", "WEFT_MCA_btl_tcp_if_include": "127.0.0.1"}
    with ThreadPoolExecutor(1) as pool:
        with theirs:
            rank = subprocess.Popen([program("whereabouts.c")], env=sandbox.environment | place,
                                    pass_fds=[theirs.fileno()], stderr=subprocess.PIPE, text=True)
        server = pool.submit(serve_in_order, ours, store, threading.Barrier(1))
        with rank:
            try:
                assert any("dialling rank 1" in line for line in rank.stderr)
                pages = int(Path(f"/proc/{rank.pid}/statm").read_text().split()[1])
            finally:
                rank.kill()
    return server.result(), pages * mmap.PAGESIZE


@without_sanitizers
def test_joining_costs_a_rank_no_more_requests_and_a_few_bytes_for_each_peer(sandbox, program):
    few_requests, little_memory = cost_of_joining(sandbox, program, 1000)
    requests, memory = cost_of_joining(sandbox, program, 100_000)
    assert requests == few_requests
    assert memory - little_memory < 100 * 100_000


def test_a_rank_fetches_the_addresses_of_few_others(sandbox, program):
    """From MPI_Init to the end of MPI_Finalize, with a barrier between, on hosts of two ranks."""
    size, store = 64, {"PMI_process_mapping": "(vector,(0,32,2))"}
    sandbox.environment |= {"WEFT_MCA_btl_tcp_if_include": "127.0.0.1"}
    statuses, requests = run_under_strange_server(
        sandbox, [program("mishap.c"), "finalize-and-fail"], size, store)
    assert sum(statuses) == 5
    pieces_of_a_card = sum("-0-card-" in key for key in store)
    assert max(counts["get"] for counts in requests) <= 20 * pieces_of_a_card
