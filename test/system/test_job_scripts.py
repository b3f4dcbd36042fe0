"""Job scripts for Open MPI or MPICH: placement, files of arguments and batch systems.

The expected placements are those that Open MPI 4.1, Open MPI 5.0 and Hydra give on this hardware.
"""

import os
import re
import socket
from itertools import groupby

import pytest

from runner.cluster import PRTERUN, RSH
from runner.inspection import changed, write

# Two sockets, each with four cores of two hardware threads.
HARDWARE = {"HWLOC_SYNTHETIC": "package:2 numa:1 core:4 pu:2"}
HERE = socket.gethostname()


def as_people_save_it(text):
    """With a byte order mark, CRLF, comments, blank lines, stray blanks and no last line end."""
    lines = [f" {line.replace(' ', '  ')}\t # a remark" for line in text.splitlines()]
    return "\ufeff# made by hand\r\n\r\n" + "\r\n \r\n".join(lines)


@pytest.fixture(params=[str, as_people_save_it], ids=["clean", "untidy"])
def file(request, sandbox):
    return lambda name, text: write(sandbox.directory / name, request.param(text))


def plan(sandbox, line, env={}):
    return sandbox.run(["mpiexec", "--dry-run", *line.split()], env=HARDWARE | env,
                       check=True).stdout


def hosts(sandbox, line, env={}):
    names = re.findall(r"(?m)^rank \d+ on ([^:,]+)", plan(sandbox, line, env))
    return " ".join(f"{name}*{len(list(run))}" for name, run in groupby(names))


def cpus(sandbox, line, env={}):
    return " ".join(re.findall(r"(?:CPUs? |not )([\d,-]+|bound)", plan(sandbox, line, env)))


def output(sandbox, *words, **options):
    result = sandbox.run(["mpiexec", *words], check=True, **options)
    assert result.stderr == ""
    return sorted(result.stdout.splitlines())


def refusal(sandbox, line, env={}):
    result = sandbox.run(["mpiexec", *line.split()], env=HARDWARE | env)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    return result.stderr


# ---- Placement ----

@pytest.mark.parametrize("flags, expected", [
    ("-n 4 --map-by socket --rank-by fill --bind-to core", "0-1 2-3 8-9 10-11"),
    ("-n 4 --map-by socket --rank-by core --bind-to core", "0-1 2-3 8-9 10-11"),
    ("-n 4 --map-by socket --rank-by slot --bind-to core", "0-1 8-9 2-3 10-11"),
    ("--map-by ppr:2:socket --rank-by socket --bind-to core", "0-1 8-9 2-3 10-11"),
    ("--ppr 2:package --rank-by span --bind-to core", "0-1 8-9 2-3 10-11"),
    ("-n 6 --map-by core --rank-by socket --bind-to core", "0-1 8-9 2-3 10-11 4-5 6-7"),
    ("-n 2 --map-by PACK:PE=2:OVERS --bind-to CORE:OVERLOAD", "0-3 8-11"),
    ("-n 2 --cpus-per-proc 3", "0-5 6-11"),
    ("-n 2 --bycore --bind-to-socket", "0-7 0-7"),
    ("-n 2 --bind-to-core", "0-1 2-3"),
    ("-n 2 --bind-to l1cache", "0-1 2-3"),
    ("--cpu-set 1,2,5", "2-5,10-11 2-5,10-11 2-5,10-11"),
    ("--cpu-set 1-2,5 --bind-to core", "2-3 4-5 10-11"),
    ("-n 1 --cpu-set 1 --bind-to none", "2-3"),
    ("--cpu-list 3,4 --use-hwthread-cpus --bind-to hwthread", "3 4"),
    ("--cpu-list 5,2,1 --bind-to cpu-list:ordered", "10-11 4-5 2-3"),
    ("--map-by pe-list=5,2,1:ordered --bind-to core", "10-11 4-5 2-3"),
    ("-n 4 -bind-to user:0+2,1,4-6", "0,2 1 4-6 bound"),
    ("-n 3 -binding rr", "0 1 2"),
    ("-n 4 -bind-to core:3", "0-5 6-11 0-1,12-15 2-7"),
    ("-n 5 -bind-to hwthread:2 -map-by core:2", "0-1 4-5 8-9 12-13 2-3"),
    ("-n 3 -bind-to hwthread -map-by socket", "0 8 1"),
    ("-ppn 3 -bind-to core -map-by socket", "0-1 8-9 2-3"),
    ("-map-by socket -bind-to core -ppn 3", "0-1 8-9 2-3"),
    ("-npersocket 1 --map-by socket:PE=2", "0-3 8-11"),
    ("-npersocket 1 --map-by node --bind-to core", "0-1 8-9"),
    ("-npernode 4 --map-by ppr:1:socket", "0-7 8-15"),
    ("-n 2 --cpu-set 4-7 -bind-to rr", "8 9"),
    ("-n 2 -bind-to socket:2", "0-15 0-15"),
    ("-n 2 --mca hwloc_base_binding_policy core --mca rmaps_base_mapping_policy socket", "0-1 8-9"),
    ("-n 2 --prtemca hwloc_default_binding_policy hwthread", "0 1"),
])
def test_ranks_are_bound_as_the_other_launchers_bind_them(sandbox, flags, expected):
    assert cpus(sandbox, f"{flags} true") == expected


@pytest.mark.parametrize("flags, expected", [
    ("-H a:8,b:8 -n 6 --map-by socket:span", "a*2 b*2 a*2"),
    ("-H a:8,b:8 -n 6 --map-by core:span", "a*6"),
    ("-H a,b --map-by ppr:2:socket --rank-by span", "a*2 b*2 a*2 b*2"),
    ("-H a,b --map-by ppr:2:socket --rank-by socket:span", "a*2 b*2 a*2 b*2"),
    ("-H a,b -npernode 2 --rank-by node", "a*1 b*1 a*1 b*1"),
    ("-H a:3,b --rank-by node", "a*1 b*1 a*2"),
    ("-H a:4,b:4 -n 4 --map-by node --rank-by slot", "a*2 b*2"),
    ("-H a:2,b:2 -n 3 --bynode", "a*1 b*1 a*1"),
    ("-H localhost:2,a --nolocal", "a*1"),
    ("-H localhost:2,a --map-by slot:nolocal", "a*1"),
    ("-hosts a:2,b,c:3 -order-nodes descending", "c*3 a*2 b*1"),
    ("-hosts a,b,c -rankmap (vector,(2,1,2),(0,2,1)) -n 5", "c*2 a*1 b*1 c*1"),
    ("-hosts a,b -launcher fork", f"{HERE}*2"),
    ("--hostfile hosts --map-by seq", "b*1 a*1 b*1"),
    ("--hostfile hosts --mca rmaps seq -n 2", "b*1 a*1"),
    ("--map-by seq:file=hosts", "b*1 a*1 b*1"),
    ("--hostfile hosts", "b*5 a*1"),
    ("-f hosts", "b*4 a*1 b*1"),
    ("-f hosts -ppn 2", "b*2 a*2"),
])
def test_ranks_go_to_the_hosts_that_the_other_launchers_choose(sandbox, flags, expected):
    write(sandbox.directory / "hosts", "b slots=4\na\nb\n")
    assert hosts(sandbox, f"{flags} true") == expected


@pytest.mark.parametrize("flag", ["--rankfile Ranks", "-rf Ranks", "--map-by rankfile:FILE=Ranks"])
def test_a_rank_file_binds(sandbox, file, flag):
    file("Ranks", f"rank 1=localhost slot=1:0-2\nrank 0={HERE} slot=1,3\nrank 2 = +n0 slot = 0:*\n"
                  "rank 3=localhost slots=0:1;1:1\nrank 4=localhost slot=*\n")
    assert cpus(sandbox, f"{flag} true") == "2-3,6-7 8-13 0-7 2-3,10-11 0-15"


def test_a_rank_file_places_the_ranks_of_all_sections(sandbox, file):
    file("ranks", "rank 0=+n1 slot=0\nrank 1=A slot=0\nrank 2=c slot=1\nrank 3=c slot=2\n")
    assert hosts(sandbox, "-H ann@a,b -rf ranks -n 1 true : -n 2 true") == "b*1 ann@a*1 c*1"


@pytest.mark.parametrize("text, cause", [
    ("rank 0=localhost\n", "ranks:1: 'rank 0=localhost' is not 'rank N=HOST slot=CPUS'"),
    ("\nrank x=a slot=0\n", "ranks:2: 'x' is not a number"),
    ("rank 0=a slot=0\nrank 0=b slot=0\n", "ranks:2: rank 0 is listed twice"),
    ("rank 0=a slot=0\nrank 16000000=a slot=1\n", "ranks has no line for rank 1"),
    ("rank 0=a slot=3-1\n", "'3-1' is not a range"),
    ("rank 0=a slot=0-9999999\n", "at most 65536 CPUs"),
    ("rank 0=a slot=\n", "the CPUs are missing"),
    ("rank 0=-oProxyCommand slot=0\n", "is not a host name"),
    ("rank 0=+n1 slot=0\n", "+n1 is beyond the job's 1 hosts"),
    ("rank 0=localhost slot=8\n", "there is no core 8 to bind to"),
    ("rank 0=localhost slot=2:0\n", "there is no socket 2 to bind to"),
    ("# nothing\n", "names no rank"),
])
def test_a_bad_rank_file_is_refused(sandbox, text, cause):
    write(sandbox.directory / "ranks", text)
    assert cause in refusal(sandbox, "--dry-run -rf ranks true")


def test_displays_come_before_the_job(sandbox):
    result = sandbox.run(["mpiexec", "--display", "alloc,map", "-H", "localhost:3", "-n", 1,
                          "echo", "ran"], check=True)
    assert result.stdout.splitlines() == [
        "host localhost has 3 slots", "rank 0 on localhost, not bound: echo ran", "ran"]
    assert f"socket 1 of {HERE} has CPUs 8-15" in plan(sandbox, "--display topo true")


def test_the_reported_pid_is_that_of_mpiexec(sandbox):
    job = sandbox.start(["mpiexec", "--report-pid", "pid", "-n", 1, "true"])
    job.wait(check=True)
    assert (sandbox.directory / "pid").read_text() == f"{job.process.pid}\n"


# ---- Batch systems ----

@pytest.mark.parametrize("variable, text", [
    ("PBS_NODEFILE", "a\na\nb\na\n"),
    ("PE_HOSTFILE", "a 2 all.q@a UNDEFINED\nb 1 all.q@b 0,0:0,1\na 1 long.q@a <NULL>\n"),
    ("LSB_DJOB_HOSTFILE", "a\na\na\nb\n"),
    ("COBALT_NODEFILE", "a:3\nb\n"),
    ("LOADL_HOSTFILE", "a\na\na\nb\n"),
])
def test_a_batch_systems_host_file_is_the_allocation(sandbox, file, variable, text):
    env = {variable: file("nodes", text)}
    assert hosts(sandbox, "true", env) == "a*3 b*1"
    assert hosts(sandbox, "true", env | {"OMPI_MCA_orte_default_hostfile": "absent"}) == "a*3 b*1"
    assert hosts(sandbox, "-ppn 2 true", env) == "a*2 b*2"
    assert hosts(sandbox, "-H +n1:2 true", env) == "b*2"
    assert hosts(sandbox, "-rmk user -n 1 true", env) == f"{HERE}*1"


@pytest.mark.parametrize("env", [{"LSB_MCPU_HOSTS": "a 3 b 1 ", "LSB_HOSTS": "stale"},
                                 {"LSB_HOSTS": "a a a b"}])
def test_lsfs_variables_are_the_allocation(sandbox, env):
    assert hosts(sandbox, "true", env) == "a*3 b*1"


@pytest.mark.parametrize("flags, env, cause", [
    ("", {"PBS_NODEFILE": "absent"}, "PBS_NODEFILE: cannot read the host file absent"),
    ("", {"PE_HOSTFILE": "nodes"}, "PE_HOSTFILE: nodes:2: the number of slots is missing after b"),
    ("", {"LSB_MCPU_HOSTS": "a many"}, "LSB_MCPU_HOSTS: 'many' is not a number"),
    ("-rmk pbs", {"LSB_HOSTS": "a"}, "no allocation of pbs"),
])
def test_a_broken_allocation_is_refused(sandbox, flags, env, cause):
    write(sandbox.directory / "nodes", "a 1\nb\n")
    assert cause in refusal(sandbox, f"{flags} true", env)


# ---- Files of arguments ----

@pytest.mark.parametrize("flag", ["--app", "-configfile"])
def test_a_file_holds_the_sections(sandbox, file, flag):
    file("job", "-np 2 -env B one printenv A B\n-genv C all\n"
                "-n 1 printenv A C : -n 1 echo a#b http://c\n")
    assert output(sandbox, "-l", "-x", "A=outer", flag, "job", "-n", 9) == [
        "[0] one", "[0] outer", "[1] one", "[1] outer", "[2] all", "[2] outer", "[3] a#b http://c"]


def test_the_hosts_beside_a_file_serve_its_sections_in_order(sandbox):
    write(sandbox.directory / "hosts", "a:2\nb:2\nc:4\n")
    write(sandbox.directory / "job", "-H c:1 true\n-n 1 true\n-n 2 true\n")
    assert hosts(sandbox, "--hostfile hosts --app job") == "c*1 a*2 b*1"


@pytest.mark.parametrize("text, more, cause", [
    ("-n 1 true\n-n x true\n", "", "job:2: -n: 'x' is not a number"),
    ("--frobnicate true\n", "", "job:1: mpiexec has no flag --frobnicate"),
    ("--app job\n", "", "job:1: a file of arguments cannot name another"),
    ("-n 1 true\n-n 2\n", "", "job ends without a program"),
    ("# nothing\n", "", "job ends without a program"),
    ("-n 1 true\n", "false", "false cannot stand beside it"),
    ("-n 1 true\n", ": -n 1 false", "no other section can stand beside it"),
])
def test_a_bad_file_of_sections_is_refused(sandbox, text, more, cause):
    write(sandbox.directory / "job", text)
    assert cause in refusal(sandbox, f"--app job {more}")


def test_tune_files_set_what_nothing_else_does(sandbox, file):
    file("one", "-x A=tuned -x B = 'x#y' --mca btl_vader_eager_limit 1k\n-mca btl self,vader\n"
                "--mca mpi_leave_pinned 0 --mca orte_tag_output 1\n")
    file("two", "mpi_spin_time = 1ms\nmpi_yield_when_idle=1\n")
    words = ["--tune", "one,two", "-x", "A=typed", "--mca", "btl", "^tcp", "-n", 1]
    assert output(sandbox, *words, "printenv", "A", "B") == [
        "[1,0]<stdout>:typed", "[1,0]<stdout>:x#y"]
    shown = "".join(output(sandbox, *words, "weft_info", "--changed", "--parsable",
                           env={"WEFT_MCA_mpi_yield_when_idle": 0}))
    for fact in ("btl_sm_eager_limit:source:one:", "mpi_spin_time:source:two:", "btl:value:^tcp",
                 "mpi_yield_when_idle:value:false"):
        assert fact in shown.replace('"', "")


@pytest.mark.parametrize("text, cause", [
    ("\nbtl self\n", "tune:2: 'btl self' is not NAME = VALUE"),
    ("-np 4\n", "tune:1: a tune file takes only --mca and -x"),
    ("--mca btl\n", "tune:1: a value is missing"),
    ('-x A="b\n', 'tune:1: a " has no partner'),
    ("btl_sm_eager_limit = lots\n", "tune:1: btl_sm_eager_limit cannot be"),
    ("rmaps_base_mapping_policy = nonsense\n", "tune:1: --map-by: 'nonsense' is not one of"),
])
def test_a_bad_tune_file_is_refused(sandbox, text, cause):
    write(sandbox.directory / "tune", text)
    assert cause in refusal(sandbox, "--tune tune -n 1 true")


# ---- The ranks' environment ----

@pytest.mark.parametrize("flags, seen", [
    ("-genvlist A,C", "a - c"), ("-genvnone", "- - -"), ("-genvnone -envlist B", "- b -"),
    ("-genvlist A -envall", "a b c"), ("-envnone -genv B new -x C", "- new c"),
    ("-genvnone -genvall", "a b c"), ("-genvnone --mca mca_base_env_list A;B=new", "a new -"),
    ("-genvnone -x A*", "a - -"),
    ("--unset-env A --prepend-env B[:] x --append-env C[;] y", "- x:b c;y"),
])
def test_lists_choose_the_inherited_variables(sandbox, flags, seen):
    assert output(sandbox, *flags.split(), "-n", 1, "sh", "-c", "echo ${A--} ${B--} ${C--}",
                  env={"A": "a", "B": "b", "C": "c"}) == [seen]


def test_ranks_without_the_environment_still_get_their_parameters(sandbox, program):
    result = sandbox.mpiexec(2, "-genvnone", "--explain", program("whereabouts.c"), check=True,
                             env={"OMPI_MCA_btl_sm_eager_limit": "2k"})
    assert "eager up to 2.0 KiB" in result.stderr


@pytest.mark.parametrize("flags, command, env, lines", [
    ("-gpus-per-proc 2", "printenv CUDA_VISIBLE_DEVICES", {}, ["0,1", "2,3"]),
    ("-g 1", "printenv CUDA_VISIBLE_DEVICES", {"CUDA_VISIBLE_DEVICES": "5,3,1"}, ["3", "5"]),
    ("--index-argv-by-rank", "sh script", {}, ["sh-0", "sh-1"]),
    ("--path tools", "true", {}, ["own true"] * 2),
    ("--runtime-options exec-agent=echo", "a b", {}, ["a b"] * 2),
])
def test_flags_that_shape_a_ranks_process(sandbox, flags, command, env, lines):
    write(sandbox.directory / "script", "tr '\\0' '\\n' </proc/$$/cmdline | head -n 1")
    write(sandbox.directory / "tools/true", "#!/bin/sh\necho own true\n").chmod(0o755)
    assert output(sandbox, *flags.split(), "-n", 2, *command.split(), env=env) == lines


def test_flags_that_mpi_shows(sandbox, program):
    assert output(sandbox, "-usize", 77, "--initial-errhandler", "mpi_errors_return", "-n", 1,
                  program("launch_keys.c")) == ["77 returns"]


# ---- Open MPI's parameters and variables ----

@pytest.mark.parametrize("line", [
    "--mca io ompio", "--mca io romio321", "--mca io ^ompio", "--mca pml cm --mca mtl psm2",
    "--mca pml ucx --mca btl ^vader,tcp,openib,uct", "--mca pml ob1 --mca btl self,smcuda",
    "--mca coll basic,libnbc,tuned,self,inter", "--mca coll_hcoll_enable 0 --mca coll ^hcoll",
    "--mca osc pt2pt", "--mca mpi_warn_on_fork 0 --mca opal_cuda_support 1",
    "--mca orte_base_help_aggregate 0 --mca btl_openib_allow_ib 1",
    "--gmca plm_rsh_no_tree_spawn 1",
    "--mca oob_tcp_if_include lo --prtemca prte_silence_shared_fs 1 --pmixmca gds hash",
    "--mca rmaps_base_oversubscribe 1 --mca hwloc_base_binding_policy none",
])
def test_open_mpis_parameters_run_without_a_word(sandbox, program, line):
    assert len(output(sandbox, *line.split(), "-n", 2, program("whereabouts.c"))) == 2


def test_open_mpis_variables_place_ranks_unless_flags_do(sandbox):
    env = {"OMPI_MCA_rmaps_base_mapping_policy": "ppr:1:socket:PE=2",
           "OMPI_MCA_hwloc_base_binding_policy": "core"}
    assert cpus(sandbox, "true", env) == "0-3 8-11"
    assert cpus(sandbox, "-n 2 --map-by core true", env) == "0-1 2-3"
    assert cpus(sandbox, "-n 2 --map-by slot true", env) == "0-1 2-3"
    assert cpus(sandbox, "--bind-to none true", env) == "bound bound"
    assert cpus(sandbox, "-n 1 true", {"OMPI_MCA_rmaps_base_mapping_policy": "dist"}) == "bound"
    assert "following OMPI_MCA_hwloc_base_binding_policy" in plan(sandbox, "true", env)
    assert "passing over OMPI_MCA_hwloc_base_binding_policy" in plan(sandbox, "-bind-to rr a", env)
    assert "also follows OMPI_MCA_rmaps_base_mapping_policy" in refusal(sandbox, "-n 3 true", env)
    assert cpus(sandbox, "-n 1 true", {"PRTE_MCA_hwloc_default_binding_policy": "core"}) == "0-1"
    assert "is for mpiexec" in sandbox.run(["weft_info"], env=env).stderr
    assert changed(sandbox, env=env) == {}


# ---- Across hosts ----

ENGINES = ["hydra", pytest.param("prrte", marks=pytest.mark.skipif(not PRTERUN, reason="no PRRTE"))]


@pytest.fixture(params=ENGINES)
def across(request, cluster):
    """Runs mpiexec with each launch engine that reaches hosts by a remote shell."""
    def run(*words, env={}, **options):
        path = f"{cluster.sandbox.environment['PATH']}:{os.path.dirname(PRTERUN or '')}"
        return cluster.run(["mpiexec", "--engine", request.param, "--rsh", RSH, *words],
                           env={"PATH": path, **env}, **options)
    return run


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two CPUs")
def test_files_of_arguments_hold_on_other_hosts(sandbox, across):
    first, last = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
    write(sandbox.directory / "show", 'echo $OMPI_COMM_WORLD_RANK $(hostname) $1 $A ${B--} '
                                      '$(taskset -cp $$ | cut -d: -f2)')
    write(sandbox.directory / "ranks", "rank 0=h2 slot=0\nrank 1=h1 slot=0\nrank 2=h2 slot=*\n")
    write(sandbox.directory / "job", "-n 1 sh show one\n-n 2 -envnone sh show two\n")
    write(sandbox.directory / "tune", "-x A=tuned\n")
    result = across("--use-hwthread-cpus", "--rankfile", "ranks", "--app", "job", "--tune", "tune",
                    env={"B": "b"}, check=True)
    lines = sorted(result.stdout.splitlines())
    assert lines[:2] == [f"0 h2 one tuned b {first}", f"1 h1 two tuned - {first}"]
    assert lines[2].startswith(f"2 h2 two tuned - {first}") and lines[2].endswith(str(last))


def test_an_allocation_of_pbs_runs_an_mpi_job(sandbox, cluster, across, program):
    rename = "ip link set br0 down && ip link set br0 name eth0 up"  # As on the other hosts.
    cluster.run(["sh", "-c", rename], check=True)
    nodes = write(sandbox.directory / "nodes", "h1\nh1\nh3\n")
    result = across("--rank-by", "node", "-iface", "eth0", "--explain", program("whereabouts.c"),
                    env={"PBS_NODEFILE": nodes, "PBS_JOBID": "7.head",
                         "PBS_ENVIRONMENT": "PBS_BATCH"}, check=True)
    assert [line.split()[1] for line in sorted(result.stdout.splitlines())] == ["h1", "h3", "h1"]
    assert "btl_tcp_if_include = eth0" in result.stderr


@pytest.mark.parametrize("allocation", [
    {"LSB_MCPU_HOSTS": "h2 2 h1 1", "LSB_JOBID": 7},
    {"PE_HOSTFILE": "nodes", "JOB_ID": 7, "SGE_ROOT": "/absent", "ARC": "lx-amd64"}])
def test_other_allocations_and_open_mpis_variables_hold_across_hosts(sandbox, across, allocation):
    write(sandbox.directory / "nodes", "h2 2 all.q@h2 UNDEFINED\nh1 1 all.q@h1 UNDEFINED\n")
    variables = {"OMPI_MCA_rmaps_base_mapping_policy": "node", "OMPI_MCA_orte_tag_output": 1}
    result = across("hostname", env=allocation | variables, check=True)
    assert sorted(result.stdout.split()) == [
        "[1,0]<stdout>:h2", "[1,1]<stdout>:h1", "[1,2]<stdout>:h2"]


def test_output_flags_hold_across_hosts(sandbox, across):
    result = across("-H", "h1:2,h2", "-prepend-pattern", "%h/%r: ", "-outfile-pattern", "out.%h",
                    "--merge-stderr-to-stdout", "-print-all-exitcodes", "--stdin", "none",
                    "sh", "-c", "echo a$(cat); echo b >&2", stdin="unread", check=True)
    assert (result.stdout, result.stderr) == ("[mpiexec@head] Exit codes: [h1] 0,0\n[h2] 0\n", "")
    assert sorted((sandbox.directory / "out.h1").read_text().splitlines()) == [
        "h1/0: a", "h1/0: b", "h1/1: a", "h1/1: b"]
    assert (sandbox.directory / "out.h2").read_text() == "h2/2: a\nh2/2: b\n"


def test_stack_traces_come_from_every_host(across, program, prefix):
    if not (prefix / "lib/weft/weft-stack").exists():
        pytest.skip("this build has no libdw")
    result = across("-H", "h1,h2", "--timeout", 2, "--get-stack-traces", program("launch_keys.c"),
                    "hang")
    assert result.returncode == 124
    traces = re.findall(r"Stack trace of (rank \d on h\d).*\n(?: .*\n)*? .* wait_in_vain",
                        result.stderr)
    assert sorted(traces) == ["rank 0 on h1", "rank 1 on h2"]


def test_open_mpis_agent_may_have_arguments(sandbox, cluster):
    write(sandbox.directory / "agent", f'#!/bin/sh\necho "$@" >>used\n{RSH} "$@"\n').chmod(0o755)
    result = cluster.run(["mpiexec", "--mca", "plm_rsh_agent", "./agent -q : rsh", "-H", "h2",
                          "hostname"], check=True)
    assert result.stdout == "h2\n" and " -q h2 " in (sandbox.directory / "used").read_text()


def test_hydras_launcher_flags_reach_hosts(cluster):
    result = cluster.run(["mpiexec", "-bootstrap", "rsh", "-bootstrap-exec", RSH, "-localhost",
                          "head", "-hosts", "h1,h2", "hostname"], check=True)
    assert sorted(result.stdout.split()) == ["h1", "h2"]


@pytest.mark.parametrize("line, cause", [
    ("-H a,b --stdin 1", "across hosts only rank 0 can read standard input"),
    ("-H a,b --stdin all", "across hosts only rank 0 can read standard input"),
    ("-H a,b --engine prrte -launcher lsf", "-launcher needs the launch engine hydra"),
])
def test_what_cannot_hold_across_hosts_is_refused(sandbox, line, cause):
    assert cause in refusal(sandbox, f"--dry-run {line} true")
