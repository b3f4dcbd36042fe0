"""Standard input, output and error under mpiexec."""

import calendar
import os
import pty
import re
import select
import socket
import subprocess
import sys
import time
from collections import Counter

import pytest

from runner.jobs import DEFAULT_TIMEOUT_S
from runner.waiting import eventually


def test_only_rank_0_reads_standard_input(sandbox):
    result = sandbox.mpiexec(3, "sh", "-c", 'echo "$PMI_RANK:$(cat)"', stdin="text", check=True)
    assert sorted(result.stdout.split()) == ["0:text", "1:", "2:"]


@pytest.mark.parametrize("target, expected", [
    ("2", "0: 1: 2:text"), ("all", "0:text 1:text 2:text"), ("none", "0: 1: 2:")])
def test_standard_input_can_go_to_other_ranks(sandbox, target, expected):
    result = sandbox.mpiexec(3, "--stdin", target, "sh", "-c", 'echo "$PMI_RANK:$(cat)"',
                             stdin="text", check=True)
    assert sorted(result.stdout.split()) == expected.split()


def test_a_rank_that_is_late_for_shared_input_holds_up_no_other(sandbox):
    script = """mkfifo turn; seq 500000 | mpiexec --stdin all -n 1 sh -c 'cksum; echo >turn' : \\
        -n 1 sh -c 'read _ <turn; cksum' : -n 1 true; seq 500000 | cksum"""
    sums = sandbox.run(["sh", "-c", script], check=True).stdout.splitlines()
    assert len(sums) == 3 and len(set(sums)) == 1


def test_lines_stay_whole_however_they_are_written(sandbox):
    # Lines longer than a pipe, in writes that end anywhere.
    script = 'yes $(printf %0100000d 0 | tr 0 $PMI_RANK) | head -n 20 | dd bs=999 status=none'
    result = sandbox.mpiexec(4, "sh", "-c", script, check=True)
    assert Counter(result.stdout.splitlines()) == {digit * 100000: 20 for digit in "0123"}


def test_unfinished_lines_of_two_ranks_are_not_joined(sandbox):
    assert sandbox.mpiexec(2, "printf", "half", check=True).stdout == "half\nhalf"


def test_one_ranks_bytes_pass_unchanged_and_need_no_memory(sandbox):
    script = "mpiexec -n 1 head -c 96M /dev/zero | cmp - /dev/zero"
    result = sandbox.run(["sh", "-c", script], memory_mib=64)
    assert f"EOF on - after byte {96 << 20}," in result.stderr


@pytest.mark.parametrize("flag, output, errors", [
    ("--tag-output", "[1,0]<stdout>:a\n[1,0]<stdout>:b\n", "[1,0]<stderr>:c\n"),
    ("-l", "[0] a\n[0] b\n", "[0] c\n"),
    ("--output=tag", "[1,0]<stdout>: a\n[1,0]<stdout>: b\n", "[1,0]<stderr>: c\n"),
    ("--output=rank,merge", "[0]<stdout>: a\n[0]<stdout>: b\n[0]<stdout>: c\n", ""),
    ("-prepend-pattern=%r.%p.%g%% ", "0.0.0% a\n0.0.0% b\n", "0.0.0% c\n"),
    ("--merge-stderr-to-stdout", "a\nb\nc\n", ""),
])
def test_lines_can_be_labelled(sandbox, flag, output, errors):
    result = sandbox.mpiexec(1, flag, "sh", "-c", "printf 'a\\nb\\n'; echo c >&2", check=True)
    assert (result.stdout, result.stderr) == (output, errors)


def test_output_can_go_to_a_file_for_each_rank(sandbox):
    sandbox.mpiexec(2, "--output-filename", "logs", "sh", "-c", "echo $PMI_RANK; echo oops >&2",
                    check=True)
    folder = sandbox.directory / "logs/1/rank.1"
    assert [(folder / name).read_text() for name in ("stdout", "stderr")] == ["1\n", "oops\n"]


@pytest.mark.parametrize("flags, form", [
    ("--timestamp-output --tag-output", "%a %b %d %H:%M:%S %Y[1,0]<stdout>:a"),
    ("--output timestamp", "[%a %b %d %H:%M:%S %Y]<stdout>: a")])
def test_lines_can_have_the_time(sandbox, flags, form):
    line = sandbox.mpiexec(1, *flags.split(), "echo", "a", env={"TZ": "UTC"}, check=True).stdout
    assert abs(calendar.timegm(time.strptime(line.strip(), form)) - time.time()) < 120


@pytest.mark.parametrize("flags, files, shown", [
    ("--output dir=d", {"d/1/rank.1/stdout": "1\n", "d/1/rank.0/stderr": "e\n"}, "01ee"),
    ("--output-directory 1%:nocopy", {"1%/1/rank.1/stdout": "1\n"}, ""),
    ("--output file=d/f:nocopy,tag", {"d/f.1.1.err": "[1,1]<stderr>: e\n"}, ""),
    ("--output-filename d --tag-output", {"d/1/rank.0/stdout": "[1,0]<stdout>:0\n"}, ""),
    ("-outfile-pattern o.%r -l", {"o.0": "[0] 0\n", "o.1": "[1] 1\n"}, "01[[]]ee"),
    ("--output-filename d:nojobid,copy", {"d/rank.1/stdout": "1\n"}, "01ee"),
    ("-errfile-pattern e", {"e": "e\ne\n"}, "01"),
    ("-output-from 1", {}, "1e"),
])
def test_output_goes_where_the_flags_say(sandbox, flags, files, shown):
    (sandbox.directory / "e").write_text("from an earlier job\n")
    result = sandbox.mpiexec(2, *flags.split(), "sh", "-c", "echo $PMI_RANK; echo e >&2",
                             check=True)
    assert {name: (sandbox.directory / name).read_text() for name in files} == files
    assert "".join(sorted(result.stdout + result.stderr)).strip() == shown


def test_lines_stay_whole_in_a_file_that_all_streams_share(sandbox):
    script = """line=$(printf %09000d 0 | tr 0 $PMI_RANK)
        for to in 1 2; do yes $line | head -n 20 | dd bs=999 status=none >&$to & done; wait"""
    sandbox.mpiexec(3, "-outfile", "all", "-errfile", "all", "sh", "-c", script, check=True)
    lines = (sandbox.directory / "all").read_text().splitlines()
    assert Counter(lines) == {digit * 9000: 40 for digit in "012"}


def test_more_files_than_are_kept_open_lose_nothing(sandbox):
    sandbox.mpiexec(140, "-outfile-pattern", "%R.out", "-errfile-pattern", "%R.err", "sh", "-c",
                    "for to in 1 2 1 2; do echo $PMI_RANK >&$to; done", check=True)
    assert [file.read_text() for file in sorted(sandbox.directory.glob("*.*"))] == [
        f"{rank}\n" * 2 for rank in range(140) for _ in range(2)]


def test_exit_codes_are_listed_and_quiet_hides_the_verdict(sandbox):
    result = sandbox.mpiexec(1, "-print-all-exitcodes", "-q", "sh", "-c", "echo last; exit 3")
    here = socket.gethostname()
    assert (result.returncode, result.stdout, result.stderr) == (
        3, f"last\n[mpiexec@{here}] Exit codes: [{here}] 768\n", "")


def test_a_time_out_can_print_stack_traces(sandbox, program, prefix):
    if not (prefix / "lib/weft/weft-stack").exists():
        pytest.skip("this build has no libdw")
    result = sandbox.mpiexec(1, "--timeout", 1, "--get-stack-traces", "sh", "-c", "$0 hang; true",
                             program("launch_keys.c", "-g"))
    assert result.returncode == 124
    assert re.search(r"wait_in_vain at launch_keys.c:7\n +#\d+ +main at", result.stderr)


def test_a_late_reader_loses_nothing(sandbox):
    # The reader starts only when the ranks have ended, with more unread than one pipe holds.
    script = """mkfifo over
        mpiexec -n 3 sh -c 'exec 9>over; yes | head -n 30000; echo >&9' |
        { exec 9<>over; read _ <&9; read _ <&9; read _ <&9; wc -l; }"""
    assert sandbox.run(["sh", "-c", script], check=True).stdout == "90000\n"


def test_a_reader_who_comes_after_a_failed_job_loses_nothing(sandbox):
    script = """mkfifo late; exec 9<>late
        mpiexec -n 1 sleep 600 : -n 1 sh -c 'yes | head -n 40000; exit 4' >late
        exec 8<late 9>&-; wc -l <&8"""
    assert sandbox.run(["sh", "-c", script]).stdout == "40000\n"


def test_a_stalled_reader_does_not_keep_a_broken_job_alive(sandbox):
    script = """mkfifo unread; exec 9<>unread
        exec mpiexec -n 1 yes : -n 1 sh -c 'yes | head -n 30000; exit 4' >unread"""
    result = sandbox.run(["sh", "-c", script], memory_mib=64)
    assert result.returncode == 4 and "rank 1" in result.stderr


@pytest.mark.parametrize("ending, status, cause", [
    ("| head -n 1", 141, "Broken pipe"), (">/dev/full", 1, "No space left")])
def test_output_that_cannot_be_written_ends_the_job(sandbox, ending, status, cause):
    result = sandbox.run(["bash", "-o", "pipefail", "-c", f"mpiexec -n 2 yes {ending}"])
    assert result.returncode == status
    assert cause in result.stderr and result.stderr.count("\n") == 1


def test_closed_standard_streams_do_no_harm(sandbox, program):
    sandbox.run(["sh", "-c", "mpiexec -n 2 $0 <&- >&- 2>&-", program("whereabouts.c")], check=True)


def test_on_a_terminal_a_prompt_shows_before_its_answer(sandbox):
    keyboard, terminal = pty.openpty()
    script = "test -t 1 && printf 'Status? ' && read status && exit $status"
    with subprocess.Popen(["mpiexec", "-n", "1", "sh", "-c", script], env=sandbox.environment,
                          stdin=terminal, stdout=terminal, stderr=terminal) as job:
        try:
            assert select.select([keyboard], [], [], DEFAULT_TIMEOUT_S)[0]
            assert os.read(keyboard, 100) == b"Status? "
            os.write(keyboard, b"9\n")
            assert job.wait(DEFAULT_TIMEOUT_S) == 9
        finally:
            job.kill()
            os.close(keyboard)
            os.close(terminal)


@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", 'exec "$@" >>log', "sh"]])
def test_lines_that_were_not_flushed_survive_an_abort(sandbox, program, wrapper):
    result = sandbox.mpiexec(2, *wrapper, program("habits.c"), "log")
    text = (sandbox.directory / "log").read_text() if wrapper else result.stdout
    assert sorted(text.splitlines()) == ["after MPI_Init"] + ["before MPI_Init"] * 2


def test_lines_of_an_unsynchronised_iostream_survive_an_abort(sandbox, program):
    assert sandbox.mpiexec(1, program("killed_after_cout.cpp")).stdout == "step 1\n"


def test_pythons_lines_survive_an_abort(sandbox, prefix):
    script = f"""import ctypes, os, signal
ctypes.CDLL("{prefix}/lib/libmpi_abi.so").MPI_Init(None, None)
print("step")
os.kill(os.getpid(), signal.SIGKILL)"""
    assert sandbox.mpiexec(1, sys.executable, "-c", script).stdout == "step\n"


def test_a_progress_bar_comes_through_and_joins_no_other_line(sandbox):
    # The bar never rests for long.
    bar = "until [ -e done ]; do printf .; sleep 0.01; done; echo"
    other = "until [ -e go ]; do sleep 0.01; done; echo whole line"
    job = sandbox.start(sandbox.mpiexec_command(1, "sh", "-c", bar,
                                                ":", "-n", 1, "sh", "-c", other))
    eventually(lambda: job.stdout)
    (sandbox.directory / "go").touch()
    eventually(lambda: "whole line\n" in job.stdout)
    (sandbox.directory / "done").touch()
    assert re.fullmatch(r"\.+\nwhole line\n\.*\n", job.wait(check=True).stdout)


def test_a_full_disk_under_output_files_fails_the_job(sandbox):
    folder = sandbox.directory / "logs/1/rank.1"
    folder.mkdir(parents=True)
    (folder / "stdout").symlink_to("/dev/full")
    result = sandbox.mpiexec(2, "--output-filename", "logs", "sh", "-c", "echo line; true")
    assert result.returncode == 1
    assert "cannot write logs/1/rank.1/stdout: No space left" in result.stderr


@pytest.mark.parametrize("command", [
    "mpiexec -n 1 printf x", "mpiexec --version", "mpiexec --dry-run true", "weft_info --version",
    "weft_status", "weft_status --json", "weft_tune --help", "weft_btl_check --help",
    "mpicc -show", "mpicc --help", "mpicc --showme:version"])
def test_no_tool_succeeds_when_its_output_is_lost(sandbox, command):
    result = sandbox.run(["sh", "-c", f"{command} >/dev/full"])
    assert result.returncode != 0 and result.stderr != ""
