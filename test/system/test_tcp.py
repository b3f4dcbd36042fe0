"""btl-tcp: which addresses it uses, whom it lets in, how it heals, and how it gives up."""

import base64
import contextlib
import random
import re
import select
import socket
import struct
import sys
import time
from pathlib import Path

import pytest

from runner.jobs import DEFAULT_TIMEOUT_S, without_sanitizers
from runner.waiting import eventually

VERBOSE = ("--mca", "btl_base_verbose", 3)


def tcp(**params):
    return [word for name, value in params.items() for word in ("--mca", f"btl_tcp_{name}", value)]


def listeners(log):
    found = re.findall(r"listening on \[?(\S+?)]?:(\d+)\n", log)
    return [(host, int(port)) for host, port in found]


def connected_addresses(log):
    ends = re.findall(r"tcp: between \[?(\S+?)]?:\d+ and \[?(\S+?)]?:\d+\n", log)
    return {address for pair in ends for address in pair}


def await_ready(job, folder):
    eventually(lambda: len(list(folder.glob("ready-*"))) == 2 or job.process.poll() is not None)
    assert job.process.poll() is None, job.stderr
    return job


@pytest.fixture
def talk(program):
    return program("talk.c", "-lweft")


# ---- Addresses ----

def test_a_job_that_spans_hosts_needs_no_settings_despite_docker0(cluster, program):
    result = cluster.mpiexec("h1:2,h2:2,h3", *VERBOSE, program("whereabouts.c"), check=True)
    assert "172.17.0.1" in dict(listeners(result.stderr))
    assert connected_addresses(result.stderr) == {"10.77.0.1", "10.77.0.2", "10.77.0.3"}
    # Each end logs its connection. Two of the ten pairs share a host.
    assert len(set(re.findall(r"weft\[\d+] btl: sm: connected.*", result.stderr))) == 2 * 2
    assert result.stderr.count("tcp: connected") == 2 * 8


def test_loopback_may_be_the_only_interface(cluster, program):
    cluster.run(["ip", "netns", "add", "alone"], check=True)
    command = ["mpirun", "--mca", "btl", "tcp,self", "-np", 5, program("traffic.c")]
    down = cluster.run(command, host="alone")
    assert down.returncode != 0 and "no interface is up" in down.stderr
    cluster.run(["ip", "link", "set", "lo", "up"], host="alone", check=True)
    assert cluster.run(command, host="alone", check=True).stderr == ""


def test_a_job_on_one_host_opens_no_port_to_the_network(cluster, program):
    result = cluster.run(["mpiexec", "-n", 2, "--mca", "btl", "tcp,self", *VERBOSE,
                          program("traffic.c")], host="h1", check=True)
    assert set(dict(listeners(result.stderr))) == {"127.0.0.1", "::1"}


@pytest.fixture
def two_networks(cluster):
    """h1 and h2 also have fd77::/64 on eth0, and 10.88.0.0/24 on a cable between their `fast`."""
    cluster.run(["sh", "-ec", """
        ip link add fast netns h1 type veth peer name fast netns h2
        for number in 1 2; do
          ip -n h$number address add fd77::$number/64 dev eth0 nodad
          ip -n h$number address add 10.88.0.$number/24 dev fast
          ip -n h$number link set fast up
        done"""], check=True)
    return cluster


@pytest.mark.parametrize("params, network", [
    ({"if_include": "fast"}, "10.88.0."),
    ({"if_include": "absent,10.88.0.0/22"}, "10.88.0."),
    ({"if_include": "fd77::/64"}, "fd77::"),
    ({"if_exclude": "eth0"}, "10.88.0."),
    ({"if_exclude": "10.64.0.0/11"}, "fd77::"),
    ({"if_include": "eth0", "if_exclude": "10.77.0.0/24"}, "fd77::"),
], ids=str)
def test_interfaces_are_chosen_by_name_and_by_subnet(two_networks, program, params, network):
    result = two_networks.mpiexec("h1,h2", *VERBOSE, *tcp(**params), program("traffic.c"),
                                  check=True)
    assert connected_addresses(result.stderr) == {f"{network}1", f"{network}2"}


@pytest.mark.parametrize("name, value, cause", [
    ("if_include", "10.0.0.0/33", "10.0.0.0/33 is no subnet"),
    ("if_include", "lo,10.0.0/8", "10.0.0/8 is no subnet"),
    ("if_exclude", "fd00::/129", "fd00::/129 is no subnet"),
    ("if_exclude", "lo/", "lo/ is no subnet"),
    ("if_include", "absent", "leave none of lo (127.0.0.1/8)"),
    ("if_exclude", "0.0.0.0/0,::/0", "leave none of lo (127.0.0.1/8)"),
    ("port_min", 65536, "65535"),
    ("port_range", 0, "65535"),
    ("link_timeout", "1s", "2s"),
])
def test_a_bad_value_is_named(sandbox, program, name, value, cause):
    result = sandbox.mpiexec(2, "--mca", "btl", "tcp,self", *tcp(**{name: value}),
                             program("traffic.c"))
    assert result.returncode != 0
    assert f"btl_tcp_{name}" in result.stderr and cause in result.stderr


def test_hosts_with_only_the_same_address_are_told_so(cluster, program):
    result = cluster.mpiexec("h1,h2", *tcp(if_include="docker0"), program("traffic.c"))
    assert result.returncode != 0
    assert "all of its addresses lead to this host: 172.17.0.1" in result.stderr


def test_ranks_keep_to_the_port_range(cluster, program):
    flags = ["--mca", "btl", "tcp,self", *tcp(if_include="127.0.0.1", port_min=7000, port_range=3)]
    result = cluster.run(["mpiexec", "-n", 3, *VERBOSE, *flags, program("traffic.c")], check=True)
    assert sorted(port for _, port in listeners(result.stderr)) == [7000, 7001, 7002]
    crowded = cluster.run(["mpiexec", "-n", 4, *flags, program("traffic.c")])
    assert crowded.returncode != 0 and "cannot listen on ports 7000 to 7002" in crowded.stderr


# ---- Strangers ----

CHALLENGE_SIZE = 24


def hello(sender_id, proof=bytes(32), version=0x57465403):
    """As components/btl-tcp/handshake.hpp has it."""
    return struct.pack("=IIQQQ", version, 0, sender_id, 3, 0) + bytes(16) + proof


HUGE_FRAME = struct.pack("=IBBH", 0xFFFFFFFF, 0, 0, 0)


class WaitingJob:
    """Ranks on loopback that have yet to connect. Calls go to rank 1's port."""

    def __init__(self, sandbox, talk, folder, ranks=2, **params):
        folder.mkdir()
        self.folder = folder
        flags = ["-l", "--mca", "btl", "tcp,self", *VERBOSE, *tcp(if_include="127.0.0.1", **params)]
        self.job = await_ready(sandbox.start(["mpiexec", "-n", ranks, *flags, talk, "later"],
                                             cwd=folder), folder)
        self.secret = (folder / "secret").read_bytes()
        self.first_id = int((folder / "id").read_text())
        listening = r"\[1] weft\[(\d+)].*listening on 127.0.0.1:(\d+)\n"
        self.pid, self.port = map(int, eventually(
            lambda: re.search(listening, self.job.stderr)).groups())
        self.calls = contextlib.ExitStack()

    def call(self, words=b""):
        caller = socket.create_connection(("127.0.0.1", self.port), DEFAULT_TIMEOUT_S)
        self.calls.enter_context(caller).sendall(words)
        return caller

    def answer_to(self, words):
        try:
            return self.call(words).recv(4096, socket.MSG_WAITALL)[CHALLENGE_SIZE:]
        except ConnectionResetError:
            return b""

    def finish(self, check=True):
        with self.calls:
            (self.folder / "go").touch()
            return self.job.wait(check=check)


@pytest.fixture
def waiting_job(sandbox, talk):
    def start(name="job", **params):
        return WaitingJob(sandbox, talk, sandbox.directory / name, **params)
    return start


def test_a_stranger_is_dropped_without_a_word(waiting_job):
    job, other = waiting_job(), waiting_job("other")
    strangers = {
        "garbage": random.Random(1).randbytes(4096),
        "a huge length": HUGE_FRAME * 16,
        "no proof": hello(job.first_id) + HUGE_FRAME,
        "the secret for a proof": hello(job.first_id, 2 * job.secret),
        "another job": hello(other.first_id),
        "another version": hello(job.first_id, version=0x57465402),
        "the listener's own rank": hello(job.first_id + 1),
        "a rank beyond the job": hello(job.first_id + 2),
        "a negative rank": hello(job.first_id - 1),
    }
    assert [name for name, words in strangers.items() if job.answer_to(words)] == []
    job.finish()
    other.finish()


def has_been_read(caller):
    """Whether the other end has accepted this connection, and has taken all that was sent."""
    ports = [f"{end[1]:04X}" for end in (caller.getpeername(), caller.getsockname())]
    for line in Path("/proc/net/tcp").read_text().splitlines()[1:]:
        _, here, there, _, queues, *_, inode = line.split()[:10]
        if [here[-4:], there[-4:]] == ports:
            return inode != "0" and queues.endswith(":00000000")
    return False


def test_a_stranger_may_call_before_the_secret_is_known(sandbox, program):
    # Weft's own launcher hands out the secret at the start. Under Hydra, rank 0 draws it.
    settings = {"btl": "tcp,self", "btl_base_verbose": "3", "btl_tcp_if_include": "127.0.0.1"}
    job = sandbox.start(["mpiexec.hydra", "-localhost", "127.0.0.1", "-hosts", "127.0.0.1", "-n", 2,
                         program("late_start.c", "-rdynamic")],
                        env={f"WEFT_MCA_{name}": value for name, value in settings.items()})
    [address] = eventually(lambda: listeners(job.stderr))
    with socket.create_connection(address, DEFAULT_TIMEOUT_S) as caller:
        caller.sendall(hello(0))
        eventually(lambda: job.process.poll() is not None or has_been_read(caller))
        (sandbox.directory / "go").touch()
        assert "dropped a stranger" in job.wait(check=True).stderr


def test_a_silent_stranger_is_dropped_in_time(waiting_job):
    job = waiting_job(connect_timeout="1s")
    for caller in [job.call(), job.call(hello(job.first_id)[:-1])]:
        assert len(caller.recv(4096, socket.MSG_WAITALL)) == CHALLENGE_SIZE
    job.finish()


def test_many_idle_strangers_take_few_descriptors_and_stall_nothing(waiting_job):
    job = waiting_job(connect_timeout="3600s")
    for _ in range(500):
        job.call()
    assert job.answer_to(hello(0)) == b""  # So all before it were accepted.
    assert len(list(Path(f"/proc/{job.pid}/fd").iterdir())) < 100
    job.finish()


def test_every_rank_of_a_large_job_may_be_late_with_its_hello(waiting_job):
    job = waiting_job(ranks=80, connect_timeout="3600s")
    callers = [job.call() for _ in range(79)]
    assert job.answer_to(hello(0)) == b""  # So all before it were accepted.
    assert {len(caller.recv(4096)) for caller in callers} == {CHALLENGE_SIZE}
    assert select.select(callers, [], [], 0)[0] == []
    job.finish()


def test_the_secret_is_on_no_command_line_and_in_no_environment(cluster, sandbox, talk):
    job = await_ready(cluster.start(cluster.mpiexec_command("h1,h2", talk, "later")),
                      sandbox.directory)
    cluster.run(["sh", "-c", "cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ >visible"])
    visible = (sandbox.directory / "visible").read_bytes()
    assert b"hydra_pmi_proxy" in visible and b"PMI_RANK=1" in visible
    secret = (sandbox.directory / "secret").read_bytes()
    in_hex = secret.hex().encode()
    for form in secret, in_hex, in_hex.upper(), in_hex.hex().encode(), base64.b64encode(secret):
        assert form not in visible
    (sandbox.directory / "go").touch()
    job.wait(check=True)


# Writes the payload of each TCP segment that crosses eth0 to or from h1, as a line of hex.
LISTEN_IN = """
import socket
wire = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(3))
wire.bind(("eth0", 3))
print(flush=True)
while True:
    packet = wire.recv(1 << 17)
    if packet[9] == socket.IPPROTO_TCP and socket.inet_aton("10.77.0.1") in packet[12:20]:
        print(packet[20 + 4 * (packet[32] >> 4):][:1000].hex(), flush=True)
"""


def test_the_secret_never_crosses_and_a_recorded_hello_is_of_no_use(cluster, sandbox, talk):
    spy = cluster.start([sys.executable, "-c", LISTEN_IN], host="h2")
    eventually(lambda: spy.stdout)
    job = await_ready(cluster.start(cluster.mpiexec_command("h1,h2", *VERBOSE, talk, "later")),
                      sandbox.directory)
    start = hello(int((sandbox.directory / "id").read_text()))[:16].hex()
    pattern = f"{start[:8]}.{{8}}{start[16:]}.{{128}}"
    recorded = eventually(lambda: re.search(pattern, spy.stdout))[0]
    replay = ("import socket, sys; call = socket.create_connection((sys.argv[1], sys.argv[2])); "
              f"call.sendall(bytes.fromhex('{start}{recorded[32:]}')); "
              "print(len(call.recv(4096, socket.MSG_WAITALL)))")
    port = dict(listeners(job.stderr))["10.77.0.2"]
    answer = cluster.run([sys.executable, "-c", replay, "10.77.0.2", port], check=True)
    assert int(answer.stdout) == CHALLENGE_SIZE
    reset_connections(cluster)
    (sandbox.directory / "go").touch()
    assert "reconnected" in job.wait(check=True).stderr
    assert (sandbox.directory / "secret").read_bytes().hex() not in spy.stdout


# ---- Broken networks ----

def reset_connections(cluster):
    """h2 answers the next packet of each connection from h1 with a reset, and accepts new ones."""
    ports = re.findall(r"10\.77\.0\.2:(\d+) +10\.77\.0\.1:(\d+)",
                       cluster.run(["ss", "-Htn"], host="h2", check=True).stdout)
    for own, theirs in ports:
        cluster.filter_input("h2", f"tcp sport {theirs} tcp dport {own} reject with tcp reset")


def cut_link(cluster):
    """Hydra's own connections, which go to `head`, survive."""
    cluster.filter_input("h2", "ip saddr 10.77.0.1 drop")
    cluster.filter_input("h1", "ip saddr 10.77.0.2 drop")


def mend_link(cluster):
    for host in "h1", "h2":
        cluster.run(["nft", "flush", "ruleset"], host=host, check=True)


def await_more_rounds(job, folder):
    """For a job of mixed.c."""
    for _ in range(2):
        for ready in folder.glob("ready-*"):
            ready.unlink()
        await_ready(job, folder)


@without_sanitizers
@pytest.mark.parametrize("seed", range(1, 5))
def test_connections_that_are_cut_at_any_byte_lose_nothing(sandbox, program, seed):
    cutter = program("cutter.c", "-shared", "-fPIC")
    result = sandbox.mpiexec(
        2 + seed % 2, "env", f"LD_PRELOAD={cutter}", f"CUT_SEED={seed}", program("mixed.c"), 30,
        transport="tcp", params={"osc": "message", "btl_base_verbose": 2}, check=True)
    assert result.stderr.count("reconnected") > 100


def test_a_reset_between_hosts_heals(cluster, sandbox, program):
    job = cluster.start(cluster.mpiexec_command("h1,h2", *VERBOSE, program("mixed.c"), 0))
    for _ in range(3):
        await_more_rounds(job, sandbox.directory)
        reset_connections(cluster)
    await_more_rounds(job, sandbox.directory)
    (sandbox.directory / "go").touch()
    assert job.wait(check=True).stderr.count("reconnected") >= 2 * 3


def test_an_outage_of_ten_seconds_is_outlasted_and_is_no_deadlock(cluster, sandbox, program):
    """One job is in the middle of its transfers, and the other has yet to connect."""
    old = await_ready(cluster.start(cluster.mpiexec_command("h1,h2", program("mixed.c"), 0)),
                      sandbox.directory)
    cut_link(cluster)
    new = cluster.start(cluster.mpiexec_command("h1,h2", program("traffic.c")))
    time.sleep(10)
    assert new.process.poll() is None, new.stderr
    mend_link(cluster)
    (sandbox.directory / "go").touch()
    assert [job.wait(check=True).stderr for job in (old, new)] == ["", ""]


def test_a_link_fails_over_to_another_network(two_networks, sandbox, program):
    command = two_networks.mpiexec_command("h1,h2", *VERBOSE, *tcp(if_exclude="fd77::/64"),
                                           program("mixed.c"), 0)
    job = await_ready(two_networks.start(command), sandbox.directory)
    assert connected_addresses(job.stderr) == {"10.77.0.1", "10.77.0.2"}
    cut_link(two_networks)
    await_more_rounds(job, sandbox.directory)
    (sandbox.directory / "go").touch()
    assert {"10.88.0.1", "10.88.0.2"} < connected_addresses(job.wait(check=True).stderr)


def assert_names_both_ranks(result, *patterns):
    assert result.returncode != 0
    line = re.search(r"weft: rank (0 on h1 lost rank 1 on h2|1 on h2 lost rank 0 on h1).*",
                     result.stderr)
    assert line, result.stderr
    for pattern in patterns:
        assert re.search(pattern, line[0])


def test_a_connect_without_an_answer_fails_after_the_stated_time(cluster, program):
    cut_link(cluster)
    result = cluster.mpiexec("h1,h2", *tcp(connect_timeout="300ms"), program("traffic.c"))
    assert_names_both_ranks(result, r"within 0\.3 s \(btl_tcp_connect_timeout\)",
                            r"tried 10\.77\.0\.[12]:\d+ \(no answer\)")


def test_an_address_without_an_answer_gives_way_to_the_next(two_networks, program):
    cut_link(two_networks)
    result = two_networks.mpiexec("h1,h2", *VERBOSE, *tcp(if_include="eth0"), program("traffic.c"),
                                  check=True)
    assert connected_addresses(result.stderr) == {"fd77::1", "fd77::2"}


@pytest.mark.parametrize("scene", ["endless", "silent", "full-socket"])
def test_a_cut_link_fails_after_the_stated_time(cluster, sandbox, talk, scene):
    job = cluster.start(cluster.mpiexec_command("h1,h2", *tcp(link_timeout="2s"), talk, scene))
    await_ready(job, sandbox.directory)
    cut_link(cluster)
    assert_names_both_ranks(job.wait(20), r"10\.77\.0\.1:\d+", r"10\.77\.0\.2:\d+",
                            r"no answer for 2 s \(btl_tcp_link_timeout\)")


def test_a_peer_that_computes_with_a_full_socket_is_not_dead(cluster, sandbox, talk):
    command = cluster.mpiexec_command("h1,h2", *tcp(link_timeout="2s"), "--mca",
                                      "mpi_async_progress", "false", talk, "full-socket")
    job = await_ready(cluster.start(command), sandbox.directory)

    def has_been_full_for_long():
        assert job.process.poll() is None, job.stderr
        state = cluster.run(["ss", "-Htino", "dst", "10.77.0.2"], host="h1", check=True).stdout
        full = re.search(r"timer:\(persist.*lastsnd:(\d+)", state, re.DOTALL)
        return full and int(full[1]) > 3 * 2000
    eventually(has_been_full_for_long)
    (sandbox.directory / "go").touch()
    assert job.wait(check=True).stderr == ""
