"""Compares Weft with other MPI libraries on two cores. Run it on an idle machine."""

import argparse
import os
import sys
from pathlib import Path

from . import libraries, plot, rows, table
from .measure import ANYWHERE, FAR, NEAR, Results, measure

EXAMPLES = """examples:
  ./dev bench                             every row, in about ten minutes
  ./dev bench sm/latency/8 -l weft -t 1   one row, Weft alone, for a second
  ./dev bench stream tcp sm/bcast/3000    all stream rows, all TCP rows, and a size of your own
  ./dev bench sm -l weft -l /opt/old -l weft:btl_sm_eager_limit=4KiB
  ./dev bench sm/latency/8 -l weft -l weft-mpich -l weft-openmpi    the cost of the foreign ABIs
  ./dev bench --sweep sm/latency sm/stream
"""
SECONDS_PER_ROW_AND_LIBRARY = 1.2
REDUCE_LOOP_LIBRARIES = [
    "weft", "weft:coll_sync_barrier_before=100", "weft:coll_sync_barrier_before=1000",
    "ob1", "ob1:coll_sync_barrier_before=1000"]


def usual_far_ns() -> float:
    """On an EPYC a line takes under 100 ns, or over 150. Other makes are slower even when near."""
    return 130 if "AuthenticAMD" in Path("/proc/cpuinfo").read_text() else 220


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__, epilog=EXAMPLES,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("rows", nargs="*", help="parts of the names of rows; by default all")
    add("-l", "--library", action="append", metavar="NAME[:PARAM=VALUE...]",
        help=f"weft, {', '.join(libraries.OTHER_LIBRARIES)}, bare or a prefix of Weft; "
             "repeatable; by default all")
    add("-t", "--seconds", type=float, help="the time to spend, though one round always runs")
    add("--markdown", action="store_true", help="print the table as Markdown")
    add("--far-ns", type=float, default=usual_far_ns(),
        help="cores count as far if a cache line takes longer (default: %(default)s)")
    add("--weft", type=Path, default=Path("build/prefix"), help="the prefix that 'weft' means")
    add("--output", type=Path, default=Path("build/bench"), help="for programs and plots")
    add("--list", action="store_true", help="list the rows")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--sweep", action="store_true",
         help="plot 0 B to 64 MiB for the given patterns (default: sm/latency)")
    mode("--reduce-loop", action="store_true",
         help="compare credits with coll/sync in a loop of MPI_Reduce with a late rank")
    return parser.parse_intermixed_args()


def save_plots(results: Results, sweeps: dict[str, dict[int, rows.Row]], folder: Path) -> None:
    for curve, sizes in sweeps.items():
        for placement in (NEAR, FAR, ANYWHERE):
            title = f"{curve} {placement}".strip()
            if picture := plot.draw(results, title, sizes, placement):
                path = folder / f"{title.replace('/', '-').replace(' ', '-')}.svg"
                path.write_text(picture)
                print(f"bench: drew {path}", file=sys.stderr)


def main() -> int:
    arguments = parse_arguments()
    names = ["weft", *libraries.OTHER_LIBRARIES, "bare"]
    sweeps = {}
    if arguments.reduce_loop:
        names, selected = REDUCE_LOOP_LIBRARIES, rows.REDUCE_LOOP_ROWS
    elif arguments.sweep:
        sweeps = {curve: rows.sweep(curve) for curve in arguments.rows or ["sm/latency"]}
        selected = [row for sizes in sweeps.values() for row in sizes.values()]
    else:
        selected = rows.select(arguments.rows)
    if arguments.list:
        print(*(row.name for row in selected), sep="\n")
        return 0
    if len(os.sched_getaffinity(0)) < libraries.CORES:
        raise SystemExit(f"bench: needs {libraries.CORES} cores")

    chosen = [libraries.find(name, arguments.weft.resolve()) for name in arguments.library or names]
    results = Results(chosen, arguments.far_ns)
    budget_s = arguments.seconds or SECONDS_PER_ROW_AND_LIBRARY * len(selected) * len(chosen)
    measure(results, selected, budget_s, arguments.output.resolve())
    print(table.render(results, selected, arguments.markdown))
    save_plots(results, sweeps, arguments.output)
    return 1 if results.failed else 0


sys.exit(main())
