import re

import pytest


@pytest.fixture
def example(program, source):
    return lambda name: program(source / "examples" / name)


def test_heat_gives_one_right_answer_on_any_number_of_ranks(sandbox, example, transport):
    answers = set()
    for ranks in (1, 2, 5):
        output = sandbox.mpiexec(ranks, example("heat.c"), 31, transport=transport, check=True)
        answers.add(re.search(r"(\d+) sweeps.*\n.*error (\S+),.*: correct", output.stdout).groups())
    assert len(answers) == 1


def test_heat_runs_on_more_ranks_than_rows(sandbox, example):
    assert ": correct" in sandbox.mpiexec(6, example("heat.c"), 4, check=True).stdout


def test_ping_pong_prints_latency_and_bandwidth(sandbox, example):
    output = sandbox.mpiexec(2, example("ping_pong.c"), check=True).stdout
    assert re.search(r"^ +2097152 +[\d.]+ +\d+$", output, re.MULTILINE)


def test_compositor_serves_its_servers_in_turn(sandbox, example, transport):
    output = sandbox.mpiexec(8, example("compositor.c"), transport=transport, check=True).stdout
    orders = re.findall(r"served (\d+)", output)
    assert len(orders) == 2
    for order in orders:
        assert sorted(order[:3]) == ["1", "2", "3"] and order == order[:3] * 16
