"""New programs that use a library built for Open MPI or MPICH. test/apps has real ones."""

import re
import shutil

import pytest

from apps.foreign_tables import disagreements
from runner.build import SOURCE, checked_output
from runner.cases import MPI_CASE

PROGRAMS = SOURCE / "test/system/programs"
SITE = PROGRAMS / "site"


@pytest.fixture(scope="module", params=["mpich", "openmpi"])
def abi(request):
    if not shutil.which(f"mpicxx.{request.param}"):
        pytest.skip(f"{request.param} is not installed")
    return request.param


@pytest.fixture(scope="module")
def home(prefix, abi):
    return prefix / "lib/weft" / abi


@pytest.fixture(scope="module")
def library(abi, tmp_path_factory):
    """Built by the other MPI library, to which a run path ties it, as Spack would."""
    file = tmp_path_factory.mktemp("site") / "libsite.so"
    checked_output([f"mpicxx.{abi}", "-shared", "-fPIC", "-DMPICH_SKIP_MPICXX",
                    "-DOMPI_SKIP_MPICXX", SITE / "library.cpp", "-o", file,
                    "-Wl,--disable-new-dtags,-rpath,/usr/lib/x86_64-linux-gnu"])
    return file


def assert_runs_on_weft(sandbox, prefix, program):
    """With mpiexec or without, it loads no library of the other MPI."""
    loaded = re.findall(r"=> (\S*/libmpi\S*)", sandbox.run(["ldd", program], check=True).stdout)
    assert loaded and all(path.startswith(str(prefix)) for path in loaded)
    assert sandbox.run([program], check=True).stdout == "Weft: 1 from 0\n"
    assert sorted(sandbox.mpiexec(2, program, check=True).stdout.splitlines()) == [
        "Weft: 2 from 0", "Weft: 2 from 1"]


def test_the_wrapper_builds_against_it(sandbox, prefix, abi, library):
    sandbox.run(["mpicxx", SITE / "user.cpp", "--abi", abi, "-Wall", "-Wextra", "-pedantic",
                 "-Werror", library], check=True)
    assert_runs_on_weft(sandbox, prefix, "./a.out")


def test_pkg_config_builds_against_it(sandbox, prefix, abi, home, library):
    (sandbox.directory / "site.pc").write_text(
        f"Name: site\nDescription: -\nVersion: 1\nLibs: {library}\n"
        f"Requires: {'ompi' if abi == 'openmpi' else abi}\n")
    flags = sandbox.run(["pkg-config", "--cflags", "--libs", "site"], check=True,
                        env={"PKG_CONFIG_PATH": f".:{home}/lib/pkgconfig"}).stdout
    sandbox.run(["g++", SITE / "user.cpp", *flags.split()], check=True)
    assert_runs_on_weft(sandbox, prefix, "./a.out")


def test_cmake_builds_against_it(sandbox, prefix, home, library):
    env = {"PATH": "/usr/bin:/bin"}
    sandbox.run(["cmake", "-GNinja", "-S", SITE, f"-DMPI_HOME={home}", f"-DSITE={library}"],
                env=env, check=True)
    sandbox.run(["ninja"], env=env, check=True)
    assert_runs_on_weft(sandbox, prefix, "./user")


def test_the_header_has_every_constant_of_the_abi(sandbox, abi, home):
    different, absent = disagreements(sandbox, abi, home / "bin/mpicc")
    assert different == []
    assert [name for name in absent if not re.match("MPIX_|2.*COMPLEX|ERRORS_THROW", name)] == []


def test_the_header_passes_the_tests_of_attributes(sandbox, build, home):
    source = SOURCE / "test/mpi/attributes.c"
    program = build.compile(source, "-O0", mpicc=str(home / "bin/mpicc"))
    cases = [case for case, options in MPI_CASE.findall(source.read_text()) if '"1"' in options]
    assert len(cases) > 3
    for case in cases:
        assert "finished" in sandbox.mpiexec(1, program, case, check=True).stdout


def test_the_header_claims_the_version_that_a_library_asks_for(sandbox, home, abi):
    asked, claimed = {"mpich": ("PETSC_HAVE_MPICH_NUMVERSION", "MPICH_NUMVERSION"),
                      "openmpi": ("PETSC_HAVE_OMPI_MAJOR_VERSION", "OMPI_MAJOR_VERSION")}[abi]
    for macro in (asked, claimed):
        result = sandbox.run([home / "bin/mpicc", "-E", "-P", f"-D{macro}=5", "-Werror", "-"],
                             stdin=f"#include <mpi.h>\n{claimed}\n", check=True)
        assert result.stdout.split()[-1] == "5"


@pytest.fixture
def fortran(home):
    if not (home / "include/mpif.h").exists():
        pytest.skip("Weft was built without Fortran")
    return home / "bin/mpifort"


def test_fortrans_constants_are_those_of_the_other_library(sandbox, abi, fortran):
    def constants(wrapper):
        (sandbox.directory / "empty.f").write_text("      include 'mpif.h'\n      end\n")
        tree = sandbox.run([wrapper, "-fsyntax-only", "-fdump-fortran-original", "empty.f"],
                           check=True).stdout
        return dict(re.findall(r"symbol: '(mpi_\w+)' *\n.*\n.*PARAMETER.*\n +value: (-?\d+)", tree))

    own, theirs = constants(fortran), constants(f"mpifort.{abi}")
    assert len(own.keys() & theirs.keys()) > 200
    # MPICH 4 has an older standard, and no integers of 16 bytes.
    assert {name for name in own.keys() & theirs.keys() if own[name] != theirs[name]} <= {
        "mpi_version", "mpi_integer16"}


@pytest.mark.parametrize("flags", ["-DUSE_MODULE", "-DMPICH -fallow-argument-mismatch -w"])
def test_fortran_programs_run(sandbox, home, fortran, flags):
    sources = PROGRAMS / "fortran"
    sandbox.run([home / "bin/mpicc", "-c", sources / "other_language.c"], check=True)
    sandbox.run([fortran, *flags.split(), sources / "checks.f90", sources / "plain.F90",
                 "other_language.o"], check=True)
    cases = re.findall(r"(?m)^  case \('(\w+)'\)", (sources / "plain.F90").read_text())
    assert len(cases) > 3
    for case in cases:
        result = sandbox.mpiexec(2, "./a.out", case, check=True)
        assert result.stdout + result.stderr == ""
