"""Makes pytest the runner of all tests. CONTRIBUTING.md describes the options and fixtures."""

import signal
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest

from runner.build import SOURCE, Build
from runner.cases import BUILD, MpiFile, UnitCase, UnitFile
from runner.jobs import DEFAULT_TRANSPORTS, Sandbox

pytest_plugins = ["runner.cluster", "runner.gpu", "runner.quick"]


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("weft").addoption
    add("--build", type=Path, default=SOURCE / "build", help="the configured build tree")
    add("--no-build", action="store_true", help="test what is built and installed already")
    add("--transports", default=",".join(DEFAULT_TRANSPORTS), help="default: %(default)s")
    add("--scale-down", type=int, default=1, metavar="N", help="divide scaled() counts by N")
    add("--check", action="store_true", help="run test/mpi under mpiexec --check")
    add("--cflags", default="", help="more flags for mpicc")
    add("--run-under", default="", help="run the C and C++ cases under this, such as valgrind")
    add("--mpicc", help="compile test/mpi with this one, of MPICH or Open MPI, and run it on Weft")


def pytest_configure(config: pytest.Config) -> None:
    # Jobs would inherit a signal that nohup or a shell has set to be ignored, but not a handler.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    config.stash[BUILD] = Build(config.option.build.resolve(), config.option.cflags.split(),
                                config.option.run_under.split())


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Any:
    if file_path.suffix == ".cpp" and SOURCE / "test/unit" in file_path.parents:
        return UnitFile.from_parent(parent, path=file_path)
    if file_path.suffix == ".c" and SOURCE / "test/mpi" in file_path.parents:
        return MpiFile.from_parent(parent, path=file_path)
    return None


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Runs a test that takes `transport` once on each."""
    if "transport" in metafunc.fixturenames:
        metafunc.parametrize("transport", metafunc.config.option.transports.split(","))


def pytest_runtestloop(session: pytest.Session) -> None:
    """Builds what the selected tests need."""
    if session.config.option.no_build or session.config.option.collectonly:
        return
    build = session.config.stash[BUILD]
    units = [item for item in session.items if isinstance(item, UnitCase)]
    try:
        build.make("install" if len(units) < len(session.items) else "built-sources")
        if programs := {item.program for item in units if item.program}:
            build.make(*sorted(programs))
    except pytest.fail.Exception as failure:
        pytest.exit(str(failure), returncode=pytest.ExitCode.INTERNAL_ERROR)


def pytest_sessionfinish(session: pytest.Session, exitstatus: int) -> None:
    session.config.add_cleanup(lambda: print_totals(session.config, exitstatus))


def print_totals(config: pytest.Config, exitstatus: int) -> None:
    """A run that broke before any test failed counts as one failure."""
    reporter: Any = config.pluginmanager.get_plugin("terminalreporter")
    passed, failed, errors, skipped = (
        len(reporter.stats.get(kind, ())) for kind in ("passed", "failed", "error", "skipped"))
    failed = failed + errors or int(exitstatus != 0)
    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))


@pytest.fixture(scope="session")
def build(pytestconfig: pytest.Config) -> Build:
    return pytestconfig.stash[BUILD]


@pytest.fixture(scope="session")
def prefix(build: Build) -> Path:
    return build.prefix


@pytest.fixture(scope="session")
def source() -> Path:
    return SOURCE


@pytest.fixture(scope="session")
def program(build: Build) -> Callable[..., Path]:
    """program(path, *flags) compiles; a relative path starts at test/system/programs."""
    return lambda path, *flags: build.compile(SOURCE / "test/system/programs" / path, *flags)


@pytest.fixture
def sandbox(prefix: Path, tmp_path: Path, pytestconfig: pytest.Config) -> Iterator[Sandbox]:
    with closing(Sandbox(prefix, tmp_path, pytestconfig.option.scale_down)) as opened:
        yield opened
