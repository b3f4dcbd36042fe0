"""weft_info shows the machine's traits, and a parameter overrides each in a job."""

import json
import re

import pytest


@pytest.fixture
def detected(sandbox):
    return json.loads(sandbox.run(["weft_info", "--json"], check=True).stdout)["traits"]


def test_text_and_json_show_the_same_traits(sandbox, detected):
    text = sandbox.run(["weft_info"], check=True).stdout.split("Machine traits")[1].split("\n\n")[0]
    shown = {name: json.loads(value) for name, value in re.findall(r"(?m)^  (\w+) +(\w+)$", text)}
    assert shown == detected and len(shown) == 7


@pytest.mark.parametrize(
    "trait", ["shared_cache_size", "clustered_cache", "line_demotion", "slow_distances"])
def test_a_parameter_changes_its_own_trait_on_every_rank(sandbox, program, detected, trait):
    value = 12345 if trait == "shared_cache_size" else not detected[trait]
    (sandbox.directory / "run.yaml").write_text(f"mpi_trait_{trait}: {json.dumps(value)}\n")
    result = sandbox.mpiexec(2, "--params", "run.yaml", program("traits.c", "-lweft"), check=True)
    assert list(map(json.loads, result.stdout.splitlines())) == [detected | {trait: value}] * 2


@pytest.mark.parametrize("trait", ["vector_copy", "string_copy", "wide_copy"])
def test_special_copies_can_be_turned_off(sandbox, detected, trait):
    command = ["weft_info", "--json", "--mca", f"mpi_trait_{trait}", "false"]
    shown = json.loads(sandbox.run(command, check=True).stdout)["traits"]
    assert shown == detected | {trait: False}


def test_a_bad_value_is_refused_with_the_choices(sandbox):
    result = sandbox.run(["weft_info", "--mca", "mpi_trait_clustered_cache", "perhaps"])
    assert result.returncode != 0 and "auto" in result.stderr
