import os
import sys
from xml.etree import ElementTree

import pytest

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")


@pytest.fixture
def bench(sandbox, source, prefix):
    command = [sys.executable, "-B", "-m", "driver", "--weft", prefix, "-l", "weft", "-t", 0.01,
               "--output", sandbox.directory]
    return lambda *words: sandbox.run([*command, *words], env={"PYTHONPATH": source / "bench"})


def test_every_pattern_moves_the_right_data(bench):
    result = bench("sm", "crowded/alltoall", "job/memory", "--far-ns", "1e12")
    assert result.returncode == 0, result.stderr
    measured = [line.split()[0] for line in result.stdout.splitlines()[1:]]
    assert measured == [*bench("--list", "sm").stdout.split(), "crowded/alltoall/1K", "job/memory"]


def test_so_do_the_patterns_that_have_no_row_of_their_own(bench):
    rows = [f"{setting}/{pattern}/3000" for setting in ("sm", "crowded") for pattern in
            ("reduce", "scan", "reduce_scatter", "gather", "scatter", "allgather", "gatherv")]
    result = bench("sm/posted/3000", *rows, "--far-ns", "1e12")
    assert result.returncode == 0, result.stderr
    assert [line.split()[0] for line in result.stdout.splitlines()[1:]] == ["sm/posted/3000", *rows]


def test_the_bare_program_moves_the_right_data(bench):
    rows = ["sm/latency", "sm/touched*", "sm/exchange", "sm/exchange_alloc", "sm/stream"]
    result = bench(*rows, "-l", "bare", "--far-ns", "1e12")
    assert result.returncode == 0, result.stderr
    figures = [float(line.split()[-1]) for line in result.stdout.splitlines()[1:]]
    assert len(figures) == len(bench("--list", *rows).stdout.split())


def test_a_sweep_draws_every_size(bench, sandbox):
    result = bench("--sweep", "--far-ns", "1e12")
    assert result.returncode == 0, result.stderr
    curve = ElementTree.parse(sandbox.directory / "sm-latency-near.svg").find("{*}polyline")
    assert len(curve.get("points").split()) == len(bench("--sweep", "--list").stdout.split())


def test_a_failed_job_is_named_and_fails_the_run(bench):
    result = bench("sm/nonsense/8")
    assert result.returncode == 1
    assert "weft failed in sm/nonsense/8" in result.stderr and "no such pattern" in result.stderr


def test_the_growth_benchmark_prints_two_costs_and_their_ratio(sandbox, source, prefix):
    result = sandbox.run([sys.executable, "-B", source / "bench/growth.py", "--weft", prefix,
                          "--rounds", 1, "error_classes"], check=True)
    name, _, small, _, large, _, ratio = result.stdout.splitlines()[1].split()
    assert name == "error_classes"
    assert float(ratio) == pytest.approx(float(large) / float(small), rel=0.1)
