"""New programs, which Weft compiles against Debian's HDF5 and PETSc."""

from pathlib import Path

import pytest

HERE = Path(__file__).parent
PROJECT = f"""cmake_minimum_required(VERSION 3.18)
project(slabs C)
find_package(MPI REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)
add_executable(slabs {HERE}/slabs.c)
target_link_libraries(slabs HDF5::HDF5 MPI::MPI_C)
"""


@pytest.fixture(params=["mpich", "openmpi"])
def abi(request):
    return request.param


def hdf5_flags(sandbox, abi, **env):
    return sandbox.run(["pkg-config", "--cflags", "--libs", f"hdf5-{abi}"], env=env,
                       check=True).stdout.split()


def assert_runs_on_weft(sandbox, prefix, abi):
    loaded = sandbox.run(["ldd", "slabs"], check=True).stdout.splitlines()
    assert any(f"libhdf5_{abi}" in line for line in loaded)
    assert all(str(prefix) in line for line in loaded if "libmpi" in line)
    result = sandbox.mpiexec(4, "./slabs", "rows_of_all_ranks_meet_in_one_file", check=True)
    assert result.stdout.count("finished") == 4


def test_hdf5_through_the_wrapper(sandbox, prefix, abi):
    sandbox.run(["mpicc", f"--abi={abi}", HERE / "slabs.c", "-o", "slabs",
                 *hdf5_flags(sandbox, abi)], check=True)
    assert_runs_on_weft(sandbox, prefix, abi)


def test_hdf5_through_pkg_config(sandbox, prefix, abi):
    flags = hdf5_flags(sandbox, abi, PKG_CONFIG_PATH=prefix / "lib/weft" / abi / "lib/pkgconfig")
    sandbox.run(["gcc", HERE / "slabs.c", "-o", "slabs", *flags], check=True)
    assert_runs_on_weft(sandbox, prefix, abi)


def test_hdf5_through_cmake(sandbox, prefix, abi):
    (sandbox.directory / "CMakeLists.txt").write_text(PROJECT)
    sandbox.run(["cmake", ".", f"-DMPI_HOME={prefix}/lib/weft/{abi}",
                 f"-DHDF5_C_COMPILER_EXECUTABLE=/usr/bin/h5pcc.{abi}"], check=True)
    sandbox.run(["make"], check=True)
    assert_runs_on_weft(sandbox, prefix, abi)


def test_hdf5_from_fortran(sandbox, prefix, abi):
    sandbox.run(["mpifort", f"--abi={abi}", HERE / "ranks.f90", *hdf5_flags(sandbox, abi),
                 "-lhdf5_fortran"], check=True)
    assert sandbox.mpiexec(3, "./a.out", check=True).stdout.split() == ["0", "1", "2"]


def test_petsc_through_the_wrapper(sandbox):
    flags = sandbox.run(["pkg-config", "--cflags", "--libs", "petsc"])
    if flags.returncode != 0:
        pytest.skip("libpetsc-real-dev is not installed")
    sandbox.run(["mpicc", "--abi=openmpi", HERE / "norm.c", *flags.stdout.split()], check=True)
    assert sandbox.mpiexec(4, "./a.out", check=True).stdout == "20.\n"
