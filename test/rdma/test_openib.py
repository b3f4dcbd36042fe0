"""btl-openib on Soft-RoCE. These run in the guest of rdma-vm, whose devices are rxe0 and rxe1."""

import re
import time
from contextlib import contextmanager

import pytest

EVERY_SIZE = "sizes_around_every_power_of_two_arrive_whole"
ACROSS = 'export WEFT_MCA_btl_openib_if_include=rxe$((PMI_RANK % 2)); exec "$@"'
VERBOSE = {"btl_base_verbose": 2}


@pytest.fixture
def large(program, source):
    return program(source / "test/mpi/large_messages.c")


@pytest.fixture
def faults(program, source):
    return program(source / "test/rdma/faults.c")


def across(sandbox, *words, ranks=2, **params):
    """The command for a job whose even and odd ranks use different devices."""
    prefixed = {f"btl_openib_{name}": value for name, value in params.items()}
    return sandbox.mpiexec_command(ranks, "sh", "-c", ACROSS, "sh", *words, transport="openib",
                                   params=prefixed)


def await_talk(sandbox, job):
    while not (sandbox.directory / "talking.event").exists():
        assert job.process.poll() is None, job.stderr
        time.sleep(0.05)


@contextmanager
def losing(sandbox, share):
    netem = ["dev", "veth0", "root", "netem", "loss", share]
    sandbox.run(["tc", "qdisc", "add", *netem], check=True)
    try:
        yield
    finally:
        sandbox.run(["tc", "qdisc", "del", *netem], check=True)


def test_the_contract_holds_on_one_device(sandbox):
    sandbox.mpiexec(3, "weft_btl_check", transport="openib", check=True, timeout_s=200)


def test_the_contract_holds_across_devices_with_tiny_limits(sandbox):
    sandbox.run(across(sandbox, "weft_btl_check", ranks=3, receive_buffers=4, send_buffers=2,
                       send_depth=3, total_depth=4, inline_size=0, eager_limit="1k", read_depth=1,
                       rdma_segment=50000), check=True, timeout_s=200)


@pytest.mark.parametrize("params", [{"rdma_segment": 10000}, {"read_depth": 0}], ids=str)
def test_large_messages_are_split_or_copied_as_limits_demand(sandbox, large, params):
    assert sandbox.run(across(sandbox, large, EVERY_SIZE, **params), check=True).stderr == ""


def test_receives_are_refilled_while_the_program_is_away(sandbox, large):
    sandbox.run(across(sandbox, large, "hundreds_of_small_sends_need_no_receiver",
                       receive_buffers=16, send_depth=8), check=True)


def test_data_are_right_with_packet_loss(sandbox, large):
    with losing(sandbox, "1%"):
        sandbox.run(across(sandbox, large, EVERY_SIZE, ack_timeout=15, rdma_segment="64k",
                           read_depth=1), check=True, timeout_s=200)


def test_a_low_locked_memory_limit_costs_one_warning(sandbox, large):
    limited = ["prlimit", "--memlock=524288", "setpriv", "--bounding-set=-ipc_lock"]
    result = sandbox.mpiexec(2, *limited, large, EVERY_SIZE, transport="openib", check=True)
    assert len(result.stderr.splitlines()) == 1
    assert "512 KiB" in result.stderr and "ulimit -l" in result.stderr


def test_sm_serves_a_host_and_openib_outranks_tcp_between_hosts(sandbox, large):
    (sandbox.directory / "boot_id").write_text("another-kernel\n")
    move = 'mount --bind boot_id /proc/sys/kernel/random/boot_id; exec "$@"'
    job = [large, "hundreds_of_small_sends_need_no_receiver"]
    moved = ["-n", 1, "unshare", "-m", "sh", "-c", move, "sh", *job]
    together = sandbox.mpiexec(2, *job, params=VERBOSE, check=True).stderr
    apart = sandbox.mpiexec(1, *job, ":", *moved, params=VERBOSE, check=True).stderr
    assert set(re.findall(r"(\w+): connected", together)) == {"sm"}
    assert "openib" not in together
    assert set(re.findall(r"(\w+): connected", apart)) == {"openib"}


def test_excluding_every_port_is_an_error_that_names_them(sandbox, large):
    result = sandbox.mpiexec(2, large, EVERY_SIZE, transport="openib",
                             params={"btl_openib_if_exclude": "rxe0:1,rxe1"})
    assert result.returncode != 0
    assert "rxe0:1 is excluded" in result.stderr and "rxe1:1 is excluded" in result.stderr


def test_a_stranger_is_refused(sandbox, faults):
    job = sandbox.start(sandbox.mpiexec_command(2, faults, "talk_until_told_to_stop",
                                                transport="openib", params=VERBOSE))
    await_talk(sandbox, job)
    address, port = re.search(r"listening on \S+ \(([\d.]+)\), port (\d+)", job.stderr).groups()
    assert "REJECTED" in sandbox.run(["rping", "-c", "-a", address, "-p", port, "-C", 1]).stderr
    (sandbox.directory / "stop.event").touch()
    assert "refused a stranger" in job.wait(check=True).stderr


def assert_names_peer_device_and(result, cause):
    assert result.returncode != 0
    assert re.fullmatch(rf"weft: rank \d on \S+ lost rank \d .*rxe\d:1.*({cause}).*\n", result.stderr)


def test_a_peer_that_vanishes_ends_the_job(sandbox, faults):
    result = sandbox.run(across(sandbox, faults, "vanish_from_the_fabric"))
    assert_names_peer_device_and(result, "the connection ended")


def test_a_peer_that_stops_answering_ends_the_job(sandbox, faults):
    job = sandbox.start(across(sandbox, faults, "talk_until_told_to_stop", ack_timeout=15))
    await_talk(sandbox, job)
    with losing(sandbox, "100%"):
        assert_names_peer_device_and(job.wait(), "does not answer")


# This one comes last, since routes do not come back with the link.
def test_a_port_that_goes_down_ends_the_job(sandbox, faults):
    job = sandbox.start(across(sandbox, faults, "talk_until_told_to_stop"))
    await_talk(sandbox, job)
    sandbox.run(["ip", "link", "set", "veth1", "down"], check=True)
    assert_names_peer_device_and(job.wait(), "the port went down")
