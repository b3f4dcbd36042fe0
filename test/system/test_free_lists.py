"""Weft's free lists hide no use after free from AddressSanitizer."""

import subprocess

import pytest

from runner.jobs import without_sanitizers

pytestmark = without_sanitizers


@pytest.fixture(scope="module")
def reader(source, tmp_path_factory):
    """The lists are in headers, so the sanitizer sees them although the library is built plain."""
    program = tmp_path_factory.mktemp("free-lists") / "use_after_free"
    subprocess.run(["g++", "-std=c++20", "-fsanitize=address", f"-I{source}",
                    f"-I{source}/framework/include", "-o", program,
                    source / "test/system/programs/use_after_free.cpp"], check=True)
    # The sanitizer needs addresses that newer kernels randomise away.
    return ["setarch", "--addr-no-randomize", program]


@pytest.mark.parametrize("user", ["pool", "file"])
def test_a_use_after_free_is_reported(sandbox, reader, user):
    result = sandbox.run([*reader, user])
    assert result.returncode != 0 and "heap-use-after-free" in result.stderr


def test_a_use_before_free_is_clean(sandbox, reader):
    result = sandbox.run([*reader, "nobody"], check=True)
    assert (result.stdout, result.stderr) == ("1\n", "")
