"""The dependency rule in docs/architecture.md, in sources and binaries."""

import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from runner.inspection import exported, symbols

COMMENT_OR_LITERAL = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""", re.S)
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])([^>"]+)', re.M)
MPI_PROCEDURE = re.compile(r"\bP?MPI_[A-Z][a-z0-9_]+\b")
TRANSPORT_CALL = re.compile(
    r"\bbtl(?:->|\.)\*?(?:reserve|commit|send|read|write|expose\w*|conceal)\b")
# The contract suite tests transports with nothing in between.
MAY_CALL_TRANSPORTS = ("framework/endpoint/", "framework/include/weft/endpoint.h",
                       "tools/weft_btl_check/")
LAYERS = ("framework", "launch", "mpi", "components", "tools")


class Rule:
    """Judges one source file, given by its path from the top of the tree."""

    def __init__(self, prefix):
        self.sdk = {f"weft/{header.name}" for header in (prefix / "include/weft").iterdir()}
        components = [file.stem.split("_", 2)[1:] for file in prefix.glob("lib/weft/weft_*.so")]
        assert ["btl", "sm"] in components
        qualified = "|".join(f"{kind}[-_]{name}" for kind, name in components)
        # A pml and an osc have names that are also plain words of Weft's, and an accelerator is
        # named as MPI names its kind of memory.
        bare = "|".join(name for _, name in components if name not in ("weft", "message", "cuda"))
        # Advice in a message may name a parameter; code may not, nor compare with a bare name.
        self.component_in_code = re.compile(rf"(?<![a-z])(?:{qualified})(?![a-z])")
        self.component_as_text = re.compile(rf'"(?:{bare}|(?:weft_)?(?:{qualified})[\w.]*)"')

    def breaches(self, path, text):
        text = COMMENT_OR_LITERAL.sub(lambda found: " " if found[0][0] == "/" else found[0], text)
        code = COMMENT_OR_LITERAL.sub(" ", text)
        layer = path.parts[0]
        found = [name for quote, name in INCLUDE.findall(text)
                 if not self.may_include(path, name, quoted=quote == '"')]
        if layer not in ("mpi", "tools"):  # A tool may be an MPI program like any other.
            found += re.findall(r"\bP?MPI_\w+", code)
        if not str(path).startswith(MAY_CALL_TRANSPORTS):
            found += TRANSPORT_CALL.findall(code)
        if layer not in ("components", "tools"):
            found += self.component_in_code.findall(code) + self.component_as_text.findall(text)
        return [f"{path}: {what}" for what in found]

    def may_include(self, path, name, quoted):
        layer, top = path.parts[0], name.split("/")[0]
        # The coll family shares one folder, which itself includes only the SDK and its own files.
        if path.parts[:2] == ("components", "coll") and re.fullmatch(r"\.\./common/[\w.]+", name):
            return True
        if ".." in name or os.path.isabs(name):
            return False
        if name == "mpi.h":
            return layer in ("mpi", "tools")
        if top == "mpi":
            return layer == "mpi"
        if top == "weft":
            return name in self.sdk
        if layer == "components" and top == "launch":
            return path.parts[1].startswith("boot-")
        if layer == "components":
            return "/" not in name if quoted else top not in LAYERS
        return top != "components" and (top != "tools" or layer == "tools")


@pytest.fixture(scope="module")
def rule(prefix):
    return Rule(prefix)


@pytest.mark.parametrize("layer", LAYERS)
def test_sources_keep_to_their_layer(rule, source, layer):
    files = [file for file in (source / layer).rglob("*")
             if file.suffix in (".c", ".h", ".cpp", ".hpp")]
    assert files
    assert [breach for file in files
            for breach in rule.breaches(file.relative_to(source), file.read_text())] == []


@pytest.mark.parametrize("path, text", [
    ("framework/a.cpp", "#include <mpi.h>"),
    ("framework/a.cpp", '#include "mpi/object.hpp"'),
    ("framework/a.cpp", "MPI_Barrier(world);"),
    ("framework/a.cpp", 'if (name == "sm") return;'),
    ("framework/a.cpp", "btl_sm::poll();"),
    ("components/btl-x/a.cpp", '#include "framework/base/report/report.hpp"'),
    ("components/btl-x/a.cpp", "#include <components/btl-sm/ring.hpp>"),
    ("components/btl-x/a.cpp", '#include "../btl-sm/ring.hpp"'),
    ("components/osc-x/a.cpp", '#include "../coll/common/turns.hpp"'),
    ("components/coll/x/a.cpp", '#include "../sm/team_buffers.hpp"'),
    ("components/coll/common/a.hpp", '#include "../common/../sm/team_buffers.hpp"'),
    ("components/btl-x/a.cpp", "#include <weft/not_installed.h>"),
    ("mpi/a.cpp", '#include "components/pml-weft/pml.hpp"'),
    ("components/btl-x/a.cpp", '#include "launch/pmi_wire.hpp"'),
    ("components/osc-x/a.cpp", "route.btl->reserve(route.link, 8);"),
    ("tools/x/a.cpp", '#include "components/btl-sm/ring.hpp"'),
    ("tools/x/a.cpp", '#include "mpi/object.hpp"'),
    ("launch/a.cpp", '#include "tools/mpiexec/job.hpp"'),
    ("mpi/a.cpp", 'dlopen("weft_coll_sm.so", 0);'),
])
def test_a_breach_is_noticed_but_not_in_a_comment(rule, path, text):
    assert rule.breaches(Path(path), text)
    assert not rule.breaches(Path(path), f"/*\n{text} */")


def classes_defined_in(file):
    """The qualified names of those at namespace scope that other files could define too."""
    text = re.sub(r"^namespace \{$.*?^\} // namespace$", "", file.read_text(), flags=re.M | re.S)
    namespace = ""
    for opened, name in re.findall(r"^namespace ([\w:]+) \{|^(?:class|struct) ([\w:]+)[^;{]*\{",
                                   text, re.M):
        namespace = opened or namespace
        if name:
            yield f"{namespace}::{name}"


def test_no_two_classes_of_the_library_share_a_name(source):
    """The linker would silently give both the inline functions of one."""
    files = [file for layer in ("framework", "launch", "mpi")
             for file in (source / layer).rglob("*.?pp")
             if file.parent.name != "foreign"]  # Each ABI is a library.
    names = Counter(name for file in files for name in classes_defined_in(file))
    assert "weft::mpi::Comm" in names
    assert [name for name, count in names.items() if count > 1] == []


def output_of(*command):
    return subprocess.check_output(command, text=True)


def objects(build, source, layer):
    """Those whose folder is still in the sources: a build tree keeps what was removed."""
    found = [file for file in (build.directory / layer).rglob(".libs/*.o")
             if (source / file.relative_to(build.directory)).parents[1].is_dir()]
    assert found
    return found


def test_the_framework_links_without_the_mpi_layer(build, source):
    def all_symbols(layer, *options):
        return symbols("--extern-only", *options, *objects(build, source, layer))
    needed = all_symbols("framework", "-u") - all_symbols("framework", "--defined-only")
    assert needed & all_symbols("mpi", "--defined-only") == set()


@pytest.fixture
def sdk(prefix):
    """The names of its functions."""
    headers = "".join(header.read_text() for header in prefix.glob("include/weft/*.h"))
    return set(re.findall(r"WEFT_API[^;(]*\b(weft_\w+)\(", headers))


def test_the_framework_defines_all_of_the_sdk(build, source, sdk):
    defined = symbols("--extern-only", "--defined-only", *objects(build, source, "framework"))
    assert sdk - defined == {"weft_component_v1"}


def test_components_link_to_the_sdk_alone_and_export_one_symbol(prefix, sdk):
    for component in prefix.glob("lib/weft/weft_*.so"):
        needed = {name for name in symbols(component, "-D", "-u") if "weft" in name}
        assert needed and needed <= sdk, f"{component.name} needs {needed - sdk}"
        assert exported(component) == {"weft_component_v1"}


@pytest.mark.parametrize("layer", ["framework", "components", "mpi"])
def test_no_object_is_destroyed_before_a_programs_exit_handlers(build, source, layer):
    """A static or thread_local object registers its destructor through a function named for atexit.
    So does <iostream>, whose object only flushes the standard streams."""
    needs = output_of("nm", "-A", "-u", "-C", *objects(build, source, layer))
    registering = set(re.findall(r"^(\S+): .*atexit", needs, re.MULTILINE))
    with_iostream = set(re.findall(r"^(\S+): .*ios_base::Init::~Init", needs, re.MULTILINE))
    assert registering <= with_iostream


def test_nothing_links_to_a_component(prefix):
    for binary in prefix.glob("lib/**/*.so"):
        needed = re.findall(r"NEEDED +(\S+)", output_of("objdump", "-p", binary))
        assert [name for name in needed if name.startswith("weft_")] == [], binary.name


@pytest.mark.parametrize("layer", ["framework", "components", "mpi"])
def test_nothing_inside_calls_an_mpi_procedure(build, source, layer):
    # Relocations also show a call from one entry point to another in the same file.
    relocations = output_of("objdump", "-r", *objects(build, source, layer))
    assert "weft_" in relocations
    assert MPI_PROCEDURE.findall(relocations) == []


def test_libraries_export_nothing_of_fmt_boost_or_yaml_cpp(prefix):
    libraries = list(prefix.glob("lib/**/*.so"))
    assert prefix / "lib/libweft.so" in libraries
    # What Weft's own functions take as arguments is not at issue, so only their names count.
    foreign = re.compile(r"_Z(?:T[ISVHW]|GV|Z)*(?:NK?|N?K?St.*)(?:3fmt|5boost|4YAML)")
    for library in libraries:
        assert list(filter(foreign.match, exported(library))) == []
