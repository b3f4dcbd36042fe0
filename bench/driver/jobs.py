"""Starts the benchmark: for one figure, or as a job that sleeps until it is asked for one."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from .libraries import Library
from .rows import Setting

JOB_TIMEOUT_S = 180


class Batch(NamedTuple):
    microseconds: float
    bounce_before_ns: float
    bounce_after_ns: float


# Measures PATTERN/BYTES for so many seconds.
StandingJob = Callable[[str, float], list[Batch]]


def start_job(library: Library, setting: Setting, words: Sequence[str],
              stderr: int | IO[str] = subprocess.PIPE) -> subprocess.Popen[str]:
    tools = library.launcher().parent
    command = [str(library.launcher()), *library.flags(setting), "-n", str(setting.ranks), *words]
    environment = {**os.environ, "PATH": f"{tools}:{os.environ['PATH']}",
                   **library.environment(setting)}
    return subprocess.Popen(command, env=environment, text=True, stdin=subprocess.DEVNULL,
                            stdout=subprocess.PIPE, stderr=stderr)


def run_job(library: Library, setting: Setting, words: Sequence[str]) -> str:
    """Returns the job's output, with a line for its own duration."""
    start = time.perf_counter()
    with start_job(library, setting, words) as job:
        try:
            output, errors = job.communicate(timeout=JOB_TIMEOUT_S)
        finally:
            job.terminate()  # Unlike a kill, this lets the launcher end its ranks.
    if job.returncode != 0:
        raise subprocess.SubprocessError(f"exit status {job.returncode}\n{errors[-1000:]}")
    return f"{output}\nwall {time.perf_counter() - start}"


@contextmanager
def standing_job(library: Library, setting: Setting, program: Path) -> Iterator[StandingJob]:
    """The job takes no core between questions, so libraries can take very short turns."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="weft-rows-"))
        errors = stack.enter_context(tempfile.TemporaryFile("w+"))
        pipes = []
        for rank in range(setting.ranks):
            os.mkfifo(f"{folder}/{rank}")
            # Opened for reading too, since it would otherwise wait for the rank.
            pipes.append(stack.enter_context(open(f"{folder}/{rank}", "r+b", buffering=0)))
        job = stack.enter_context(
            start_job(library, setting, [str(program), "on-demand", folder], errors))
        stack.callback(job.terminate)

        def read_batches(key: str) -> list[Batch]:
            batches: list[Batch] = []
            for line in job.stdout or ():
                if line == "done\n":
                    return batches
                if line.startswith(f"{key} "):
                    batches.append(Batch(*map(float, line.split()[1:])))
            errors.seek(0)
            raise subprocess.SubprocessError(errors.read()[-1000:])

        def measure(key: str, seconds: float) -> list[Batch]:
            deadline = threading.Timer(JOB_TIMEOUT_S, job.terminate)
            deadline.start()
            try:
                for pipe in pipes:
                    pipe.write(f"{key} {seconds}\n".encode())
                return read_batches(key)
            finally:
                deadline.cancel()

        measure("barrier", 0)  # Returns once the job has started.
        yield measure
        for pipe in pipes:
            pipe.close()
        job.wait(JOB_TIMEOUT_S)
