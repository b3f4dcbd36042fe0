"""A job that sleeps until it is asked for a figure, so that libraries can take very short turns."""

import os
import statistics
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .libraries import Library
from .measure import JOB_TIMEOUT_S, start_job
from .rows import Setting


@contextmanager
def standing_job(library: Library, setting: Setting,
                 program: Path) -> Iterator[Callable[[str], float]]:
    """Yields a function that measures PATTERN/BYTES for a moment, in microseconds."""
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
        deadline = threading.Timer(JOB_TIMEOUT_S, job.terminate)
        deadline.start()
        stack.callback(deadline.cancel)

        def measure(key: str) -> float:
            for pipe in pipes:
                pipe.write(f"{key}\n".encode())
            batches: list[float] = []
            for line in job.stdout or ():
                if line == "done\n":
                    return statistics.median(batches)
                if line.startswith(f"{key} "):
                    batches.append(float(line.split()[1]))
            errors.seek(0)
            raise subprocess.SubprocessError(
                f"{library.name} failed in {key}:\n{errors.read()[-1000:]}")

        yield measure
        for pipe in pipes:
            pipe.close()
        job.wait()
