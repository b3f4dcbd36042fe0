#!/usr/bin/python3
"""Compares btl-openib's latency with that of Open MPI over UCX, between two ranks on one device.

By default the device is Soft-RoCE, in one boot of a QEMU guest. Run it on an idle machine.
The speed of such a guest can halve from one second to the next, so the libraries take short turns,
and each turn is compared with the other library's next to it.
"""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from driver.jobs import StandingJob, standing_job
from driver.libraries import Library, OpenMpiUcx, Weft, installed_library
from driver.rows import Setting, size_name
from driver.table import figure, lay_out

SCRIPT = Path(__file__).resolve()
SOURCE = SCRIPT.parents[1]
GUEST_PORT = "rxe0:1"
SECONDS_PER_SIZE_AND_ROUND = 3
TURN_S = 0.06  # After a sleep, the first few batches run cold.


@dataclass
class OpenMpiVerbs(OpenMpiUcx):
    port: str = GUEST_PORT

    def environment(self, setting: Setting) -> dict[str, str]:
        # On Soft-RoCE, UCX cannot connect while it checks the destinations of its datagrams.
        emulated = {"UCX_UD_VERBS_ETH_DGID_CHECK": "n"} if self.port.startswith("rxe") else {}
        return {"UCX_TLS": "rc,self", "UCX_NET_DEVICES": self.port, **emulated}


def latency_us(job: StandingJob, size: int) -> float:
    return statistics.median(batch.microseconds for batch in job(f"latency/{size}", TURN_S))


def pairs_of_one_round(programs: Sequence[tuple[Library, Path]],
                       sizes: Sequence[int]) -> Iterator[tuple[int, float, float]]:
    """Runs one job of each of two libraries. Yields a size, and its latency in each."""
    with ExitStack() as stack:
        first, second = (stack.enter_context(standing_job(library, Setting(2, "openib"), program))
                         for library, program in programs)
        for size in sizes:
            end = time.monotonic() + SECONDS_PER_SIZE_AND_ROUND
            while time.monotonic() < end:
                yield size, latency_us(first, size), latency_us(second, size)
                earlier_us = latency_us(second, size)  # The two go first in turn.
                yield size, latency_us(first, size), earlier_us


def print_table(pairs: Sequence[tuple[int, float, float]]) -> None:
    lines = [["size", "weft, us", "ucx, us", "ratio", "middle half", "pairs", "goal"]]
    for size in dict.fromkeys(pair[0] for pair in pairs):
        wefts, others = zip(*(pair[1:] for pair in pairs if pair[0] == size))
        low, ratio, high = statistics.quantiles(weft / other for weft, other in zip(wefts, others))
        lines.append([size_name(size), figure(statistics.median(wefts)),
                      figure(statistics.median(others)), f"{ratio:.2f}", f"{low:.2f}-{high:.2f}",
                      str(len(wefts)), "met" if ratio <= 1 else "MISSED"])
    print(lay_out(lines, labels=1))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("sizes", nargs="*", type=int, default=[8, 1 << 20], help="in bytes (default: 8 and 1 MiB)")
    add("--port", help="measure this port of this host, as in mlx5_0:1, and boot no guest")
    add("--rounds", type=int, default=10, help="jobs of each library (default: %(default)s)")
    add("--build", type=Path, default=SOURCE / "build", help="a tree that ./dev build has made")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or min(arguments.sizes) < 0:
        parser.error("there must be at least one round, and no size may be negative")
    if not (arguments.build / "prefix/bin/mpiexec").exists():
        parser.error(f"{arguments.build} holds no installation of Weft; run ./dev build")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    build, port = arguments.build.resolve(), arguments.port or GUEST_PORT
    params = {"btl": "self,openib", "btl_openib_if_include": port}
    libraries = [
        Weft("weft", build / "prefix", params),
        OpenMpiVerbs("ucx", installed_library("openmpi"), port=port)]
    programs = [(library, library.compile(build / "bench")) for library in libraries]
    if not arguments.port:
        # The guest caches all of the host's files but those under its working folder.
        (build / "rdma").mkdir(exist_ok=True)
        limit_s = 120 + 20 * (1 + len(arguments.sizes)) * arguments.rounds
        cache = libraries[-1].prefix.parents[2]
        return subprocess.call(
            [SOURCE / "test/rdma/rdma-vm", "--timeout", str(limit_s), "--",
             "env", f"XDG_CACHE_HOME={cache}", SCRIPT, *sys.argv[1:], "--build", build,
             "--port", port], cwd=build / "rdma")

    try:
        print_table([pair for _ in range(arguments.rounds)
                     for pair in pairs_of_one_round(programs, arguments.sizes)])
    except subprocess.SubprocessError as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    return 0


sys.exit(main())
