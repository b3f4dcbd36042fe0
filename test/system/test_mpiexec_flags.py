"""mpiexec's command line: flags, environment, hosts and binding."""

import getpass
import os
import re
import shutil
import socket
from itertools import groupby

import pytest

# Two sockets, each with two cores of two hardware threads.
EIGHT_CPUS = {"HWLOC_SYNTHETIC": "package:2 numa:1 core:2 pu:2"}


def lines_of(sandbox, *words, **options):
    result = sandbox.run(["mpiexec", *words], check=True, **options)
    assert result.stderr == ""
    return sorted(result.stdout.splitlines())


def hosts_planned(sandbox, *words, **options):
    plan = sandbox.run(["mpiexec", "--dry-run", *words, "true"], check=True, **options).stdout
    hosts = re.findall(r"^rank \d+ on ([^:,]+)", plan, re.MULTILINE)
    return " ".join(f"{host}*{len(list(run))}" for host, run in groupby(hosts))


def test_a_program_without_a_launcher_is_one_rank(sandbox, program):
    result = sandbox.run([program("whereabouts.c")], check=True)
    assert result.stdout == f"0/1 {socket.gethostname()} 1 0\n"


def test_sections_make_one_job(sandbox, program):
    where = program("whereabouts.c")
    lines = lines_of(sandbox, "-n", 1, where, ":", "-np", 2, where)
    host = socket.gethostname()
    assert lines == [f"0/3 {host} 3 0", f"1/3 {host} 3 1", f"2/3 {host} 3 1"]


def test_a_script_may_run_mpi_programs_one_after_another(sandbox, program):
    assert len(lines_of(sandbox, "-n", 3, "sh", "-c", "$0 && $0", program("whereabouts.c"))) == 6


@pytest.mark.parametrize("flags", [
    "-n 3", "--np 3", "--n=3", "-n3", "-ppn 3", "--npernode 3", "-N 3", "--map-by ppr:3:node",
    f"-H {getpass.getuser()}@localhost:3,elsewhere:0",
    "-H localhost:3", "-host localhost,127.0.0.1:2", f"--hosts {socket.gethostname()}:3",
    "--allow-run-as-root -oversubscribe --bind-to none -map-by slot -n 3 --",
    "-n 3 --mca btl=sm", "-n 3 --timeout 600s", "-n 3 --timeout=10min",
    "-n 3 --runtime-options timeout=1:00:00,report-state-on-timeout,show-progress=false",
    "-n 3 --prefix /opt/openmpi --novm -demux poll -launcher ssh -iface lo -membind none -q",
])
def test_spellings_of_three_ranks_here(sandbox, flags):
    result = sandbox.run(["mpirun", *flags.split(), "printenv", "PMI_RANK"], check=True)
    assert sorted(result.stdout.split()) == ["0", "1", "2"]


def test_scripts_find_their_rank_under_the_usual_names(sandbox):
    script = ("echo $PMI_RANK $MPI_LOCALRANKID $OMPI_COMM_WORLD_RANK $OMPI_COMM_WORLD_LOCAL_RANK "
              "$PMI_SIZE $MPI_LOCALNRANKS $OMPI_COMM_WORLD_SIZE $OMPI_COMM_WORLD_LOCAL_SIZE")
    assert lines_of(sandbox, "-n", 2, "sh", "-c", script) == ["0 0 0 0 2 2 2 2", "1 1 1 1 2 2 2 2"]


def test_variables_and_directories_reach_the_sections_they_are_for(sandbox):
    (sandbox.directory / "elsewhere").mkdir()
    show = ["sh", "-c", 'echo "$A|$B|$C|$D|$(basename "$(pwd -P)")"']
    lines = lines_of(sandbox, "-x", "A=a b=c", "-genv", "B", "all", "-x", "D", "-env", "C", "1",
                     "-n", 1, *show, ":", "-env", "B=own", "-wdir", "elsewhere", "-n", 1, *show,
                     env={"D": "inherited"})
    assert lines == [f"a b=c|all|1|inherited|{sandbox.directory.name}",
                     "a b=c|own||inherited|elsewhere"]


def test_a_program_in_the_current_directory_needs_no_path(sandbox):
    script = sandbox.directory / "a.out"
    script.write_text('#!/bin/sh\necho "$*"\n')
    script.chmod(0o755)
    assert lines_of(sandbox, "-n", 1, "a.out", "-n", "--help") == ["-n --help"]


@pytest.mark.parametrize("words, cause", [
    ("--frobnicate true", "no flag --frobnicate"),
    ("--explian true", "did you mean --explain?"),
    ("--timeout 1500ms true", "'1500ms' is not a time in whole seconds"),
    ("-n 0 true", "-n: '0' is not a number"),
    ("-n two true", "-n: 'two' is not a number"),
    ("-n", "-n: a value is missing"),
    ("-n 2", "no program"),
    ("-n 1 true :", "no program"),
    ("-n 1 true : false", "false has none"),
    ("--tag-output=yes true", "takes no value"),
    ("--bind-to shelf true", "'shelf' is not one of"),
    ("--bind-to n true", "'n' could be any of none, numa"),
    ("--map-by core:spin true", "'spin' is not one of"),
    ("--map-by dist:span true", "name its CPUs with --cpu-set"),
    ("--map-by rankfile true", "write rankfile:FILE=PATH"),
    ("--cpu-set 9999 true", "there is no core 9999"),
    ("--cpu-list 0 --bind-to cpu-list:ordered -n 2 true", "more ranks than the 1 CPUs"),
    ("--bind-to cpu-list:ordered true", "add --cpu-list"),
    ("-bind-to user:9999 -n 1 true", "cannot bind to CPU 9999"),
    ("-membind interleave:0,1 true", "numactl"),
    ("-launcher manual true", "'manual' is not one of ssh"),
    ("-n 1 --bind-to core true : -n 1 --bind-to none true", "cannot be both core and none"),
    ("--nolocal true", "no host has a slot"),
    ("--stdin 2 -n 2 true", "count from 0 to 1"),
    ("-prepend-pattern %q true", "'%q' is not one of"),
    ("-outfile-pattern /dev/null/out -n 1 true", "cannot create /dev/null/out"),
    ("--output xml true", "--tag-output"),
    ("--runtime-options stop-on-exec true", "weft_status"),
    ("--mca orte_abort_on_non_zero_status 0 true", "to hide its status"),
    ("--forward-signals SIGWINCH true", "does not pass on"),
    ("--map-by slot:PE=9999 -n 1 true", "needs 9999 CPUs"),
    ("-ppn 2 -n 3 true", "room for only 2 ranks"),
    ("--nooversubscribe -H localhost:2 -n 3 true", "room for only 2 ranks"),
    ("-H -oProxyCommand true", "is not a host name"),
    ("-f absent true", "absent: No such file"),
    ("--engine pigeon true", "not one of slurm, prrte, hydra"),
    ("--params absent.yaml true", "absent.yaml"),
    ("--mca btl_sm_eager_limit lots true", "btl_sm_eager_limit"),
])
def test_what_cannot_be_honoured_is_an_error(sandbox, words, cause):
    result = sandbox.run(["mpiexec", *words.split()])
    assert result.returncode == 1
    assert cause in result.stderr and result.stderr.count("\n") == 1


def test_the_manual_has_the_table_of_flags(sandbox, source):
    generated = sandbox.run(["mpiexec", "--print-manual"], check=True).stdout
    manual = (source / "tools/mpiexec/mpiexec.1").read_text()
    assert "hostfile" in generated
    assert f'.\n{generated}.\\" End' in manual, "run make mpiexec-manual"


def test_help_lists_each_flag_once_and_describes_any(sandbox):
    manual = sandbox.run(["mpiexec", "--print-manual"], check=True).stdout.replace("\\-", "-")
    names = re.findall(r"\\fB(-[\w-]+)", manual)
    assert len({name.lstrip("-") for name in names}) == len(names) > 150
    usage = sandbox.run(["mpiexec", "--help"], check=True).stdout
    assert set(names) <= set(re.findall(r"-[\w-]+", usage))
    assert max(map(len, usage.splitlines())) <= 80
    assert "SPAN" in sandbox.run(["mpiexec", "--help", "map-by"], check=True).stdout


@pytest.mark.parametrize("command, pattern", [
    ("mpirun.openmpi --allow-run-as-root --help all", r"(?m)(?:^ {0,3}|\|)(--?\w[\w-]*)"),
    ("mpiexec.hydra -help", r"(?m)(?:^    |/)(-\w[\w-]*)"),
])
def test_every_flag_of_the_installed_launchers_is_known(sandbox, command, pattern):
    if not shutil.which(command.split()[0]):
        pytest.skip(f"{command.split()[0]} is not installed")
    as_root = {"OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1}
    theirs = re.findall(pattern, sandbox.run(command.split(), env=as_root).stdout)
    own = re.findall(r"(?<= )-[\w-]+", sandbox.run(["mpiexec", "--help"], check=True).stdout)
    assert len(theirs) > 30
    assert {name.lstrip("-") for name in theirs} - {name.lstrip("-") for name in own} <= {
        "profile", "disable-auto-cleanup"}


def test_a_refused_flag_names_what_to_do_instead(sandbox):
    result = sandbox.run(["mpiexec", "--xterm", "0", "-n", 1, "echo", "ran"])
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("weft: --xterm: start xterm as the program")


@pytest.mark.parametrize("text", [
    b"n1 slots=2\nn2 slots=1\n",
    b"n1:2\nn2",
    b"n1\nn2\nn1\n",
    b"\xef\xbb\xbf# nodes\r\n\r\n  n1\tSlots = 2  max_slots=4 # big\r\nn2 : 1\r\n",
    b"n1 cpu=2\nn2 max-slots=1\n",
    b"n1:2, n2\n",
    b"# nodes\rn1 slots=2 # big\r\rn2\r",
    b"n[1-2]\nN1\n",
    b"n0:0\nn1 slots-max=2\nn3 slots=0\nn2\n",
    b"/* two\n hosts */ n1 sockets=2 cores=1 // big\nn2\nn3:4\n^n3\n",
])
def test_host_files_as_people_type_them(sandbox, text):
    (sandbox.directory / "hosts").write_bytes(text)
    assert hosts_planned(sandbox, "--hostfile", "hosts") == "n1*2 n2*1"


@pytest.mark.parametrize("text, cause", [
    ("n1\nn2 slots=x\n", "hosts:2: 'x' is not a number"),
    ("# nodes\rn1\r\nn2 slots=x\r", "hosts:3: 'x' is not a number"),
    ("n1 4\n", "hosts:1: '4' is not a host name; for slots write HOST:4"),
    ("n1:2 slots=3\n", "given twice"),
    ("n1 slot=3\n", "'slot=3' is not slots=N"),
    ("n1 slots=4 max_slots=2\n", "more slots than max_slots"),
    ("n1;n2\n", "not a host name"),
    ("n[3-1]\n", "not a range"),
    ("n[1-2000000000]\n", "more than 1048576 hosts"),
    pytest.param("n" + "[1]" * 20000, "over 255 characters", id="many-ranges"),
    pytest.param("n" * 60000 + "[1-999999]", "over 255 characters", id="many-long-names"),
    ("# nothing\n", "names no host"),
    ("n1:0\n", "no host has a slot"),
    ("n1:-1\n", "'-1' is not a number"),
    ("n1 /* big\nn2\n", "has no end"),
    ("n\x001\x00", "save it as UTF-8"),
    ("n1 user=-oProxyCommand\n", "is not a user name"),
    ("ann@n1\nbob@n1\n", "two users, ann and bob"),
    ("n1 port=2222\n", "give the port in ~/.ssh/config"),
])
def test_a_bad_host_file_is_refused_with_its_line(sandbox, text, cause):
    (sandbox.directory / "hosts").write_text(text)
    result = sandbox.run(["mpiexec", "--dry-run", "-f", "hosts", "true"])
    assert result.returncode == 1 and cause in result.stderr


@pytest.mark.parametrize("flags, hosts", [
    ("-H a:2,b -n 5", "a*2 b*1 a*2"),
    ("-H a:3,b:2 --map-by node", "a*1 b*1 a*1 b*1 a*1"),
    ("-H a:9,b -ppn 2", "a*2 b*2"),
    ("-H a,b --map-by ppr:3:socket", "a*6 b*6"),
    ("-H n[09-10]:2", "n09*2 n10*2"),
    ("-H n[01-02,07],b", "n01*1 n02*1 n07*1 b*1"),
    ("-H n[2:9-10,3]:2", "n09*2 n10*2 n03*2"),
    ("-H r[1:1]n[3:1-2]", "r1n001*1 r1n002*1"),
    ("-H a:2,b:2 -n 1 true : -n 2 true : -H c -n 1", "a*2 b*1 c*1"),
])
def test_ranks_are_dealt_to_slots(sandbox, flags, hosts):
    assert hosts_planned(sandbox, *flags.split(), env=EIGHT_CPUS) == hosts


@pytest.mark.parametrize("flags, hosts", [
    ("-H ann@a:2,a,b:0,c", "ann@a*3 c*1"),
    ("-H a:0,b -ppn 2", "b*2"),
    ("-H a:*,b:auto", "a*4 b*4"),
    ("-f hosts", "ann@a*2 bob@b*3 c*1"),
    ("-f hosts -H c,a", "c*1 ann@a*2"),
    ("-f hosts -H b:1", "bob@b*1"),
    ("-f hosts -H !^a,c", "bob@b*3"),
    ("--default-hostfile hosts -H +n2,+n0:1", "c*1 ann@a*1"),
    ("--default-hostfile hosts -n 1 true : -H +e:1 true : -H +e", "ann@a*1 bob@b*3 c*1"),
])
def test_host_lists_in_the_forms_of_other_launchers(sandbox, flags, hosts):
    (sandbox.directory / "hosts").write_text("a:2 user=ann\nb slots=3 username=bob\nc\n")
    assert hosts_planned(sandbox, *flags.split(), env=EIGHT_CPUS) == hosts


def test_hydras_variable_names_a_host_file(sandbox):
    (sandbox.directory / "hosts").write_text("a:2\nb\n")
    assert hosts_planned(sandbox, env={"HYDRA_HOST_FILE": "hosts"}) == "a*2 b*1"


def test_slots_come_from_a_slurm_allocation(sandbox):
    allocation = {"SLURM_JOB_ID": 1, "SLURM_JOB_NODELIST": "r[1-2]n[1,3],big",
                  "SLURM_TASKS_PER_NODE": "2(x3),1,4"}
    assert hosts_planned(sandbox, env=allocation) == "r1n1*2 r1n3*2 r2n1*2 r2n3*1 big*4"


def test_mpiexec_never_takes_itself_for_an_engine(sandbox, prefix):
    (sandbox.directory / "mpiexec.hydra").symlink_to(prefix / "bin/mpiexec")
    result = sandbox.run([prefix / "bin/mpiexec", "--dry-run", "-H", "a,b", "true"],
                         env={"PATH": sandbox.directory})
    assert result.returncode == 1 and "install the package mpich" in result.stderr


@pytest.mark.parametrize("flags, cpus", [
    ("-n 3 --bind-to core", "0-1 2-3 4-5"),
    ("-n 5 --bind-to core", "0-1 2-3 4-5 6-7 0-1"),
    ("-n 3 --bind-to hwthread", "0 1 2"),
    ("-n 3 --bind-to socket", "0-3 4-7 0-3"),
    ("-n 3 --bind-to socket --map-by core", "0-3 0-3 4-7"),
    ("-n 4 --bind-to core --map-by socket", "0-1 4-5 2-3 6-7"),
    ("--bind-to core --map-by ppr:2:socket", "0-1 2-3 4-5 6-7"),
    ("--map-by slot:PE=2", "0-3 4-7"),
    ("-n 2 --map-by numa:pe=3 --use-hwthread-cpus", "0-2 4-6"),
    ("-n 2 --map-by socket", "0-3 4-7"),
])
def test_binding_follows_the_hardware(sandbox, flags, cpus):
    plan = sandbox.run(["mpiexec", "--dry-run", *flags.split(), "true"], env=EIGHT_CPUS, check=True)
    assert re.findall(r"CPUs? ([\d,-]+)", plan.stdout) == cpus.split()


def masks(sandbox, inherited, ranks, *flags):
    show = ["sh", "-c", "echo $PMI_RANK $(grep Cpus_allowed: /proc/self/status)"]
    command = ["taskset", hex(inherited), "mpiexec", "-n", ranks, *flags, *show]
    lines = sorted(sandbox.run(command, check=True).stdout.splitlines())
    return [int(line.split()[-1].replace(",", ""), 16) for line in lines]


def test_the_inherited_mask_is_divided_only_among_ranks_that_fit(sandbox):
    cpus = [1 << cpu for cpu in sorted(os.sched_getaffinity(0))[:2]]
    both = sum(cpus)
    assert masks(sandbox, both, len(cpus)) == cpus
    assert masks(sandbox, both, 1) == [both]
    assert masks(sandbox, both, 3) == [both] * 3
    assert masks(sandbox, both, 2, "--bind-to", "none") == [both] * 2
    assert masks(sandbox, cpus[-1], 1, "--bind-to", "core") == [cpus[-1]]


def test_bindings_are_reported_when_asked_for(sandbox):
    cpu = max(os.sched_getaffinity(0))
    result = sandbox.run(["taskset", "-c", cpu, "mpiexec", "-n", 1, "--bind-to", "core",
                          "--report-bindings", "true"], check=True)
    assert result.stderr == f"weft: rank 0 on {socket.gethostname()} is bound to CPU {cpu}\n"


def test_memory_without_cpus_of_its_own_is_no_place_for_a_rank(sandbox):
    with_fast_memory = {"HWLOC_SYNTHETIC": "package:2 [numa] [numa] core:4 pu:1"}
    plan = lines_of(sandbox, "--dry-run", "-n", 2, "--map-by", "numa", "true", env=with_fast_memory)
    assert "0-3" in plan[0] and "4-7" in plan[1]
