"""weft_tune, as a user runs it. What it finds depends on the machine, so no test asks that."""

import pytest

from runner.jobs import DEFAULT_TIMEOUT_S


def tune(sandbox, ranks, parameter, *words, flags=(), **options):
    """Gives it as much time as this machine needs, just now, to get to that parameter."""
    for seconds in 1, 4, 16, 64:
        result = sandbox.mpiexec(ranks, *flags, "weft_tune", *words, "-f", f"--time={seconds}s",
                                 check=True, timeout_s=DEFAULT_TIMEOUT_S + seconds, **options)
        if parameter in result.stdout:
            return result
    pytest.fail(f"it never tries {parameter}")


def test_the_file_holds_what_was_reported_and_runs_a_job(sandbox, transport):
    name = f"btl_{transport}_eager_limit"
    result = tune(sandbox, 3, name, "-o", "my site.yaml", transport=transport, params={name: "5k"})
    reports = [line.split() for line in result.stdout.splitlines() if line.startswith("[")]
    change = next(words[-1] for words in reports if name in words)
    expected = "5KiB" if change == "none" else change
    assert f"\n{name}: {expected}\n" in (sandbox.directory / "my site.yaml").read_text()
    sandbox.run(["weft_info", "--check", "my site.yaml"], check=True)
    sandbox.mpiexec(2, "--params", "my site.yaml", "weft_tune", "--version", check=True)


def test_each_rule_that_is_tried_takes_effect(sandbox):
    params = {"coll": "basic,tuned", "coll_base_verbose": "2", "btl_sm_eager_limit": "16k"}
    log = tune(sandbox, 2, "coll_tuned_allreduce", "-o", "site.yaml", params=params)
    assert "allreduce by ring" in log.stderr


def test_a_file_that_exists_is_replaced_only_by_force(sandbox):
    site = sandbox.directory / "site.yaml"
    site.write_text("mine")
    result = sandbox.mpiexec(2, "weft_tune", "-o", site, "-t", "100ms")
    assert result.returncode == 1 and "--force" in result.stderr and site.read_text() == "mine"
    sandbox.mpiexec(2, "weft_tune", "-o", site, "-t", "100ms", "--force", check=True)
    assert site.read_text().startswith("# Measured")
    assert list(sandbox.directory.glob("site.yaml?*")) == []


def test_tuning_a_file_again_keeps_its_other_settings_its_link_and_its_mode(sandbox):
    real, link = sandbox.directory / "real.yaml", sandbox.directory / "link.yaml"
    real.write_text("btl: {tcp: {if_include: [lo, eth7]}, vader: {eager_limit: 5k}}\n")
    real.chmod(0o600)
    link.symlink_to(real)
    tune(sandbox, 2, "btl_sm_eager_limit", "-o", link, flags=["--params", link.name])
    text = real.read_text()
    assert 'btl_tcp_if_include: "lo,eth7"' in text and "\nbtl_sm_eager_limit: " in text
    assert "vader" not in text and link.is_symlink() and real.stat().st_mode & 0o777 == 0o600
    sandbox.run(["weft_info", "--check", real], check=True)


def test_no_rule_is_tried_for_calls_that_shared_memory_takes(sandbox):
    output = tune(sandbox, 2, "coll_tuned_bcast", "-o", "site.yaml").stdout
    assert "coll_tuned_allreduce" not in output


@pytest.mark.parametrize("ranks, words, cause", [
    (2, [], "-o FILE"),
    (2, ["-o"], "-o needs a value"),
    (2, ["-o", "nowhere/site.yaml"], "cannot write nowhere/site.yaml: No such file"),
    (2, ["-o", "."], "not a regular file"),
    (2, ["-o", "a", "-t", "soon"], '--time cannot be "soon"'),
    (2, ["-o", "a", "--fast"], "unexpected argument --fast"),
    (1, ["-o", "a"], "at least two ranks"),
])
def test_a_mistake_is_named_once_before_any_measuring(sandbox, ranks, words, cause):
    result = sandbox.mpiexec(ranks, "weft_tune", *words)
    assert result.returncode == 1 and result.stderr.count(cause) == 1 and result.stdout == ""
