"""A stranger builds the example components against a moved installation, and puts them to work."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest


@pytest.fixture(scope="module")
def moved(prefix, tmp_path_factory):
    return shutil.copytree(prefix, tmp_path_factory.mktemp("moved") / "weft", symlinks=True)


@pytest.fixture(scope="module")
def sdk_flags(moved):
    # PKG_CONFIG_LIBDIR hides every other package.
    return shlex.split(subprocess.check_output(
        ["pkg-config", "--cflags", "--libs", "weft-sdk"], text=True,
        env={"PATH": os.environ["PATH"], "PKG_CONFIG_LIBDIR": moved / "lib/pkgconfig"}))


def compile_component(compiler, text, library, sdk_flags):
    subprocess.run([*compiler.split(), "-shared", "-fPIC", "-", "-o", library.name, *sdk_flags],
                   input=text, text=True, cwd=library.parent, check=True)


@pytest.fixture(scope="module")
def examples(source, sdk_flags, tmp_path_factory):
    folder = tmp_path_factory.mktemp("components")
    for compiler, name, library in [
            ("cc -xc -std=c11 -O2 -pedantic -Wall -Wextra -Werror", "mailbox.c", "btl_mailbox"),
            ("cc -xc -std=c11 -O2 -pedantic -Wall -Wextra -Werror", "tally.c", "tool_tally"),
            ("c++ -xc++ -std=c++20 -Wall -Werror", "stopwatch.cpp", "coll_stopwatch")]:
        text = (source / "examples/components" / name).read_text()
        compile_component(compiler, text, folder / f"weft_{library}.so", sdk_flags)
    return folder


@pytest.fixture
def run_traffic(sandbox, program, examples):
    def run(**params):
        params |= {"component_path": examples, "btl_base_verbose": 2}
        return sandbox.mpiexec(3, program("traffic.c"), params=params, check=True)
    return run


def mailbox_deliveries(result):
    return [int(count) for count in re.findall(r"mailbox: delivered (\d+)", result.stderr)]


def test_flags_follow_the_installation(moved, sdk_flags):
    folders = {flag[:2]: os.path.realpath(flag[2:]) for flag in sdk_flags if flag[1] in "IL"}
    assert folders == {"-I": str(moved / "include"), "-L": str(moved / "lib")}


def test_every_c_header_compiles_alone_as_c(moved, sdk_flags):
    headers = sorted((moved / "include/weft").glob("*.h"))
    assert "btl.h" in [header.name for header in headers]
    subprocess.run(["cc", "-xc", "-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror",
                    "-fsyntax-only", *headers, *sdk_flags], check=True)


def test_the_cpp_helpers_stay_small(source):
    """Read from the source tree, since an installation keeps headers that have been removed."""
    lines = {header.name: header.read_text().count("\n")
             for header in (source / "framework/include/weft").glob("*.hpp")}
    assert "coll.hpp" in lines
    assert sum(lines.values()) <= 850, f"move what not all authors need out of the SDK: {lines}"


@pytest.fixture
def frozen(source):
    return source / "test/system/programs/sdk_v1.c"


def test_the_sdk_keeps_its_layout(frozen, sdk_flags, sandbox):
    sandbox.run(["mpicc", "-std=gnu11", "-Werror", frozen, "-o", "linked", *sdk_flags], check=True)


def test_every_function_struct_and_constant_of_the_sdk_is_frozen(frozen, moved):
    headers = "".join(header.read_text() for header in moved.glob("include/weft/*.h"))
    declared = re.findall(r"WEFT_API[^;(]*\b(weft_\w+)\(|struct (weft_\w+) \{|"
                          r"#define (WEFT_\w+) \(?-?\d|^  (WEFT_[A-Z_]+)\b", headers, re.M)
    names = set(map("".join, declared)) - set(re.findall(r"\w+", frozen.read_text()))
    assert names == {"weft_component_v1"}  # The component defines it.


def test_a_moved_member_breaks_the_frozen_layout(frozen, moved, sandbox):
    header = shutil.copytree(moved / "include", sandbox.directory / "include") / "weft/btl.h"
    header.write_text(header.read_text().replace("void (*arm)", "int more; void (*arm)"))
    result = sandbox.run(["cc", "-fsyntax-only", "-Iinclude", frozen])
    assert "offsetof(weft_btl, arm) has changed" in result.stderr


def test_a_dropped_in_transport_carries_the_messages(run_traffic):
    result = run_traffic()
    # A megabyte reaches each rank, and a slot holds 4096 bytes.
    assert [count > 256 for count in mailbox_deliveries(result)] == [True] * 3
    assert "sm: dialling" not in result.stderr


def test_its_priority_is_a_parameter(run_traffic):
    result = run_traffic(btl_mailbox_priority=1)
    assert mailbox_deliveries(result) == [0] * 3
    assert "sm: dialling" in result.stderr


@pytest.mark.parametrize("barriers, calls", [("true", 4), ("false", 3)])
def test_a_dropped_in_wrapper_sees_the_collectives(run_traffic, barriers, calls):
    output = run_traffic(coll_stopwatch_barriers=barriers).stdout
    assert sorted(re.findall(r"stopwatch: rank (\d) made (\d+) collectives", output)) == [
        (str(rank), str(calls)) for rank in range(3)]


def test_weft_info_shows_them_and_their_parameters(sandbox, moved, examples):
    command = [moved / "bin/weft_info", "--json", "--mca", "component_path", examples,
               "--mca", "btl_mailbox_eager_limit", "1k"]
    shown = json.loads(sandbox.run(command, check=True).stdout)
    usable = {each["name"]: each["path"] for each in shown["components"] if each["usable"]}
    assert usable["mailbox"] == str(examples / "weft_btl_mailbox.so")
    assert usable["stopwatch"] == str(examples / "weft_coll_stopwatch.so")
    values = {each["name"]: (each["value"], each["default"]) for each in shown["parameters"]}
    assert values["btl_mailbox_eager_limit"] == (1024, 2048)
    assert values["coll_stopwatch_barriers"] == (True, True)


def test_the_example_tool_sees_each_send_and_its_line(sandbox, program, examples):
    output = sandbox.mpiexec(2, program("mistakes.c", "-g", "-O0"), "wrong_type", check=True,
                             params={"component_path": examples, "tool": "tally",
                                     "coll": "^stopwatch"}).stdout
    assert re.fullmatch(r"rank 0: 1600 bytes by MPI_Send at mistakes\.c:\d+\n", output)


def check_mailbox(sandbox, folder, *words, **options):
    return sandbox.mpiexec(3, "weft_btl_check", "--scratch", ".", *words, memory_mib=1024,
                           params={"component_path": folder, "btl": "mailbox,self"}, **options)


def test_the_example_transport_keeps_the_contract(sandbox, examples):
    output = check_mailbox(sandbox, examples, check=True).stdout
    assert "checking btl mailbox," in output
    assert re.findall(r"(?m)^skip (\S+)", output) == ["pipelines", "read", "write"]


COPY_NOTHING = """
static weft_result expose(weft_link *link, void *base, size_t size, unsigned access,
                          weft_key *key) { return WEFT_OK; }
static weft_result copy(weft_link *link, weft_copy *copy) { return WEFT_OK; }
static const weft_btl btl = {.expose = expose, .read = copy, .write = copy,"""

# The check that must notice, what it must say, and the edit that breaks the example.
FAULTS = {
    "truncates": ("sizes", "is wrong", "slot->size = size;", "slot->size = size - size / 4096;"),
    "drops": ("order", "was lost", "const weft_turn turn = weft_btl_deliver",
              "const weft_turn turn = queue->read == 500 ? 0 : weft_btl_deliver"),
    "looks_twice": ("first-send", "first poll missed", "  for (int count = 0;",
                    "static int looks; if (!looks++) return true; for (int count = 0;"),
    "never_ready": ("full", "weft_btl_ready()", "weft_btl_ready(link->peer);", ""),
    "lets_sender_sleep": ("full", "weft_btl_ready()", "weft_wake_peer(queue->sender);", ""),
    "holds_for_ever": ("unaided", "accepted from rank", "advance(&queue->written);",
                       "if (!flags) advance(&queue->written);"),
    "ignores_end_of_turn": ("turns", "ended its turn", "if (turn == WEFT_TURN_ENDS) break;", ""),
    "serves_one_peer": ("turns", "gave no turn", "busy |= give_turn", "busy = busy || give_turn"),
    "lets_receiver_sleep": ("sleep", "to wake this rank", "weft_wake_peer(link->peer);", ""),
    "never_idle": ("sleep", "fall asleep", "bool busy = false;", "bool busy = true;"),
    "reads_nothing": ("read", "is wrong", "static const weft_btl btl = {", COPY_NOTHING),
    "writes_nothing": ("write", "is wrong", "static const weft_btl btl = {", COPY_NOTHING),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_contract_suite_fails_a_broken_transport(sandbox, source, sdk_flags, fault):
    check, complaint, right, wrong = FAULTS[fault]
    text = (source / "examples/components/mailbox.c").read_text()
    assert text.count(right) == 1
    compile_component("cc -xc", text.replace(right, wrong),
                      sandbox.directory / "weft_btl_mailbox.so", sdk_flags)
    result = check_mailbox(sandbox, sandbox.directory, "--timeout", 1, check)
    assert result.returncode != 0
    assert re.search(f"FAILED {check}: rank .*{re.escape(complaint)}", result.stderr)
