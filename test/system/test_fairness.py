import pytest


@pytest.mark.parametrize("case", ["waiting_small_messages_are_taken_in_turn",
                                  "waiting_large_messages_are_taken_in_turn",
                                  "receives_posted_ahead_take_small_messages_in_turn",
                                  "receives_posted_ahead_take_large_messages_in_turn"])
def test_senders_on_shared_memory_and_on_tcp_take_turns(cluster, program, source, case):
    fairness = program(source / "test/mpi/fairness.c")
    # The service thread would match each message as it comes, so that none had to wait.
    result = cluster.mpiexec("h1:2,h2,h3", "--mca", "mpi_async_progress", "false", fairness, case,
                             check=True)
    assert result.stdout.count("finished") == 4
