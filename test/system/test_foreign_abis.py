"""Programs that Debian's MPICH and Open MPI have compiled, on Weft."""

import re
import shutil

import pytest

from apps.foreign_tables import disagreements, table_of
from runner.build import SOURCE
from runner.cases import MPI_CASE, MpiOptions

LIBRARIES = {"mpich": "libmpi.so.12", "openmpi": "libmpi.so.40"}
# Constants that these versions' headers lack, and which test/apps checks against version 5's.
NEWER = {
    "mpich": r"BUFFER_AUTOMATIC|COMBINER_VALUE_INDEX|COMM_TYPE_RESOURCE_GUIDED|ERR_(ABI|ERRHANDLER)"
             r"|T_BIND_MPI_SESSION|T_ERR_NOT_ACCESSIBLE|LOGICAL\d+|REAL2|COMPLEX4|INTEGER16"
             r"|MPIX_BFLOAT16",
    "openmpi": r"\w*SESSION\w*|COMM_TYPE_HW_\w+|ERR_(PROC_ABORTED|VALUE_TOO_LARGE)|F_\w+"
               r"|ERRORS_ABORT|MAX_(PSET_NAME|STRINGTAG)_LEN|REAL2|COMPLEX4|INTEGER16"
               r"|ERRORS_THROW_EXCEPTIONS|LB|UB|MPIX_\w*SHORT_FLOAT\w*|MPIX_(ERR_\w+|FT)",
}
# Between them they pass every sort of argument, and they need no more than MPI-3.1.
PROGRAMS = ["system/programs/foreign.c", "mpi/attributes.c", "mpi/tools_variables.c"]

foreign_abis = pytest.mark.parametrize("abi", LIBRARIES)


def exports(sandbox, library):
    listing = sandbox.run(["nm", "-D", "-S", "--defined-only", library], check=True).stdout
    return {words[-1]: int(words[1], 16) for words in map(str.split, listing.splitlines())
            if len(words) == 4}


@pytest.fixture
def hello(build):
    def compiled(abi, *flags):
        source = SOURCE / "test/system/programs/foreign_hello.cpp"
        return build.compile(source, "-w", "-O0", *flags, mpicc=f"mpicxx.{abi}")
    return compiled


@pytest.fixture
def stubborn(hello):
    """Its run path outranks LD_LIBRARY_PATH, as those of conda's programs do."""
    return lambda abi: hello(abi, "-Wl,--disable-new-dtags,-rpath,/usr/lib/x86_64-linux-gnu")


@foreign_abis
def test_every_constant_is_that_of_the_foreign_header(sandbox, abi):
    different, absent = disagreements(sandbox, abi, f"mpicc.{abi}")
    assert set(different) <= {"INTEGER16"}  # MPICH 4 makes it the null handle.
    assert [name for name in absent if not re.fullmatch(NEWER[abi], name)] == []


def test_open_mpis_objects_have_its_sizes_and_numbers(sandbox, prefix):
    def shown(what):
        return sandbox.run(["mpicc.openmpi", f"--showme:{what}"], check=True).stdout.split()[0]

    theirs = exports(sandbox, f"{shown('libdirs')}/libmpi.so")
    ours = exports(sandbox, prefix / "lib/weft/abi/openmpi/libmpi.so.40")
    handles = {name: text.split("/") for name, text in table_of("openmpi").items() if "/" in text}
    symbols = {symbol for symbol, _ in handles.values()} & theirs.keys()
    assert len(symbols) > 100
    assert {name: ours[name] for name in symbols} == {name: theirs[name] for name in symbols}

    with open(f"{shown('incdirs')}/mpif-handles.h") as header:
        numbers = dict(re.findall(r"parameter \(MPI_(\w+) *= *(\d+)", header.read()))
    common = numbers.keys() & handles.keys()
    assert len(common) > 100
    assert [name for name in common if handles[name][1] != numbers[name]] == []


@foreign_abis
def test_every_procedure_of_the_standard_abi_is_exported(sandbox, prefix, abi):
    standard = {name for name in exports(sandbox, prefix / "lib/libmpi_abi.so") if name[0] != "_"}
    assert len(standard) > 1000
    library = prefix / "lib/weft/abi" / abi / LIBRARIES[abi]
    assert standard - exports(sandbox, library).keys() == set()


@foreign_abis
@pytest.mark.parametrize("path", PROGRAMS)
def test_multi_rank_tests_pass(sandbox, build, abi, path):
    source = SOURCE / "test" / path
    program = build.compile(source, "-O0", mpicc=f"mpicc.{abi}")
    for case, text in MPI_CASE.findall(source.read_text()):
        options = MpiOptions.parse(text)
        ranks = int(options.ranks.split()[0])
        params = dict(setting.split("=", 1) for setting in options.params.split())
        result = sandbox.mpiexec(ranks, program, case, params=params, check=True)
        assert result.stdout.count("finished") == ranks


@foreign_abis
def test_a_cxx_program_just_works(sandbox, hello, abi):
    assert sandbox.mpiexec(2, hello(abi), check=True).stdout == "2 Weft\n" * 2


def test_no_library_shadows_the_systems_outside_a_job(prefix):
    public = {file.name.partition(".so")[0] for file in (prefix / "lib").glob("*.so*")}
    assert not public & {"libmpi", "libmpich", "libmpi_cxx"}
    assert list(prefix.glob("lib/weft/abi/*/*.so")) == []


def test_the_users_library_path_is_kept(sandbox):
    def seen(*flags):
        return sandbox.mpiexec(1, *flags, "printenv", "LD_LIBRARY_PATH",
                               env={"LD_LIBRARY_PATH": "/mine"}, check=True).stdout

    assert seen().endswith("/abi/all:/mine\n")
    assert seen("--abi", "none") == "/mine\n"


@foreign_abis
def test_abi_overrides_a_run_path(sandbox, stubborn, abi):
    assert sandbox.mpiexec(2, "--abi", abi, stubborn(abi), check=True).stdout == "2 Weft\n" * 2


@foreign_abis
def test_mpiexec_names_another_library_and_the_remedy(sandbox, stubborn, abi):
    result = sandbox.mpiexec(2, "sh", "-c", '"$0" wait; true', stubborn(abi))
    assert result.returncode == 1
    assert re.fullmatch(rf"weft: foreign_hello has loaded /usr/lib/\S+, .* --abi {abi} .*\n",
                        result.stderr)


def test_another_library_is_noticed_among_ranks_that_have_wefts(sandbox, hello, stubborn):
    result = sandbox.mpiexec(1, hello("mpich"), ":", "-n", 1, stubborn("openmpi"), "wait")
    assert result.returncode == 1 and "--abi openmpi" in result.stderr


@pytest.mark.parametrize("flags", [[], ["--abi", "openmpi"], ["--engine", "hydra"]], ids=str)
def test_open_mpi_that_is_opened_by_its_path_is_named(sandbox, build, flags):
    opener = build.compile(SOURCE / "test/system/programs/opens_mpi.c", mpicc="gcc")
    result = sandbox.mpiexec(2, *flags, opener, "/usr/lib/x86_64-linux-gnu/libmpi.so.40")
    assert result.returncode == 1
    assert re.search(r"opens_mpi has loaded /usr/lib/\S+libmpi.so.40.* with no path", result.stderr)


def test_open_mpi_is_noticed_where_no_file_shows_it(sandbox, build):
    """A copy under another name stands in for a static library, which Debian does not ship."""
    opener = build.compile(SOURCE / "test/system/programs/opens_mpi.c", mpicc="gcc")
    shutil.copy("/usr/lib/x86_64-linux-gnu/libmpi.so.40", sandbox.directory / "bundled.so")
    result = sandbox.mpiexec(2, opener, "./bundled.so")
    assert result.returncode == 1 and "opens_mpi has Open MPI linked into it" in result.stderr


def test_open_mpis_compiler_wrapper_is_not_taken_for_a_program(sandbox):
    assert "-lmpi" in sandbox.mpiexec(1, "mpicc.openmpi", "--showme:link", check=True).stdout


def test_a_wrong_abi_is_refused(sandbox, hello):
    result = sandbox.mpiexec(1, "--abi", "mpich", hello("openmpi"))
    assert result.returncode == 1 and "built for the Open MPI ABI" in result.stderr
    result = sandbox.mpiexec(1, "--abi", "lam", "true")
    assert result.returncode == 1 and "not one of mpich, openmpi, standard, none" in result.stderr
    result = sandbox.mpiexec(1, "--abi", "mpich", "true", ":", "--abi", "openmpi", "true")
    assert result.returncode == 1 and "both mpich and openmpi" in result.stderr


def library(sandbox, abi, code):
    (sandbox.directory / "part.c").write_text(f"#include <mpi.h>\n#include <stdio.h>\n{code}\n")
    sandbox.run([f"mpicc.{abi}", "-shared", "-fPIC", "part.c", "-o", "part.so"], check=True)
    return sandbox.directory / "part.so"


def test_a_preloaded_profiler_works_with_abi(sandbox, stubborn):
    profiler = library(sandbox, "mpich",
                       'int MPI_Finalize(void) { puts("seen"); return PMPI_Finalize(); }')
    result = sandbox.mpiexec(1, "--abi", "mpich", "-x", f"LD_PRELOAD={profiler}",
                             stubborn("mpich"), check=True)
    assert result.stdout == "1 Weft\nseen\n"


def test_parts_that_were_built_for_different_abis_are_pointed_out(sandbox, hello):
    part = library(sandbox, "mpich", "int unused(void) { return MPI_Barrier(MPI_COMM_WORLD); }")
    result = sandbox.mpiexec(1, hello("openmpi", f"-Wl,--no-as-needed,{part}"), check=True)
    assert "built for the MPICH ABI, but another part for libmpi.so.40" in result.stderr
