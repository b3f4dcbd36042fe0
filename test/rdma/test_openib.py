"""btl-openib on Soft-RoCE. These run in the guest of rdma-vm, whose devices are rxe0 and rxe1."""

import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from runner.build import SOURCE, Build
from runner.jobs import Job, Result, Sandbox, Word
from runner.waiting import eventually

VERBOSE = {"btl_base_verbose": 2}
MEBIBYTE = 1 << 20
TIME_TO_FIND_A_DEADLOCK_S = 6  # A wait of a second, and two of mpiexec's looks.


@dataclass
class Scenes:
    """Plays the cases of a C program, with rank 0 on rxe0 and rank 1 on rxe1."""

    sandbox: Sandbox
    program: Path

    def start(self, scene: str, *wrapper: Word, **params: Word) -> Job:
        params = {"rdma_from": "64KiB", **params}  # Longer messages take an emulator long.
        prefixed = {f"btl_openib_{name}": value for name, value in params.items()}
        return self.sandbox.start(self.sandbox.mpiexec_command(
            2, *wrapper, self.program, scene, transport="openib-across", params=prefixed))

    def play(self, scene: str, *wrapper: Word, **params: Word) -> Result:
        return self.start(scene, *wrapper, **params).wait(check=True)

    def signal(self, event: str) -> None:
        (self.sandbox.directory / f"{event}.event").touch()

    def await_both(self, job: Job, event: str) -> None:
        paths = [self.sandbox.directory / f"{event}-{rank}.event" for rank in range(2)]
        eventually(lambda: job.process.poll() is not None or all(map(Path.exists, paths)))
        assert job.process.poll() is None, job.stderr


@pytest.fixture
def scenes(sandbox: Sandbox, build: Build) -> Scenes:
    return Scenes(sandbox, build.compile(SOURCE / "test/rdma/scenes.c", "-lweft"))


@pytest.fixture
def large(sandbox: Sandbox, build: Build) -> Scenes:
    return Scenes(sandbox, build.compile(SOURCE / "test/mpi/large_messages.c"))


@pytest.fixture
def cases(sandbox: Sandbox, build: Build, request: pytest.FixtureRequest) -> Scenes:
    return Scenes(sandbox, build.compile(SOURCE / "test/mpi" / request.param))


def meter(device: str, counter: str) -> Callable[[], int]:
    """Tells by how much one of the kernel's counters has grown."""
    folder = Path(f"/sys/class/infiniband/{device}/ports/1/hw_counters")
    (folder / "lifespan").write_text("0")  # Of the kernel's cached values.
    before = int((folder / counter).read_text())
    return lambda: int((folder / counter).read_text()) - before


def rdma_requests(result: Result) -> list[int]:
    """How many each rank has posted, in a scene that says."""
    return [int(count) for _, count in sorted(re.findall(r"rank (.) posted (\d+)", result.stdout))]


@contextmanager
def losing(sandbox: Sandbox, share: str) -> Iterator[None]:
    netem = ["dev", "veth0", "root", "netem", "loss", share]
    sandbox.run(["tc", "qdisc", "add", *netem], check=True)
    try:
        yield
    finally:
        sandbox.run(["tc", "qdisc", "del", *netem], check=True)


@pytest.mark.parametrize("params, reads, writes", [
    ({}, 1, 1),
    ({"rdma_segment": "100KiB"}, 1, 11),
    ({"split": "false"}, 1, 0),
    ({"split": "false", "rdma_segment": 1000}, 1049, 0),
    ({"rdma_from": MEBIBYTE + 1}, 0, 0),
], ids=["halves", "written-in-segments", "read-whole", "read-in-segments", "copied"])
def test_a_large_message_goes_by_rdma(scenes: Scenes, params: dict[str, Word], reads: int,
                                      writes: int) -> None:
    result = scenes.play("send_a_mebibyte", **params)
    assert (rdma_requests(result), result.stderr) == ([writes, reads], "")


def test_a_nonblocking_send_needs_nothing_more_of_its_sender(scenes: Scenes) -> None:
    scenes.play("send_a_mebibyte_and_compute")


def test_a_blocking_send_begins_with_one_segment_pinned_and_ends_with_none(scenes: Scenes) -> None:
    output = scenes.play("pin_for_a_blocking_send", rdma_segment="64KiB").stdout
    assert re.search(r"pinned (64|68) KiB", output), output  # It may straddle a page more.


@pytest.mark.parametrize("params, writes", [
    ({}, 4),
    ({"rdma_segment": 10000, "send_depth": 2, "total_depth": 2, "send_buffers": 2,
      "inline_size": 0}, 27 + 27 + 9 + 1),
], ids=["usual", "tiny"])
def test_two_ranks_write_for_each_other_at_once(scenes: Scenes, params: dict[str, Word],
                                                writes: int) -> None:
    result = scenes.play("swap_whole_and_truncated", **params)
    assert (rdma_requests(result), result.stderr) == ([4 + writes] * 2, "")


def test_the_shorter_of_two_ranks_segments_holds(scenes: Scenes) -> None:
    unequal = 'WEFT_MCA_btl_openib_rdma_segment=$((50000 + 99000 * PMI_RANK)) exec "$@"'
    result = scenes.play("swap_whole_and_truncated", "sh", "-c", unequal, "sh")
    assert (rdma_requests(result), result.stderr) == ([4 + 6 + 6 + 2 + 1] * 2, "")


def test_threads_write_for_each_other_at_once(scenes: Scenes) -> None:
    assert scenes.play("send_from_many_threads", rdma_segment="50KiB", send_depth=4).stderr == ""


def test_without_reads_a_large_message_is_copied(scenes: Scenes) -> None:
    receives = meter("rxe1", "rdma_recvs")
    assert scenes.play("send_a_mebibyte", read_depth=0, eager_limit="8KiB").stderr == ""
    assert receives() > 100


def test_a_buffer_that_is_mapped_anew_gives_its_new_data(large: Scenes) -> None:
    large.play("a_buffer_that_is_mapped_anew_gives_its_new_data")


def test_fork_and_system_are_safe(large: Scenes) -> None:
    large.play("fork_and_system_leave_a_transfer_unharmed")


@pytest.mark.parametrize("limit, eager_kib", [("2KiB", [2]), ("32KiB", [2, 8, 32])],
                         ids=["low", "high"])
def test_the_eager_limit_decides_which_sends_wait(scenes: Scenes, limit: str,
                                                  eager_kib: list[int]) -> None:
    output = scenes.play("list_eager_sizes", eager_limit=limit).stdout
    assert list(map(int, re.findall(r"eager (\d+)", output))) == eager_kib


def test_receives_are_refilled_while_the_program_is_away(large: Scenes) -> None:
    large.play("hundreds_of_small_sends_need_no_receiver", receive_buffers=16, send_depth=8)


def test_receive_memory_does_not_grow_with_peers(sandbox: Sandbox, scenes: Scenes) -> None:
    sandbox.mpiexec(4, scenes.program, "pin_no_more_for_more_peers", transport="openib", check=True)


@pytest.mark.parametrize("split", ["true", "false"], ids=["split", "read"])
def test_data_are_right_with_packet_loss(sandbox: Sandbox, scenes: Scenes, split: str) -> None:
    with losing(sandbox, "1%"):
        # Soft-RoCE answers a loss by sending the whole of each read in flight again.
        scenes.play("send_many_sizes_both_ways", ack_timeout=15, retry_count=7,
                    rdma_segment="64k", read_depth=1, split=split)
        statistics = sandbox.run(["tc", "-j", "-s", "qdisc", "show", "dev", "veth0"], check=True)
    assert json.loads(statistics.stdout)[0]["drops"] > 0


def test_a_stalled_copy_is_no_deadlock(sandbox: Sandbox, scenes: Scenes) -> None:
    jobs = [scenes.start(f"{verb}_when_told_to", ack_timeout=16, retry_count=7)
            for verb in ("receive", "get")]
    eventually(lambda: len(list(sandbox.directory.glob("*-ready.event"))) == len(jobs))
    with losing(sandbox, "100%"):
        scenes.signal("copy")
        time.sleep(TIME_TO_FIND_A_DEADLOCK_S)
        assert [job.process.poll() for job in jobs] == [None, None]
    assert [job.wait(check=True).stderr for job in jobs] == ["", ""]


def locking_at_most(limit_bytes: int) -> list[str]:
    return ["prlimit", f"--memlock={limit_bytes}", "setpriv", "--bounding-set=-ipc_lock"]


def test_a_low_locked_memory_limit_costs_one_warning(scenes: Scenes) -> None:
    limited = locking_at_most(512 << 10)
    [warning] = scenes.play("send_many_sizes_both_ways", *limited).stderr.splitlines()
    assert "512 KiB" in warning and "ulimit -l" in warning


@pytest.mark.parametrize("limited_rank, segment, requests, warnings", [
    (0, "64KiB", [16, 1], 0), (1, "64KiB", [16, 1], 0), (1, "1MiB", [0, 0], 1),
], ids=["sender", "receiver", "none-fits"])
def test_a_blocking_send_needs_only_two_segments_of_locked_memory(
        scenes: Scenes, limited_rank: int, segment: str, requests: list[int],
        warnings: int) -> None:
    limit = " ".join(locking_at_most(384 << 10))
    wrapper = f'[ "$PMI_RANK" != {limited_rank} ] || set -- {limit} "$@"; exec "$@"'
    result = scenes.play("send_a_mebibyte", "sh", "-c", wrapper, "sh", rdma_segment=segment,
                         receive_buffers=8, send_buffers=4)
    assert rdma_requests(result) == requests
    assert result.stderr.count("\n") == result.stderr.count("384 KiB") == warnings


def test_a_low_soft_limit_on_locked_memory_is_raised(scenes: Scenes) -> None:
    limited = ["prlimit", "--memlock=0:unlimited", "setpriv", "--bounding-set=-ipc_lock"]
    assert scenes.play("send_a_mebibyte", *limited).stderr == ""


def test_the_site_trial_names_a_low_limit_on_locked_memory(sandbox: Sandbox) -> None:
    result = sandbox.mpiexec(2, *locking_at_most(32 * MEBIBYTE), "weft_btl_check", "--site",
                             transport="openib-across")
    assert result.returncode == 1 and re.search(r"(?m)^openib +2 ", result.stdout)
    assert "SETTING: on rdma-vm, locked memory is limited to 32" in result.stdout
    report = (sandbox.directory / "weft-site-report.txt").read_text()
    assert "rxe1:1: Ethernet, state 4: ACTIVE" in report


def test_no_locked_memory_at_all_is_one_error(scenes: Scenes) -> None:
    result = scenes.start("talk_once", *locking_at_most(0)).wait()
    [error] = result.stderr.splitlines()
    assert result.returncode != 0 and "limited to 0 KiB" in error and "ulimit -l" in error


@pytest.mark.parametrize("scene, split", [
    ("use_odd_memory", "true"),
    ("use_memory_with_an_odd_page", "true"),
    ("use_memory_with_an_odd_page", "false"),
], ids=["whole", "page-split", "page-read"])
def test_odd_memory_costs_one_warning(scenes: Scenes, scene: str, split: str) -> None:
    [warning] = scenes.play(scene, rdma_segment="128KiB", split=split).stderr.splitlines()
    assert "cannot register memory" in warning


def test_finalize_leaves_nothing_in_the_kernel(sandbox: Sandbox, scenes: Scenes) -> None:
    def held() -> dict[str, int]:
        listing = json.loads(sandbox.run(["rdma", "-j", "resource"], check=True).stdout)
        return {kind: sum(device[kind] for device in listing)
                for kind in ("qp", "cq", "srq", "mr", "cm_id")}

    before = held()
    job = scenes.start("finalize_and_linger")
    scenes.await_both(job, "connected")
    assert all(count > before[kind] for kind, count in held().items())
    scenes.signal("finalize")
    scenes.await_both(job, "finalized")
    assert held() == before
    scenes.signal("stop")
    assert job.wait(check=True).stderr == ""


class TestWindows:
    @pytest.mark.parametrize("read_depth, messages", [(8, range(40)), (0, range(80, 999))],
                             ids=["by-rdma", "without-reads"])
    def test_long_runs(self, scenes: Scenes, read_depth: int, messages: range) -> None:
        receives = meter("rxe0", "rdma_recvs"), meter("rxe1", "rdma_recvs")
        assert scenes.play("put_and_get_a_mebibyte", read_depth=read_depth).stderr == ""
        assert sum(count() for count in receives) in messages

    @pytest.mark.parametrize("cases, case", [
        ("one_sided.c", "accumulates_from_one_origin_keep_their_order"),
        ("one_sided.c", "an_access_waits_for_the_post_and_the_wait_for_the_access"),
        ("one_sided_passive.c", "operations_complete_while_their_target_computes"),
        ("one_sided_passive.c", "updates_of_every_kind_are_atomic_together"),
        ("one_sided_errors.c", "detached_memory_is_out_of_reach_at_any_length"),
    ], indirect=["cases"])
    def test_a_promise_holds(self, cases: Scenes, case: str) -> None:
        assert cases.play(case).stderr == ""


@pytest.mark.parametrize("cases, case", [
    ("async_transfers.c", "a_busy_rank_receives"),
    ("async_transfers.c", "a_busy_rank_sends"),
    ("async_transfers.c", "a_busy_rank_packs_a_type_that_it_has_freed"),
    ("async_transfers.c", "a_send_is_cancelled_while_its_receiver_has_nothing_to_do_with_mpi"),
    ("async_collectives.c", "a_reduction_rounds_as_the_program_has_asked"),
], indirect=["cases"])
def test_a_rank_that_computes_takes_part(cases: Scenes, case: str) -> None:
    assert cases.play(case).stderr == ""


def on_two_hosts(sandbox: Sandbox, scenes: Scenes, scene: str = "talk_once") -> list[Word]:
    """The words of a job that has one more rank than -n says, seemingly on another host."""
    (sandbox.directory / "boot_id").write_text("another-kernel\n")
    move = 'mount --bind boot_id /proc/sys/kernel/random/boot_id; exec "$@"'
    job: list[Word] = [scenes.program, scene]
    return [*job, ":", "-n", 1, "unshare", "-m", "sh", "-c", move, "sh", *job]


@pytest.mark.parametrize("hosts, params, chosen", [
    (1, {"btl": "self,sm,openib"}, "sm"),
    (1, {"btl": "self,sm,openib", "btl_openib_priority": 99}, "openib"),
    (2, {}, "openib"),
    (2, {"btl_openib_priority": 1}, "tcp"),
], ids=["below-sm", "raised", "above-tcp", "lowered"])
def test_priority_chooses_the_transport(sandbox: Sandbox, scenes: Scenes, hosts: int,
                                        params: dict[str, Word], chosen: str) -> None:
    words = on_two_hosts(sandbox, scenes) if hosts == 2 else [scenes.program, "talk_once"]
    log = sandbox.mpiexec(2 // hosts, *words, params={**VERBOSE, **params}, check=True).stderr
    assert set(re.findall(r"(\w+): connected", log)) == {chosen}


def test_a_target_that_computes_serves_the_first_caller_at_its_device(sandbox: Sandbox,
                                                                      scenes: Scenes) -> None:
    sandbox.mpiexec(5, *on_two_hosts(sandbox, scenes, "put_into_all_that_compute"), check=True)


def test_without_a_device_it_is_silent_unless_asked(sandbox: Sandbox, scenes: Scenes) -> None:
    def run(*command: Word) -> Result:
        hide = 'mount -t tmpfs none /dev/infiniband; exec "$@"'
        return sandbox.run(["unshare", "-m", "sh", "-c", hide, "sh", *command])

    quiet = run(*sandbox.mpiexec_command(1, *on_two_hosts(sandbox, scenes)))
    assert (quiet.returncode, quiet.stderr) == (0, "")
    named = run(*sandbox.mpiexec_command(2, scenes.program, "talk_once", transport="openib"))
    assert named.returncode != 0 and "no RDMA device" in named.stderr
    assert "no RDMA device" in run("weft_info", "--json").stdout


def test_an_excluded_port_carries_nothing(sandbox: Sandbox, scenes: Scenes) -> None:
    used, excluded = meter("rxe0", "rdma_recvs"), meter("rxe1", "rdma_recvs")
    sandbox.mpiexec(2, scenes.program, "talk_once", transport="openib", check=True,
                    params={"btl_openib_if_exclude": "rxe1:1"})
    assert used() > 0 and excluded() == 0


def test_excluding_every_port_is_an_error_that_names_them(scenes: Scenes) -> None:
    result = scenes.start("talk_once", if_exclude="rxe0:1,rxe1").wait()
    assert result.returncode != 0
    assert "rxe0:1 is excluded" in result.stderr and "rxe1:1 is excluded" in result.stderr


def test_a_misspelt_device_costs_one_warning(sandbox: Sandbox, scenes: Scenes) -> None:
    result = sandbox.mpiexec(1, *on_two_hosts(sandbox, scenes), check=True,
                             params={"btl_openib_if_include": "rex0"})
    [warning] = result.stderr.splitlines()
    assert "btl_openib_if_include" in warning and "rxe0:1, rxe1:1" in warning


def test_an_address_that_is_slow_to_resolve_is_asked_for_again(sandbox: Sandbox,
                                                               scenes: Scenes) -> None:
    sandbox.run(["ip", "neighbour", "flush", "all"], check=True)
    with losing(sandbox, "100%"):
        job = scenes.start("send_a_mebibyte", "env", "WEFT_MCA_btl_base_verbose=2")
        eventually(lambda: "asking again" in job.stderr)
    job.wait(check=True)


def test_a_stranger_is_refused(sandbox: Sandbox, scenes: Scenes) -> None:
    job = scenes.start("talk_until_told_to_stop", "env", "WEFT_MCA_btl_base_verbose=1")
    scenes.await_both(job, "connected")
    address, port = re.findall(r"listening on \S+ \(([\d.]+)\), port (\d+)", job.stderr)[0]
    assert "REJECTED" in sandbox.run(["rping", "-c", "-a", address, "-p", port, "-C", 1]).stderr
    scenes.signal("stop")
    assert "refused a stranger" in job.wait(check=True).stderr


def assert_ends_naming_peer_and_device(job: Job, cause: str) -> None:
    result = job.wait()
    assert result.returncode != 0
    assert re.fullmatch(rf"weft: rank \d on \S+ lost rank \d .*rxe\d:1.*{cause}.*\n", result.stderr)


class TestEndsTheJob:
    def test_a_killed_peer(self, scenes: Scenes) -> None:
        result = scenes.start("kill_rank_1").wait()
        assert result.returncode != 0
        assert re.fullmatch(r"weft: rank 1 on .*(SIGKILL|signal 9).*\n", result.stderr)

    def test_a_killed_peer_that_the_launcher_misses(self, scenes: Scenes) -> None:
        outlive: list[Word] = ["bash", "-c", '{ "$@" 2>&3; sleep 99; } 3>&2 2>&-', "bash"]
        job = scenes.sandbox.start(
            ["mpiexec.hydra", "-hosts", "127.0.0.1", "-localhost", "127.0.0.1", "-n", 2, *outlive,
             scenes.program, "kill_rank_1"], env={"WEFT_MCA_btl": "self,openib"})
        assert_ends_naming_peer_and_device(job, "the connection ended")

    @pytest.mark.parametrize(
        "scene", ["read_after_the_transfer", "read_beyond_the_buffer", "write_to_a_send_buffer"])
    def test_a_copy_that_was_not_granted(self, scenes: Scenes, scene: str) -> None:
        assert_ends_naming_peer_and_device(scenes.start(scene, rdma_from=0), "refused a copy")
        assert (scenes.sandbox.directory / "ready.event").exists(), "the granted copy failed too"

    def test_a_write_from_memory_that_is_not_exposed(self, scenes: Scenes) -> None:
        job = scenes.start("request_beyond_the_buffer", rdma_from=0)
        assert_ends_naming_peer_and_device(job, "is not exposed")
        assert (scenes.sandbox.directory / "ready.event").exists(), "the granted copy failed too"

    def test_an_address_that_never_resolves(self, sandbox: Sandbox, scenes: Scenes) -> None:
        sandbox.run(["ip", "neighbour", "flush", "all"], check=True)
        with losing(sandbox, "100%"):
            job = scenes.start("send_a_mebibyte", resolve_timeout="200ms", connect_attempts=2)
            assert_ends_naming_peer_and_device(job, "cannot be resolved")

    def test_a_peer_that_stops_answering(self, sandbox: Sandbox, scenes: Scenes) -> None:
        job = scenes.start("talk_until_told_to_stop", ack_timeout=16)
        scenes.await_both(job, "connected")
        with losing(sandbox, "100%"):
            assert_ends_naming_peer_and_device(job, "does not answer")

    # This one comes last, since routes do not come back with the link.
    def test_a_port_that_goes_down(self, sandbox: Sandbox, scenes: Scenes) -> None:
        job = scenes.start("talk_until_told_to_stop")
        scenes.await_both(job, "connected")
        sandbox.run(["ip", "link", "set", "veth1", "down"], check=True)
        assert_ends_naming_peer_and_device(job, "the port went down")
