"""The tests of test/gpu, which run on a stand-in for CUDA's driver unless --real-gpu is given."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from .build import SOURCE, Build, checked_output
from .cases import BUILD, MpiCase, MpiFile

FOLDER = SOURCE / "test/gpu"
SHIM = FOLDER / "on_device.h"
# The cases of test/mpi that the shim runs again, by file. These patterns name those left out: they
# bound the host's memory, which the shim's copies exceed, or have little to do with buffers.
RERUN = {
    "point_to_point": r"sleeps|sigpipe",
    "datatypes": r"contents|constructor|memory|temporary|external32",
    "type_maps": r"sizes_and_bounds|external32",
    "requests": r"finalize|freed|generalized|long_array",
    "buffered": r"^$",
    "large_messages": r"^(?!sizes_around|a_buffer_that|hundreds)",
    "collectives": r"^(?!\w*_calls_give|calls_cross|lengths_on|many_outstanding)",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("weft").addoption("--real-gpu", action="store_true",
                                      help="run test/gpu on this host's CUDA driver")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Any:
    if file_path == SHIM:
        return Reruns.from_parent(parent, path=file_path)
    if file_path.suffix == ".c" and file_path.parent == FOLDER:
        return DeviceFile.from_parent(parent, path=file_path)
    return None


def stand_in_folder(build: Build) -> Path:
    """Where the stand-in is, as libcuda.so.1. It is compiled unless an earlier run's holds."""
    files = sorted((FOLDER / "stand_in").iterdir())
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files))
    library = build.directory / "test-programs" / digest.hexdigest()[:16] / "libcuda.so.1"
    if not library.exists():
        library.parent.mkdir(parents=True, exist_ok=True)
        checked_output(["g++", "-std=c++20", "-O2", "-shared", "-fPIC", "-fvisibility=hidden",
                        f"-Wl,-soname,{library.name}", "-o", library,
                        *(path for path in files if path.suffix == ".cpp")])
    return library.parent


def driver_environment(config: pytest.Config) -> dict[str, str]:
    if not config.option.real_gpu:
        return {"LD_LIBRARY_PATH": str(stand_in_folder(config.stash[BUILD]))}
    return {name: value for name, value in os.environ.items()
            if name.startswith("CUDA_") or name == "LD_LIBRARY_PATH"}


@pytest.fixture(scope="session")
def cuda(pytestconfig: pytest.Config) -> dict[str, str]:
    """The environment in which a program finds the driver."""
    return driver_environment(pytestconfig)


class DeviceCase(MpiCase):
    def setup(self) -> None:
        self.environment = driver_environment(self.config)
        flags = () if self.source.parent == FOLDER else ("-include", str(SHIM))
        if flags:  # Each of the many random samples costs an allocation and several kernels.
            self.environment["TEST_SCALE_DOWN"] = str(max(20, self.config.option.scale_down))
        self.program = self.config.stash[BUILD].compile(self.source, *flags)


class DeviceFile(MpiFile):
    case_type = DeviceCase


class Reruns(DeviceFile):
    def collect(self) -> Iterator[MpiCase]:
        for name, left_out in RERUN.items():
            yield from self.cases_in(SOURCE / f"test/mpi/{name}.c", left_out)
