"""Every transport keeps the contract of <weft/btl.h>. test_sdk.py shows that broken ones fail."""

import re

import pytest

# An emulated machine is slow, and messages there take long to arrive.
CHECK = ("weft_btl_check", "--scratch", ".", "--timeout", "30")


def verdicts(result):
    return {name: verdict for verdict, name in re.findall(r"(?m)^(ok|skip) +(\S+)", result.stdout)}


def skipped(result):
    return {name for name, verdict in verdicts(result).items() if verdict == "skip"}


@pytest.mark.parametrize("ranks", [2, 3])
def test_transport_keeps_the_contract(sandbox, transport, ranks):
    result = sandbox.mpiexec(ranks, *CHECK, transport=transport, check=True, timeout_s=300,
                             memory_mib=1024)
    assert f"checking btl {transport}," in result.stdout
    assert len(verdicts(result)) == 14
    optional = {"read", "write"} | (set() if transport == "sm" else {"pipelines"})
    assert skipped(result) - optional == ({"first-send"} if ranks == 2 else set())
    assert result.stderr == ""
    assert not list(sandbox.directory.glob("weft_btl_check.*"))


def test_self_keeps_the_contract(sandbox):
    result = sandbox.run(CHECK, check=True)
    assert "checking btl self," in result.stdout
    assert {"sizes", "full", "turns", "read", "write"} <= verdicts(result).keys() - skipped(result)


def test_shared_memory_and_tcp_keep_the_contract_side_by_side(cluster):
    result = cluster.mpiexec("h1:2,h2", *CHECK, check=True)
    assert "checking btl sm," in result.stdout and "checking btl tcp," in result.stdout
    assert len(verdicts(result)) == 14


@pytest.mark.parametrize("params, declared", [
    ({"btl": "tcp,self"}, "reads: two-sided; writes: none"),
    ({"btl_sm_single_copy": "false"}, "reads: two-sided; writes: none"),
    ({}, "reads: one-sided or two-sided; writes: one-sided"),
], ids=["tcp", "sm-without-single-copy", "sm"])
def test_the_declared_copies_are_printed_and_hold(sandbox, params, declared):
    if not params and "no single copy" in sandbox.run(["weft_info"], check=True).stdout:
        pytest.skip("this host denies process_vm_readv")
    result = sandbox.mpiexec(2, *CHECK, "read", params=params, check=True)
    assert result.stdout.splitlines()[0].endswith(declared) and verdicts(result) == {"read": "ok"}


@pytest.mark.parametrize("check, declared, complaint", [
    ("read", "WEFT_COPY_ONE_SIDED_READ", "declares one-sided to end while"),
    ("write", "WEFT_COPY_TWO_SIDED_WRITE", "declares a write, but"),
])
def test_a_false_declaration_of_copies_fails(sandbox, source, prefix, check, declared, complaint):
    sandbox.run(["cc", "-shared", "-fPIC", f"-I{prefix}/include", f"-DDECLARED={declared}",
                 f'-DREAL="{prefix}/lib/weft/weft_btl_tcp.so"', "-o", "weft_btl_tcp.so",
                 source / "test/system/programs/false_copies.c"], check=True)
    result = sandbox.mpiexec(2, *CHECK, "--timeout", 2, check,
                             params={"btl": "tcp,self", "component_path": sandbox.directory})
    assert result.returncode != 0 and re.search(f"FAILED {check}: .*{complaint}", result.stderr)


def test_a_named_check_runs_alone(sandbox):
    result = sandbox.mpiexec(2, *CHECK, "first-send", check=True)
    assert verdicts(result) == {"first-send": "ok"}
    assert result.stdout.endswith("no check failed: 1 passed, 0 skipped\n")


def test_help_and_manual_list_every_check(sandbox, prefix):
    usage = sandbox.run(["weft_btl_check", "--help"], check=True).stdout
    names = re.findall(r"(?m)^  ([a-z-]+) ", usage.split("are named:")[1])
    manual = (prefix / "share/man/man1/weft_btl_check.1").read_text().replace("\\-", "-")
    assert len(names) == 14
    assert [name for name in names if not re.search(rf"(?m)^\.BR? .*\b{name}\b", manual)] == []


@pytest.mark.parametrize("words, complaint", [
    (["ordr"], "ordr is no option or check"),
    (["--timeout"], "--timeout needs a value"),
    (["--timeout", "soon"], "whole number of seconds"),
    (["--scratch", "missing"], "cannot make a folder in missing"),
])
def test_bad_arguments_are_named_once(sandbox, words, complaint):
    result = sandbox.mpiexec(3, "weft_btl_check", *words)
    assert result.returncode != 0 and result.stderr.count(complaint) == 1
