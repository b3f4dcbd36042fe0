"""weft_status, --timeout, --summary and deadlock reports."""

import json
import os
import signal
import socket

import pytest

from runner.cluster import lacks_privilege
from runner.waiting import eventually

# A flooding rank then stays throttled for as long as the test takes to look.
NO_TRICKLE = {"pml_weft_flow_trickle": 0}
LOOK_INTERVAL_S = 2  # As in tools/status_client/job_watch.hpp.


@pytest.fixture
def start(sandbox, program):
    def start_scene(ranks, scene, *flags, **options):
        for earlier in sandbox.directory.glob("ready-*"):
            earlier.unlink()
        job = sandbox.start(
            sandbox.mpiexec_command(ranks, *flags, program("waits.c"), scene, **options))
        eventually(lambda: len(list(sandbox.directory.glob("ready-*"))) == ranks)
        return job
    return start_scene


def status_of(sandbox, job):
    """The job in weft_status --json, among whatever else the user is running."""
    listed = json.loads(sandbox.run(["weft_status", "--json"], check=True).stdout)["jobs"]

    def is_ours(entry):
        try:
            return os.getsid(entry["ranks"][0]["pid"]) == job.process.pid
        except ProcessLookupError:
            return False
    return next(filter(is_ours, listed), None)


def when(sandbox, job, condition):
    return eventually(lambda: condition((seen := status_of(sandbox, job))["ranks"]) and seen)


def text_when(sandbox, job, *phrases):
    """What weft_status prints, once that has all of these."""
    job_id = eventually(lambda: status_of(sandbox, job))["id"]

    def text_if_complete():
        text = sandbox.run(["weft_status", job_id], check=True).stdout
        return all(phrase in text for phrase in phrases) and text
    return eventually(text_if_complete)


def test_json_keeps_its_order_and_stays_valid_for_a_name_that_is_not_utf8(sandbox, program):
    link = sandbox.directory / os.fsdecode(b"caf\xe9")
    link.symlink_to(program("waits.c"))
    job = sandbox.start(sandbox.mpiexec_command(3, link, "flood", params=NO_TRICKLE))
    eventually(lambda: len(list(sandbox.directory.glob("ready-*"))) == 3)
    seen = when(sandbox, job, lambda ranks: ranks[0]["waits"] and ranks[0]["waits"][0]["for"])
    assert seen["program"] == "caf\ufffd"
    rank = seen["ranks"][0]
    wait = rank["waits"][0]
    assert [" ".join(each) for each in (seen, rank, wait, wait["for"][0])] == [
        "id program size ranks",
        "rank pid state waits posted unexpected unexpected_bytes collective_bytes queued_sends "
        "throttled_by host",
        "call where seconds for",
        "kind rank tag communicator count"]


def test_status_shows_who_waits_who_computes_and_who_throttles(sandbox, start, transport):
    job = start(3, "flood", transport=transport, params=NO_TRICKLE)
    seen = when(sandbox, job, lambda ranks: ranks[0]["waits"] and ranks[0]["unexpected"]
                and ranks[2]["waits"] and ranks[2]["throttled_by"])
    waiting, computing, flooding = seen["ranks"]
    assert waiting["waits"][0]["call"] == "MPI_Recv"
    assert waiting["waits"][0]["for"] == [
        {"kind": "receive", "rank": 1, "tag": 7, "communicator": 'my "work"', "count": 1}]
    assert computing["state"] == "computing"
    assert flooding["waits"][0]["call"] == "MPI_Send"
    assert flooding["throttled_by"] == [0]

    text = sandbox.run(["weft_status", seen["id"]], check=True).stdout
    assert 'rank 0 waits in MPI_Recv for rank 1, tag 7, on my "work"' in text
    assert "rank 1 is computing" in text
    assert 'from rank 2 on my "work", the first with tag 3' in text
    assert 'throttled by rank 0 on my "work"' in text
    assert seen["id"] in sandbox.run(["weft_status"], check=True).stdout

    (sandbox.directory / "go").touch()
    assert job.wait(check=True).stderr == ""


def test_status_names_a_rank_that_is_stopped(sandbox, start):
    job = start(2, "slow")
    seen = status_of(sandbox, job)
    os.kill(seen["ranks"][1]["pid"], signal.SIGSTOP)
    assert "does not answer" in sandbox.run(["weft_status", seen["id"]], check=True).stdout


def test_status_says_what_a_loop_of_tests_lacks(sandbox, start):
    job = start(2, "probing")
    text_when(sandbox, job,
              "rank 0 keeps calling MPI_Iprobe in vain for rank 1, tag 7, on MPI_COMM_WORLD, ",
              "with tag 8 on MPI_COMM_WORLD: only the tag differs")


def test_status_names_the_rank_that_skips_a_collective_and_hides_its_messages(sandbox, start):
    text = text_when(sandbox, start(4, "skipping"),
                     "rank 0 waits in MPI_Allreduce for rank 2 in a collective on MPI_COMM_WORLD",
                     "rank 1 waits in MPI_Allreduce", "rank 3 waits in MPI_Allreduce",
                     "rank 2 is not in the collective", "MPI_Allreduce: it is in MPI_Recv",
                     "for collectives in which other ranks are ahead")
    assert text.count("tag") == text.count("queues") == text.count("is not in") == 1
    assert "near miss" not in text and "0x" not in text


def test_status_names_the_communicators_on_which_groups_meet(sandbox, start):
    job = start(4, "leaders")
    when(sandbox, job, lambda ranks: all(
        rank["waits"] and rank["waits"][0]["seconds"] > 0.5 for rank in ranks))
    text = text_when(sandbox, job, "for rank 2, tag 8, between leaders on MPI_COMM_WORLD",
                     "for rank 0 in a collective on half", "only the tag differs")
    assert "is not in" not in text


def test_status_counts_like_requests_and_names_the_world_after_its_end(sandbox, start):
    job = start(2, "unreceived")
    text_when(sandbox, job, "rank 1 waits in MPI_Finalize")
    (sandbox.directory / "go").touch()
    text_when(sandbox, job,
              "in MPI_Waitall for rank 1 to receive, tag 4, on MPI_COMM_WORLD (20 requests), ",
              "from rank 0 on MPI_COMM_WORLD, the first with tag 4")


def test_status_shows_a_rank_that_waits_in_start_up(sandbox, program):
    job = sandbox.start(["mpiexec", "-n", 1, program("waits.c"), "slow", ":", "-n", 1,
                         "sleep", 600])
    text_when(sandbox, job, "rank 0 waits in MPI_Init for the other ranks")


def test_a_bad_send_buffer_is_not_blamed_on_the_peer(sandbox, program):
    result = sandbox.mpiexec(2, program("waits.c"), "bad-buffer", transport="tcp")
    assert result.returncode == 1
    assert "rank 1 cannot read its own send buffer" in result.stderr
    assert "lost" not in result.stderr


def test_status_of_an_unknown_job_is_an_error(sandbox):
    result = sandbox.run(["weft_status", "nonesuch"])
    assert result.returncode == 1
    assert "nonesuch" in result.stderr


def test_a_rank_tells_another_user_nothing(sandbox, start):
    if os.geteuid() != 0:
        lacks_privilege("to act as another user")
    seen = status_of(sandbox, start(2, "slow"))
    address = f"\0weft/0/{seen['id']}/0/{seen['ranks'][0]['pid']}"

    def reply_to(user):
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as caller:
            os.seteuid(user)
            try:
                caller.connect(address)
            finally:
                os.seteuid(0)
            return caller.recv(65536)
    assert b"waits" in reply_to(0)
    assert reply_to(65534) == b""


def test_a_deadlock_is_explained_once_and_a_slow_job_never(sandbox, start, pytestconfig):
    """The jobs run side by side, since each must outlast several of mpiexec's looks."""
    slow = start(2, "slow")
    deadlocked = [start(3, "wrong-tag", transport=transport)
                  for transport in pytestconfig.option.transports.split(",")]
    eventually(lambda: all("The job goes on waiting" in job.stderr for job in deadlocked))

    def seconds_waited(ranks):
        return ranks[0]["waits"][0]["seconds"]
    another_look = seconds_waited(status_of(sandbox, slow)["ranks"]) + LOOK_INTERVAL_S + 0.25
    seen = when(sandbox, slow, lambda ranks: seconds_waited(ranks) > another_look)
    with open(f"/proc/{seen['ranks'][0]['pid']}/status") as status:
        eventually(lambda: status.seek(0) == 0 and "(sleeping)" in status.read())
    (sandbox.directory / "go").touch()
    assert slow.wait(check=True).stderr == ""

    for job in deadlocked:
        job.process.terminate()
        result = job.wait()
        assert result.returncode == 128 + signal.SIGTERM
        assert result.stderr.count("deadlock") == 1
        assert "rank 0 waits in MPI_Recv for rank 1, tag 7, on MPI_COMM_WORLD" in result.stderr
        assert "rank 1 waits in MPI_Recv for rank 0, tag 9" in result.stderr
        assert "near miss: rank 0 holds a message from rank 1 with tag 8" in result.stderr


def test_the_timeout_prints_every_rank_and_ends_the_job(start):
    result = start(3, "wrong-tag", "--timeout", 2).wait()
    assert "rank 0 waits in MPI_Recv for rank 1, tag 7, on MPI_COMM_WORLD" in result.stderr
    assert "only the tag differs" in result.stderr
    assert "rank 2 waits in MPI_Finalize" in result.stderr
    assert result.returncode == 124


def test_the_timeout_also_names_ranks_that_are_outside_mpi(sandbox):
    result = sandbox.mpiexec(2, "--timeout", 1, "sleep", 600)
    assert result.returncode == 124
    *ranks, verdict = result.stderr.splitlines()
    assert [line.endswith("has not called MPI_Init") for line in ranks] == [True, True]
    assert verdict == "weft: the job has run out of time, after 1 s (--timeout)"


def test_the_timeout_parameter_reports_under_any_launcher(sandbox, program):
    result = sandbox.mpiexec(2, program("waits.c"), "slow", params={"mpi_timeout": "1s"})
    assert "rank 0 waits in MPI_Recv for rank 1, tag 7" in result.stderr
    assert "rank 1 is computing" in result.stderr
    assert result.returncode == 124


def test_the_summary_names_flooder_straggler_and_remedy(sandbox, start, transport):
    job = start(3, "flood", "--summary", transport=transport)
    when(sandbox, job, lambda ranks: any(wait["seconds"] > 1 for wait in ranks[0]["waits"]))
    (sandbox.directory / "go").touch()
    summary = job.wait(check=True).stderr
    assert f"{transport} 20000 (4.9 MiB)" in summary
    assert "Rank 2 flooded rank 0" in summary
    assert "The likely straggler is rank 1" in summary
    assert summary.index("balancing the load") < summary.index("flow_window")


def test_the_summary_counts_a_loop_of_tests_as_waiting(sandbox, start):
    job = start(2, "testing", "--summary")
    when(sandbox, job, lambda ranks: ranks[0]["state"] == "testing"
         and ranks[0]["waits"][0]["seconds"] > 0.5)
    (sandbox.directory / "go").touch()
    assert "The likely straggler is rank 1" in job.wait(check=True).stderr


def test_status_names_the_call_that_an_epoch_lacks(sandbox, start):
    text_when(sandbox, start(3, "unposted"),
              "rank 0 waits in MPI_Win_complete for rank 1 to call MPI_Win_post",
              "rank 1 waits in MPI_Win_wait for rank 2 to call MPI_Win_complete")


def test_a_deadlock_of_partitioned_transfers_is_told_in_the_programs_terms(start):
    job = start(2, "partitions")
    eventually(lambda: "near miss" in job.stderr)
    assert "deadlock" in job.stderr and "for rank 0 to call MPI_Pready" in job.stderr
    assert "from rank 0 with tag 3 in a partitioned transfer" in job.stderr
