"""The compiler wrappers."""

import shutil

import pytest


def words_of(sandbox, *command, **options):
    """What it prints, as a shell divides it."""
    line = sandbox.run(command, check=True, **options).stdout
    return sandbox.run(["sh", "-c", f"printf '%s\\n' {line}"], check=True).stdout.splitlines()


@pytest.mark.parametrize("wrapper, variable", [
    ("mpicc", "WEFT_CC"), ("mpicxx", "WEFT_CXX"), ("mpic++", "WEFT_CXX")])
def test_show_prints_a_command_that_a_shell_reads_back(sandbox, prefix, wrapper, variable):
    awkward = ["a b.c", '-DTEXT="$x `y` \\"', ""]
    assert words_of(sandbox, wrapper, "-show", *awkward, env={variable: "env cc"}) == [
        "env", "cc", f"-I{prefix}/include", *awkward,
        f"-L{prefix}/lib", "-Wl,-rpath", f"-Wl,{prefix}/lib", "-lmpi_abi"]


@pytest.mark.parametrize("wrapper", ["mpifort", "mpif90", "mpif77"])
def test_fortran_adds_its_own_library(sandbox, wrapper):
    for_c = words_of(sandbox, "mpicc", "-show", env={"WEFT_CC": "compiler"})
    assert words_of(sandbox, wrapper, "-show", env={"WEFT_FC": "compiler"}) == [
        *for_c[:-1], "-lweft_fortran", "-lmpi_abi"]


@pytest.mark.parametrize("words", [["-c", "a.c"], ["-E", "a.c"], ["-v"]])
def test_nothing_is_linked_unasked(sandbox, prefix, words):
    assert words_of(sandbox, "mpicc", *words, env={"WEFT_CC": "echo"}) == [
        f"-I{prefix}/include", *words]


def test_queries_of_build_systems(sandbox):
    whole = words_of(sandbox, "mpicc", "-show", env={"WEFT_CC": "cc"})
    parts = [words_of(sandbox, "mpicc", query) for query in ("--showme:compile", "-showme:link")]
    assert whole == ["cc", *parts[0], *parts[1]]
    assert words_of(sandbox, "mpicc", "-link_info", env={"WEFT_CC": "cc"}) == whole
    assert words_of(sandbox, "mpicc", "-compile_info", env={"WEFT_CC": "cc"}) == ["cc", *parts[0]]
    assert words_of(sandbox, "mpicc", "--showme:version")[1].count(".") == 2
    assert sandbox.run(["mpicc", "--showme:nonsense"]).returncode != 0


@pytest.mark.parametrize("wrapper", ["mpicc", "mpicxx"])
def test_a_moved_installation_builds_programs_that_use_it(sandbox, prefix, source, wrapper):
    moved = sandbox.directory / "new place"
    shutil.copytree(prefix, moved, symlinks=True)
    (sandbox.directory / "link").symlink_to(moved / "bin" / wrapper)
    sandbox.run(["./link", source / "test/system/programs/whereabouts.c"], check=True)
    assert f"{moved}/lib/libmpi_abi" in sandbox.run(["ldd", "a.out"], check=True).stdout
    result = sandbox.run([moved / "bin/mpiexec", "-n", 2, "a.out"], check=True)
    assert result.stdout.count("/2 ") == 2


def test_the_constants_that_stand_for_weights_draw_no_warning(sandbox):
    (sandbox.directory / "graph.c").write_text("""#include <mpi.h>
        void graph(int *ranks, MPI_Comm *comm) {
          MPI_Dist_graph_create(*comm, 1, ranks, ranks, ranks, MPI_UNWEIGHTED, MPI_INFO_NULL, 0,
                                comm);
          MPI_Dist_graph_create_adjacent(*comm, 0, ranks, MPI_WEIGHTS_EMPTY, 1, ranks,
                                         MPI_UNWEIGHTED, MPI_INFO_NULL, 0, comm);
          MPI_Dist_graph_neighbors(*comm, 1, ranks, MPI_UNWEIGHTED, 1, ranks, MPI_UNWEIGHTED);
        }""")
    assert sandbox.run(["mpicc", "-O2", "-Wall", "-c", "graph.c"], check=True).stderr == ""


@pytest.mark.parametrize("abi", ["mpich", "openmpi"])
def test_a_foreign_abi_is_a_flag_or_a_folder_that_moves_along(sandbox, prefix, source, abi):
    moved = shutil.copytree(prefix, sandbox.directory / "new place", symlinks=True)
    wrapper = moved / "lib/weft" / abi / "bin/mpicc"
    assert words_of(sandbox, wrapper, "--showme:link") == words_of(
        sandbox, moved / "bin/mpicc", "--showme:link", f"--abi={abi}")
    sandbox.run([wrapper, source / "test/system/programs/whereabouts.c"], check=True)
    assert f"{moved}/lib/weft/abi/{abi}/libmpi.so" in sandbox.run(["ldd", "a.out"]).stdout
    assert sandbox.run([wrapper.with_name("mpiexec"), "-n", 2, "a.out"]).stdout.count("/2 ") == 2


@pytest.mark.parametrize("words", [["--abi=lam", "a.c"], ["a.c", "--abi"]])
def test_an_unknown_abi_is_refused(sandbox, words):
    result = sandbox.run(["mpicc", *words])
    assert result.returncode == 2 and "is not one of standard, openmpi, mpich" in result.stderr


def test_another_mpi_library_is_not_linked_into_the_standard_abi(sandbox):
    result = sandbox.run(["mpicc", "a.c", "-lhdf5", "-lmpi"])
    assert result.returncode == 1 and "--abi=openmpi" in result.stderr
