"""Components that were written for the last release work as source, and as binaries of its time."""

import subprocess
from pathlib import Path

import pytest

from runner.inspection import PROGRAMS

LAST_RELEASE = "e84f5e7"


@pytest.fixture(scope="module")
def last_release(source, tmp_path_factory):
    """Its headers and examples, from the history."""
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "-C", source, "archive", LAST_RELEASE, "framework/include",
                              "examples/components"], capture_output=True)
    if archive.returncode != 0:
        pytest.skip("the source tree has no history")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


@pytest.fixture(params=["as_source", "as_binary"])
def install(request, sandbox, prefix):
    """Builds a component against today's headers or the release's, and returns its folder."""
    headers = (prefix / "include" if request.param == "as_source"
               else request.getfixturevalue("last_release") / "framework/include")

    def build(file: Path, name: str) -> Path:
        compiler = ["cc"] if file.suffix == ".c" else ["c++", "-std=c++20"]
        sandbox.run([*compiler, "-Wall", "-Werror", "-shared", "-fPIC", f"-I{headers}", file,
                     "-o", f"weft_{name}.so", f"-L{prefix}/lib", "-lweft"], check=True)
        return sandbox.directory
    return build


def test_a_collective_component_keeps_working(sandbox, program, install):
    folder = install(PROGRAMS / "sdk_v1/coll.cpp", "coll_frozen")
    result = sandbox.mpiexec(3, program("traffic.c"), params={"component_path": folder}, check=True)
    assert result.stdout.count("coll frozen: 3 calls") == 3


def test_a_one_sided_component_keeps_working(sandbox, program, install):
    params = {"component_path": install(PROGRAMS / "sdk_v1/osc.cpp", "osc_frozen"),
              "osc_base_verbose": 1}
    result = sandbox.mpiexec(1, program("own_window.c"), params=params, check=True)
    assert "frozen serves a window of 1" in result.stderr


def test_the_examples_of_the_release_keep_working(sandbox, program, install, last_release):
    install(last_release / "examples/components/mailbox.c", "btl_mailbox")
    folder = install(last_release / "examples/components/stopwatch.cpp", "coll_stopwatch")
    params = {"component_path": folder, "btl": "mailbox,self"}
    result = sandbox.mpiexec(3, program("traffic.c"), params=params, check=True)
    assert result.stdout.count("made 4 collectives") == 3
