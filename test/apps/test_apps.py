"""Applications that others have built, unchanged. CI runs those whose names hold "everyday"."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from runner.cluster import OTHER_LIBRARIES

from apps.foreign_tables import disagreements

HERE = Path(__file__).parent
SCALAPACK = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"), "scalapack")
ONE_THREAD = {"OMP_NUM_THREADS": 1, "OPENBLAS_NUM_THREADS": 1}
# Environments of conda-forge. ./dev bench uses the same folder, and those of the MPI libraries.
ENVIRONMENTS = {
    "intel": ["impi_rt"],
    "mpi4py": ["mpi4py", "numpy", "mpich=5", "libblas=*=*netlib"],
    "mpich": ["mpich=5"],
    "openmpi": ["openmpi=5", "ucx"],
}


def conda(name):
    """The prefix of that environment, which it installs if need be."""
    prefix = OTHER_LIBRARIES / name
    if not (prefix / "bin/mpiexec").exists():
        if not shutil.which("micromamba"):
            (pytest.fail if "CI" in os.environ else pytest.skip)("micromamba is not on PATH")
        subprocess.run(["micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge",
                        *ENVIRONMENTS[name]], check=True)
    return prefix


@pytest.fixture(params=[2, 4])
def ranks(request):
    return request.param


@pytest.fixture
def run(sandbox, transport, ranks):
    """Runs a job, and returns its output. Had it loaded another library, mpiexec would fail."""
    return lambda *words: sandbox.mpiexec(ranks, *words, transport=transport, env=ONE_THREAD,
                                          timeout_s=300, check=True).stdout


def test_everyday_lammps(run, ranks):
    output = run("lmp", "-in", HERE / "melt.lmp", "-log", "none")
    assert f"on {ranks} procs for 200 steps" in output
    last = re.search(r"^ +200 (.*)", output, re.MULTILINE)[1]
    assert last.split() == ["0.77856895", "-5.6995411", "0", "-4.5319796", "0.57193937"]


def test_everyday_hpcc(run, sandbox, ranks):
    settings = (HERE / "hpccinf.txt").read_text().replace("ROWS", str(ranks // 2))
    (sandbox.directory / "hpccinf.txt").write_text(settings)
    run("hpcc")
    report = (sandbox.directory / "hpccoutf.txt").read_text()
    # PTRANS repeats a verdict in a line for the CPU's time, if the clock has ticked.
    assert len(re.findall(r"(?m)^(?!CPU).*PASSED", report)) == 6 and "FAILED" not in report
    assert {f"CommWorldProcs={ranks}", "Success=1", "PTRANS_residual=0",
            "MPIRandomAccess_Errors=0"} <= set(report.splitlines())
    assert float(re.search("MPIFFT_maxErr=(.*)", report)[1]) < 1e-14


def test_everyday_mpi4py(run, ranks):
    python = conda("mpi4py") / "bin/python"
    assert run("--abi", "mpich", python, "-m", "mpi4py", HERE / "buffers.py") == "passed\n" * ranks


def test_everyday_check_names_the_lines_of_a_python_script(sandbox):
    result = sandbox.mpiexec(2, "--check", "--abi", "mpich", conda("mpi4py") / "bin/python",
                             HERE / "mistakes.py", env=ONE_THREAD)
    assert result.stderr.count("[type-mismatch]") == 2 and "deadlock" in result.stderr
    assert set(re.findall(r"at mistakes\.py:(\d+)", result.stderr)) == {"8", "9", "11", "12", "14"}


def test_everyday_profile_names_the_lines_of_a_python_script(sandbox):
    script = "from mpi4py import MPI\nfor _ in range(5):\n    MPI.COMM_WORLD.Bcast(bytearray(7))\n"
    (sandbox.directory / "a.py").write_text(script)
    sandbox.mpiexec(2, "--profile", ".", "--abi", "mpich", conda("mpi4py") / "bin/python", "a.py",
                    check=True)
    site, = (site for site in json.loads((sandbox.directory / "profile.json").read_text())["sites"]
             if "Bcast" in site["call"])
    assert (site["where"], site["calls"], site["bytes_sent"]) == ("a.py:3", 10, 35)


def test_gromacs_agrees_with_its_build_without_mpi(run, sandbox, ranks):
    def energies(name):
        sandbox.run(["gmx", "energy", "-f", name, "-o", name], stdin="Potential\nKinetic-En.\n",
                    check=True)
        lines = (sandbox.directory / f"{name}.xvg").read_text().splitlines()
        return [float(word) for line in lines if line[0] not in "#@" for word in line.split()]

    shutil.copy(HERE / "water.top", sandbox.directory)
    for step in (["solvate", "-cs", "spc216", "-box", 3, "-p", "water.top", "-o", "water.gro"],
                 ["grompp", "-f", HERE / "water.mdp", "-c", "water.gro", "-p", "water.top"],
                 ["mdrun", "-nt", 1, "-e", "alone"]):
        sandbox.run(["gmx", *step], timeout_s=300, check=True)
    run("gmx_mpi", "mdrun", "-ntomp", 1, "-npme", ranks // 4, "-notunepme", "-e", "together")
    assert f"Using {ranks} MPI processes" in (sandbox.directory / "md.log").read_text()
    assert len(energies("alone")) == 9
    assert energies("together") == pytest.approx(energies("alone"), rel=1e-4)


@pytest.mark.parametrize("abi", ["mpich", "openmpi"])
@pytest.mark.parametrize("program, data", [("xdlu", "LU"), ("xzllt", "LLT"), ("xsqr", "QR")])
def test_scalapack(run, sandbox, ranks, abi, program, data):
    settings = Path(f"/usr/share/scalapack/{data}.dat").read_text()
    if ranks == 2:
        grids = r"\d+\s+number of process grids.*\n.*\n.*\n"
        settings = re.sub(grids, "2 grids\n1 2 rows\n2 1 columns\n", settings)
    (sandbox.directory / f"{data}.dat").write_text(settings)
    output = run(SCALAPACK / f"{abi}-tests" / program)
    assert int(re.search(r"(\d+) tests completed and passed", output)[1]) > 50
    assert " 0 tests completed and failed" in output


@pytest.mark.parametrize("abi", ["mpich", "openmpi"])
def test_parallel_hdf5(run, sandbox, build, ranks, abi):
    flags = sandbox.run(["pkg-config", "--cflags", "--libs", f"hdf5-{abi}"], check=True).stdout
    program = build.compile(HERE / "slabs.c", *flags.split(), mpicc=f"mpicc.{abi}")
    assert run(program, "rows_of_all_ranks_meet_in_one_file").count("finished") == ranks


@pytest.mark.parametrize("program", ["IMB-MPI1", "IMB-NBC", "IMB-RMA"])
def test_intel_mpi_benchmarks(run, ranks, program):
    output = run("--abi", "mpich", conda("intel") / "bin" / program, "-npmin", ranks,
                 "-msglog", "15:16", "-iter", 3, "-time", 1)
    assert output.count(f"#processes = {ranks}") > 5
    assert "All processes entering MPI_Finalize" in output


def test_a_program_of_mpich_5_for_the_standard_abi(run, build, source, ranks, monkeypatch):
    monkeypatch.setenv("MPICH_CC", "gcc")
    program = build.compile(source / "test/mpi/collectives.c",
                            mpicc=str(conda("mpich") / "bin/mpicc_abi"))
    assert run(program, "nonblocking_calls_give_the_models_results").count("finished") == ranks


@pytest.mark.parametrize("abi, unnamed", [
    ("mpich", set()),
    ("openmpi", {"COMPLEX4", "ERRORS_THROW_EXCEPTIONS", "INTEGER16", "REAL2"}),
])
def test_every_constant_is_that_of_version_5(sandbox, abi, unnamed):
    assert disagreements(sandbox, abi, conda(abi) / "bin/mpicc") == ([], unnamed)
