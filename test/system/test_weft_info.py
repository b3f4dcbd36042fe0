"""weft_info, and mpiexec --explain."""

import json
import os
import re

import pytest

from runner.inspection import build_probe, changed, in_one_line, info, write


@pytest.fixture
def shown(sandbox):
    return lambda *words: sandbox.run(["weft_info", *words], check=True).stdout


def names_in(text):
    return set(re.findall(r"(?m)^(\w+) =", text))


def parameters_of(listing):
    return {name: each["value"] for name, each in listing.items() if "value" in each}


def test_the_overview_has_version_abi_paths_and_components(shown, prefix):
    text = shown()
    version = shown("--version").split()[-1]
    assert re.search(rf"Weft: +{version}\n.*\nStandard ABI: +1\.0\nPrefix:\s+{prefix}\n", text)
    assert re.search(rf"(?m)^btl +sm +{version} +80 +yes +Shared memory", text)
    assert re.search(rf"(?m)^boot +pmi +{version} +50 +no +PMI_FD is not set", text)
    assert names_in(text) == set()


def test_a_parameter_has_value_help_type_default_and_source(sandbox, shown):
    write(sandbox.directory / "run.yaml", "btl:\n  sm:\n    eager_limit: 4096")
    text = in_one_line(shown("--params", "run.yaml", "--changed"))
    assert text.startswith("btl_sm_eager_limit = 4KiB Largest message")
    assert text.endswith("type: size, 0 to 64MiB default: 64KiB source: run.yaml:3 "
                         "also: btl_vader_eager_limit")


def test_filters_choose_parameters(sandbox, shown):
    everything = set(parameters_of(info(sandbox)))

    def starting(start):
        return {name for name in everything if name.startswith(start)}

    assert names_in(shown("--all")) == names_in(shown("--param", "all", "all")) == everything
    assert names_in(shown("--param", "btl")) == starting("btl")
    assert names_in(shown("--param", "mpi")) == starting("mpi_")
    assert names_in(shown("--param", "btl", "sm")) == starting("btl_sm_")
    assert names_in(shown("--param", "btl", "vader", "--level", 9)) == starting("btl_sm_")
    assert names_in(shown("EAGER_limit", "--param", "btl", "self")) == {"btl_self_eager_limit"}
    assert names_in(shown("polling", "sleeps")) == {"mpi_spin_time"}
    assert names_in(shown("--changed")) == set()


def test_filters_choose_counters_and_events_too(shown):
    def instruments(*words):
        return dict(re.findall(r"(?m)^(\w+) \((\w+)\)$", shown(*words)))

    assert instruments("posted_receives") == {"pml_weft_posted_receives": "level",
                                              "pml_weft_posted_receives_peak": "highwatermark"}
    assert instruments("--param", "pml")["pml_weft_throttled"] == "event"
    assert all(name.startswith("btl_") for name in instruments("--param", "btl"))
    assert instruments("--mca", "pml_weft_flow_window", "4k", "--changed") == {}


@pytest.mark.parametrize("words, message", [
    (["--param", "blt"], 'no kind "blt"; there are accelerator, boot'),
    (["--param", "btl", "smm"], 'no btl component "smm"; there are'),
    (["btl_sm_eager_limt"], "did you mean btl_sm_eager_limit?"),
    (["preconect"], "did you mean mpi_preconnect?"),
    (["eager_limt"], "btl_sm_eager_limit or btl_tcp_eager_limit?"),
    (["zebra"], "nothing like it"),
    (["--param"], "--param needs KIND"),
    (["--mca", "btl"], "--mca needs NAME VALUE"),
    (["--json", "--yaml"], "only one of"),
    (["--jsno"], "unknown option --jsno"),
    (["--mca", "btl_sm_priority", "high"], "btl_sm_priority cannot be"),
    (["--params", "absent.yaml"], "absent.yaml: cannot read"),
])
def test_a_bad_command_line_is_explained(sandbox, words, message):
    result = sandbox.run(["weft_info", *words])
    assert (result.returncode, result.stdout) == (1, "") and message in result.stderr


def test_output_that_cannot_be_written_is_an_error(sandbox):
    result = sandbox.run(["sh", "-c", "weft_info --yaml >/dev/full"])
    assert result.returncode == 1 and "No space left" in result.stderr


@pytest.mark.parametrize("flag", ["--all", "--help"])
def test_text_fits_80_columns_but_for_a_path_that_is_longer(shown, flag):
    assert [line for line in shown(flag).splitlines() if len(line) > 80 and " " in line] == []


def test_json_has_exactly_the_promised_fields(shown):
    listing = json.loads(shown("--json", "--mca", "btl", "^sm", "--mca", "btl_self_priority", 7))
    assert list(listing) == ["components", "parameters", "counters", "events", "traits"]
    assert {tuple(each) for each in listing["counters"]} == {("name", "class", "help")}
    assert {tuple(each) for each in listing["events"]} == {("name", "fields", "help")}
    assert {tuple(each) for each in listing["components"]} == {
        ("kind", "name", "path", "priority", "usable", "reason")}
    assert {tuple(each) for each in listing["parameters"]} == {
        ("name", "value", "default", "source", "help")}
    transports = {each["name"]: each for each in listing["components"] if each["kind"] == "btl"}
    assert transports["self"]["priority"] == 7 and transports["self"]["usable"] is True
    assert transports["sm"]["usable"] is False and "btl=^sm" in transports["sm"]["reason"]
    limit, = (each for each in listing["parameters"] if each["name"] == "btl_sm_eager_limit")
    assert (limit["value"], limit["default"], limit["source"]) == (65536, 65536, "default")
    assert all(each["help"] for each in listing["parameters"])


@pytest.mark.parametrize("label, expected", [
    (b"a\xffb", "a\ufffdb"), (b"cut \xe2\x82", "cut \ufffd"), (b"\xc0\xaf", "\ufffd\ufffd")])
def test_json_stays_valid_for_text_that_is_not_utf8(sandbox, label, expected):
    build_probe(sandbox, sandbox.home / ".local/lib/weft")
    listing = info(sandbox, "--mca", "btl_probe_label", os.fsdecode(label))
    assert listing["btl_probe_label"]["value"] == expected


@pytest.mark.parametrize("label", ["", "null", ' #a: "b" \\ \n\t{c}, \x01\x7f é 😀 '])
def test_yaml_reads_back_to_the_same_values(sandbox, shown, label):
    build_probe(sandbox, sandbox.home / ".local/lib/weft")
    settings = {"btl": "^tcp,openib", "btl_sm_eager_limit": 1025, "mpi_timeout": "1.5min",
                "btl_sm_single_copy": "no", "btl_sm_priority": -3, "btl_probe_label": label,
                "coll_tuned_bcast": "chain bytes>1k,basic", "coll_tuned_reduce": ""}
    flags = [word for pair in settings.items() for word in ("--mca", *pair)]
    values = parameters_of(info(sandbox, *flags))
    assert values["btl_probe_label"] == label

    write(sandbox.directory / "all.yaml", shown("--yaml", *flags))
    assert changed(sandbox, "--params", "all.yaml") == values
    write(sandbox.directory / "few.yaml", shown("--yaml", "--changed", *flags))
    assert changed(sandbox, "--params", "few.yaml") == {name: values[name] for name in settings}


def test_a_job_runs_quietly_on_the_whole_yaml(sandbox, shown, program):
    write(sandbox.directory / "all.yaml", shown("--yaml"))
    result = sandbox.mpiexec(2, "--params", "all.yaml", program("whereabouts.c"), check=True)
    assert result.stderr == ""


def test_parsable_lines_are_laid_out_like_those_of_ompi_info(shown, prefix):
    assert f"path:prefix:{prefix}\n" in shown("--parsable")
    lines = shown("--param", "btl", "sm", "--parsable", "--mca", "btl_sm_eager_limit", "1k")
    assert "mca:btl:sm:param:btl_sm_eager_limit:value:1024\n" in lines
    assert all(line.startswith("mca:btl:sm:") for line in lines.splitlines())


@pytest.mark.parametrize("text, status, message", [
    ("btl: {sm: {priority: 3}}", 0, "run.yaml is valid"),
    ("\nbtl_sm_priority: high", 1, "run.yaml:2: btl_sm_priority cannot be"),
    ("btl_sm_priorty: 3", 1, "run.yaml:1: unknown parameter btl_sm_priorty; did you mean"),
    ("btl: ^sm\nbtl_sm_priority: high", 1, "run.yaml:2: btl_sm_priority cannot be"),
    ("btl: smm", 1, 'run.yaml:1: btl names "smm"'),
])
def test_check_judges_the_file_alone(sandbox, text, status, message):
    write(sandbox.directory / "run.yaml", text)
    result = sandbox.run(["weft_info", "--check", "run.yaml"],
                         env={"WEFT_MCA_btl": "self", "WEFT_MCA_stray": 1})
    assert result.returncode == status and message in result.stdout + result.stderr


def test_check_lists_every_problem_in_the_order_of_the_lines(sandbox):
    lines = ["mpi_spin_time: long", "pml: ^weft", "btl_tcp_priority: high", "btl: ^smm",
             "btl_sm_priorty: 1", "component_path: absent", "btl_sm_eager_limit: lots",
             "coll: tunde", "btl_sm_priority: low", "mpi_preconnect: maybe"]
    write(sandbox.directory / "run.yaml", "\n".join(lines))
    result = sandbox.run(["weft_info", "--check", "run.yaml"])
    assert (result.returncode, result.stdout) == (1, "") and "10 problems" in result.stderr
    assert list(map(int, re.findall(r"run.yaml:(\d+)", result.stderr))) == list(range(1, 11))


def test_it_says_why_single_copy_is_unavailable(sandbox, program):
    result = sandbox.run([program("without_single_copy.c"), "weft_info"], check=True)
    assert 'process_vm_readv fails with "Operation not permitted"' in in_one_line(result.stdout)
    sm = info(sandbox, "--mca", "btl_sm_single_copy", "off")["btl-sm"]
    assert sm["usable"] and "btl_sm_single_copy is false" in sm["reason"]


def test_it_says_why_openib_is_unusable(sandbox):
    if "btl-openib" not in info(sandbox):
        pytest.skip("btl-openib was not built")
    openib = info(sandbox, "--mca", "btl_openib_if_include", "absent0")["btl-openib"]
    assert not openib["usable"] and re.search("device|port", openib["reason"])


def test_the_manual_has_every_option_of_the_help(shown, prefix):
    manual = (prefix / "share/man/man1/weft_info.1").read_text().replace("\\-", "-")
    options = set(re.findall(r"--\w+", shown("--help")))
    assert len(options) > 9 and {option for option in options if option not in manual} == set()


def test_explain_prints_transports_and_collectives_once(sandbox, program, transport):
    result = sandbox.mpiexec(4, "--explain", program("whereabouts.c"), transport=transport,
                             check=True)
    said = in_one_line(result.stderr)
    other = "tcp" if transport == "sm" else "sm"
    for part in ("4 ranks on 1 host", "each rank, to itself: self (priority 100)",
                 f"each rank, to the same host: {transport} (priority",
                 f"no {other}: left out by btl=self,{transport} from command line",
                 "tuned (priority 30)", "no hier: loaded only if the job spans hosts"):
        assert said.count(part) == 1
    assert max(map(len, result.stderr.splitlines())) <= 80


def test_explain_shows_ranks_that_differ(sandbox, program):
    app = program("whereabouts.c")
    result = sandbox.mpiexec(
        2, "--explain", app, ":", "-n", 1, "-env", "WEFT_MCA_btl", "tcp", app, check=True,
        env={"WEFT_MCA_btl": "sm,tcp", "WEFT_MCA_btl_tcp_if_include": "lo"})
    said = in_one_line(result.stderr)
    assert re.search(r"ranks 0-1, to rank 2: tcp .*? not sm: it does not use sm", said)
    assert "rank 0, to rank 1: sm" in said and "rank 2, to the same host: tcp" in said


def test_explain_works_without_a_launcher(sandbox, program):
    result = sandbox.run([program("whereabouts.c")], env={"WEFT_MCA_mpi_explain": 1}, check=True)
    assert "1 rank on 1 host, with boot single" in result.stderr


def test_explain_stays_short_across_hosts_that_lack_the_parameter_file(sandbox, cluster, program):
    write(sandbox.directory / "run.yaml", "mpi_explain: yes\nbtl: ^openib")
    result = cluster.mpiexec("h1:4,h2:4,h3:4", "--params", "run.yaml", "--wdir", sandbox.home,
                             program("whereabouts.c"), check=True)
    said = in_one_line(result.stderr)
    for part in ("12 ranks on 3 hosts", "h2: ranks 4-7", "each rank, to the same host: sm",
                 "each rank, to other hosts: tcp", "not sm: it is on another host",
                 "hier (priority 70)", "no sm: it spans hosts"):
        assert said.count(part) == 1
    assert result.stderr.count("\n") < 30


def test_explain_shows_the_odd_rank_of_a_job_that_it_samples(sandbox, program):
    app = program("eager.c")
    result = sandbox.mpiexec(39, "--explain", app, 0, 0, ":", "-n", 1,
                             "env", "WEFT_MCA_btl_sm_eager_limit=1k", app, 0, 0, check=True)
    said = in_one_line(result.stderr)
    assert "rank 39, to the same host: sm (priority 80), eager up to 1.0 KiB" in said
    assert "ranks 0-38, to the same host: sm" in said and "up to 32 ranks" in said
