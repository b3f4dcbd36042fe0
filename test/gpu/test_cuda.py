"""accelerator-cuda as programs and users find it, and its facts against CUDA's own toolkit."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from runner.build import SOURCE

QUERY = SOURCE / "test/gpu/programs/query.c"
COMPONENT = SOURCE / "components/accelerator-cuda"
NVCC = shutil.which("nvcc")

needs_no_driver = pytest.mark.skipif("libcuda.so.1" in subprocess.getoutput("/sbin/ldconfig -p"),
                                     reason="this host has a CUDA driver")
needs_toolkit = pytest.mark.skipif(not NVCC, reason="needs CUDA's toolkit")


@pytest.mark.parametrize("mpicc", [None, "mpicc.mpich", "mpicc.openmpi"])
def test_each_abi_s_query_says_whether_there_is_a_driver(sandbox, build, cuda, mpicc):
    program = build.compile(QUERY, mpicc=mpicc)
    assert "supported 1" in sandbox.mpiexec(1, program, "ask", env=cuda, check=True).stdout
    turned_off = sandbox.mpiexec(1, program, "ask", env=cuda, params={"accelerator": "^cuda"})
    assert (turned_off.stdout, turned_off.stderr) == ("supported 0, loaded 0\n", "")


def test_a_job_that_uses_no_gpu_loads_nothing_for_one(sandbox, build, cuda):
    result = sandbox.mpiexec(2, "env", "LD_DEBUG=files", build.compile(QUERY), env=cuda, check=True)
    assert result.stdout == "supported -1, loaded 0\n" * 2
    assert "weft_btl_sm" in result.stderr and "weft_accelerator" not in result.stderr


@needs_no_driver
def test_a_host_without_a_driver_says_so(sandbox, build):
    listing = sandbox.run(["weft_info"], check=True).stdout
    assert re.search(r"accelerator +cuda .* no +this host has no CUDA driver", listing)
    result = sandbox.mpiexec(1, build.compile(QUERY), "ask", check=True)
    assert (result.stdout, result.stderr) == ("supported 0, loaded 0\n", "")


def test_a_host_with_a_driver_and_no_device_says_so(sandbox, build, cuda):
    if Path("/dev/nvidiactl").exists():
        pytest.skip("this host has a device")
    hidden = cuda | {"CUDA_VISIBLE_DEVICES": ""}
    listing = sandbox.run(["weft_info"], env=hidden, check=True).stdout
    assert re.search(r"accelerator +cuda .* no +this host has a CUDA driver, but no device",
                     " ".join(listing.split()))
    assert "supported 0" in sandbox.mpiexec(1, build.compile(QUERY), "ask", env=hidden).stdout


@pytest.mark.parametrize("mpifort", ["mpifort", "mpifort.mpich"])
def test_fortran_asks_and_passes_sections(sandbox, prefix, cuda, mpifort):
    if not (prefix / "include/mpi_f08.mod").exists():
        pytest.skip("this build has no Fortran")
    sections = ["-DSECTIONS"] if mpifort == "mpifort" else []
    sandbox.run([mpifort, "-cpp", *sections, QUERY.with_name("sections.f90"), "-o", "sections"],
                check=True)
    assert sandbox.mpiexec(2, "./sections", env=cuda, check=True).stderr == ""


def test_a_driver_that_is_too_old_is_named(sandbox, build):
    sandbox.run(["gcc", "-shared", "-x", "c", "/dev/null", "-o", "libcuda.so.1"], check=True)
    result = sandbox.mpiexec(1, build.compile(QUERY), "ask",
                             env={"LD_LIBRARY_PATH": sandbox.directory}, check=True)
    assert "supported 0" in result.stdout and "CUDA 12.0 or later" in result.stderr


def test_mpiexec_passes_on_the_kinds_that_a_job_asks_for(sandbox, build, cuda):
    sandbox.mpiexec(1, "--memory-alloc-kinds", "cuda:device",
                    build.compile(SOURCE / "test/gpu/memory_kinds.c"),
                    "kinds_that_the_job_asks_for_are_confirmed_in_its_words", env=cuda, check=True)


def test_the_benchmark_moves_the_right_data(sandbox, prefix, cuda):
    result = sandbox.run([sys.executable, "-B", SOURCE / "bench/gpu.py", "--weft", prefix,
                          "--rounds", 1, "--seconds", 0, "8", "64K"], env=cuda, check=True)
    assert len(re.findall(r"^\w+/\w+/(8|64K) +us( +[\d.]+){3}", result.stdout, re.MULTILINE)) == 10


@needs_toolkit
def test_the_declarations_agree_with_cuda_s_header(sandbox):
    constants = {
        "success": "CUDA_SUCCESS",
        "already_registered": "CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED",
        "memory_type_device": "CU_MEMORYTYPE_DEVICE",
        "event_without_timing": "CU_EVENT_DISABLE_TIMING",
        "register_portable": "CU_MEMHOSTREGISTER_PORTABLE",
        "register_mapped": "CU_MEMHOSTREGISTER_DEVICEMAP",
        "allocate_mapped": "CU_MEMHOSTALLOC_DEVICEMAP",
        "stream_non_blocking": "CU_STREAM_NON_BLOCKING",
        "not_initialised": "CUDA_ERROR_NOT_INITIALIZED",
        "deinitialised": "CUDA_ERROR_DEINITIALIZED",
        "enable_peer_access": "CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS",
        **{f"Attribute::{ours}": f"CU_POINTER_ATTRIBUTE_{theirs}" for ours, theirs in (
            ("context", "CONTEXT"), ("memory_type", "MEMORY_TYPE"), ("buffer_id", "BUFFER_ID"),
            ("is_managed", "IS_MANAGED"), ("device", "DEVICE_ORDINAL"),
            ("can_be_exported", "IS_LEGACY_CUDA_IPC_CAPABLE"),
            ("range_start", "RANGE_START_ADDR"), ("range_size", "RANGE_SIZE"))}}
    calls = re.findall(r'> +(\w+)\{\s*library, "(\w+)"(?:, "(\w+)")?\}',
                       " ".join((COMPONENT / "driver.hpp").read_text().split()))
    assert len(calls) > 20
    (sandbox.directory / "agree.cu").write_text("\n".join([
        '#include "driver.hpp"', "#include <cuda.h>", "#include <string_view>",
        "using namespace weft::cuda;",
        "#define TEXT(name) #name\n#define SYMBOL(name) std::string_view(TEXT(name))",
        "template <class... A, class... B> constexpr bool alike(Call<A...> *, CUresult (*)(B...))"
        " { return ((sizeof(A) == sizeof(B)) && ...); }",
        *(f"static_assert(int({ours}) == int({theirs}));" for ours, theirs in constants.items()),
        *(f'static_assert(SYMBOL({name}) == "{name}{version}" && '
          f"alike((decltype(Driver::{member}) *)nullptr, {name}));"
          for member, name, version in calls)]))
    sandbox.run([NVCC, "-std=c++17", "-I", COMPONENT, "-c", "agree.cu"], check=True)


@needs_toolkit
def test_the_kernels_assemble(sandbox):
    source = (COMPONENT / "kernels.cpp").read_text()
    head = re.search(r'"(\.version.*)"', source)[1].replace(r"\n", "\n")
    kernel = re.search(r'R"\((.*?)\)"', source, re.DOTALL)[1]
    text = head + "".join(kernel.format(size=size, bits=8 * size) for size in (8, 4, 1))
    (sandbox.directory / "kernels.ptx").write_text(text)
    sandbox.run([Path(NVCC).with_name("ptxas"), "-arch=sm_90", "kernels.ptx"], check=True)


@needs_toolkit
def test_jacobi_gives_one_right_answer_on_any_number_of_ranks(sandbox, cuda, pytestconfig):
    sandbox.run([NVCC, "-ccbin", "mpicxx", SOURCE / "examples/jacobi.cu", "-o", "jacobi"],
                check=True)
    if not pytestconfig.option.real_gpu:
        pytest.skip("it compiles, but the stand-in cannot run it")
    answers = {sandbox.mpiexec(ranks, "./jacobi", 24, env=cuda, check=True).stdout
               for ranks in (1, 2, 3)}
    assert len(answers) == 1 and "correct" in answers.pop()
