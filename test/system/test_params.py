"""Parameters: their sources, the ways to write them, bad ones, and their effect on a job."""

import re
import shutil
import sys

import pytest

from runner.inspection import build_probe, changed, in_one_line, info, write


@pytest.fixture
def read(sandbox):
    """The values that a file with this text sets."""
    return lambda text: changed(sandbox, "--params", write(sandbox.directory / "run.yaml", text))


@pytest.fixture
def refusal(sandbox):
    """What mpiexec says of a file with this text. It must start nothing, and take little."""
    def run(text):
        if text is not None:
            write(sandbox.directory / "run.yaml", text)
        limited = ["prlimit", "--cpu=1", "mpiexec", "-n", 2, "--params", "run.yaml", "echo", "ran"]
        result = sandbox.run(limited, memory_mib=128)
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
        return result.stderr
    return run


@pytest.fixture
def job(sandbox, program):
    return lambda *words, ranks=2, **options: sandbox.mpiexec(
        ranks, *words, program("whereabouts.c"), check=True, **options)


def test_each_source_overrides_those_before_it(sandbox, prefix):
    copy = sandbox.directory / "copy"
    shutil.copytree(prefix, copy, symlinks=True)
    environment = {"PATH": copy / "bin"}
    words = []

    def current():
        parameter = info(sandbox, *words, env=environment)["btl_sm_priority"]
        return parameter["value"], parameter["source"]

    assert current() == (80, "default")
    site = write(copy / "etc/weft/params.yaml", "btl_sm_priority: 1")
    assert current() == (1, f"{site}:1")
    user = write(sandbox.home / ".config/weft/params.yaml", "btl:\n  sm:\n    priority: 2")
    assert current() == (2, f"{user}:3")
    for number, name in enumerate("abc", 3):
        write(sandbox.directory / name, f"btl_sm_priority: {number}")
    environment["WEFT_PARAMS"] = "a:b"
    assert current() == (4, "b:1")
    words += ["--params", "c"]
    assert current() == (5, "c:1")
    environment["WEFT_MCA_btl_sm_priority"] = 6
    assert current() == (6, "environment (WEFT_MCA_btl_sm_priority)")
    words[:0] = ["--mca", "btl_vader_priority", 7]
    assert current() == (7, "command line (--mca)")


def test_ranks_keep_the_precedence_and_need_not_see_the_file(sandbox, program):
    write(sandbox.directory / "run.yaml", "btl_sm: {eager_limit: 1k, priority: 1}\nmpi_timeout: 1h")
    result = sandbox.mpiexec(
        2, "--params", "run.yaml", "--mca", "mpi_timeout", "2h", "--wdir", sandbox.home,
        "weft_info", "--changed", "--parsable", check=True,
        env={"WEFT_MCA_btl_sm_priority": 2, "WEFT_MCA_mpi_timeout": "3h"})
    for line in ("eager_limit:value:1024", 'eager_limit:source:"run.yaml:1"',
                 "btl_sm_priority:value:2", "mpi_timeout:value:2h"):
        assert result.stdout.count(line + "\n") == 2


@pytest.mark.parametrize("text", [
    "btl:\n  select: [self, sm]\n  sm:\n    eager_limit: 2k\nmpi:\n  preconnect: yes\n",
    "btl: self,sm\nbtl_sm_eager_limit: 2048\nmpi_preconnect: 1",
    "btl:\n- self\n- sm\nbtl_sm: {eager_limit: '2 KiB'}\nmpi: {preconnect: \"ON\"}\n",
    "\ufeff# Saved on Windows\r\n---\r\nbtl: 'self, sm' # both\r\nbtl_sm_eager_limit: 2kb\r\n"
    "mpi_preconnect: True\r\n...\r\n",
    "btl: [self, sm]\ncoll:\npml: {}\nbtl_tcp:\n---\nbtl_sm_eager_limit: 2K\nmpi_preconnect: on",
    "# Bare CR\rbtl: self,sm\rbtl_sm_eager_limit: 2k\rmpi_preconnect: on\r",
    '{"btl": ["self", "sm"], "btl_sm_eager_limit": 2048, "mpi_preconnect": true}',
], ids=["nested", "flat", "mixed", "windows", "empty-sections", "bare-cr", "json"])
def test_files_as_people_type_them_mean_the_same(read, text):
    assert read(text) == {"btl": ["self", "sm"], "btl_sm_eager_limit": 2048, "mpi_preconnect": True}


@pytest.mark.parametrize("text", ["", "\n", "\ufeff", "---\n", "# none\n", "btl:\n  sm:\nmpi:\n"])
def test_an_empty_file_sets_nothing(read, text):
    assert read(text) == {}


@pytest.mark.parametrize("name, value, spellings", [
    ("btl_sm_eager_limit", 16384, ["16384", "16k", "16 KiB", "16kb", "16KB", "0x4000"]),
    ("btl_sm_eager_limit", 3 << 19, ["1.5M", "1536 k"]),
    ("mpi_preconnect", True, ["true", "YES", "On", "1"]),
    ("btl_sm_single_copy", False, ["FALSE", "no", "oFF", "0"]),
    ("mpi_timeout", 90 * 10**9, ["90s", "1.5 min", "90000ms", "90"]),
])
def test_spellings_of_a_value_agree_quoted_or_not(read, name, value, spellings):
    for spelling in spellings:
        assert read(f"{name}: {spelling}") == read(f'{name}: "{spelling}"') == {name: value}


def test_a_value_may_follow_on_later_lines(read):
    text = "coll_tuned_bcast:\n  chain ranks=2,\n  tree\nbtl_tcp_if_include:\n  'eth0:1'"
    assert read(text) == {"coll_tuned_bcast": ["chain ranks=2", "tree"],
                          "btl_tcp_if_include": ["eth0:1"]}


def test_anchors_share_settings(read):
    text = "btl:\n  sm: &small {eager_limit: 1k, priority: 5}\n  self: {<<: *small, priority: 6}"
    assert read(text) == {"btl_sm_eager_limit": 1024, "btl_sm_priority": 5,
                          "btl_self_eager_limit": 1024, "btl_self_priority": 6}


@pytest.mark.parametrize("text, parts", [
    ("btl:\n  sm:\n    eager_limit: lots", [":3: btl_sm_eager_limit", '"lots"', "16 KiB"]),
    ("btl_sm_eager_limit: 1G", [":1: btl_sm_eager_limit", "0 to 64MiB"]),
    ("btl_sm_eager_limit: -1", [":1: btl_sm_eager_limit", "0 to 64MiB"]),
    ("btl_sm_eager_limit: 16.000", [":1: btl_sm_eager_limit", "16384"]),
    ("btl_sm_eager_limit: 99999999999999999999", [":1: btl_sm_eager_limit", "a size"]),
    ("btl_sm_eager_limit:", [":1: btl_sm_eager_limit has no value"]),
    ("btl_tcp_eager_limit: lots", [":1: btl_tcp_eager_limit", "a size"]),
    ("\nmpi_preconnect: maybe", [":2: mpi_preconnect", "true, yes, on, 1"]),
    ("mpi_spin_time: 30", [":1: mpi_spin_time", "30s"]),
    ("pml: ^weft", [":1: pml", "leaves no component"]),
    ("btl_tcp_if_include: lo eth0", [":1: btl_tcp_if_include", "put commas"]),
    ("btl:\n  sm:\n    eager_limit:4k", [':3: expected "name: value"', "space after the colon"]),
    ("btl_sm:\n  eager_limit:4k\n  priority:3", [":2: ", "space after the colon"]),
    ("btl_sm:\n  eager_limit:4k\n  priority: 3", ["line 2, put a space after the colon"]),
    ("btl_sm: {eager_limit:4k}", [":1: ", "space after the colon"]),
    ("btl_tcp_if_include: lo\n  btl_sm_priority=3", [":2: ", 'in place of "="']),
    ("btl: [self, smm]", [':1: btl names "smm"', "self, sm"]),
    ("btl: sm,^tcp", [":1: btl", "either"]),
    ("btl_tcp_if_include: [lo, 10.1.0.0/99]", [":1: btl_tcp_if_include", "no subnet"]),
    ("coll_tuned_bcast: fastest", [":1: coll_tuned_bcast", "tree, chain"]),
    ("btl: [self, sm\nmpi_preconnect: true", ["broken YAML"]),
    ("btl: self\nmpi_preconnect: 'true\n", [":2: broken YAML"]),
    ("btl:\n  sm:\n\tpriority: 1\n  self: {}", ["line 3 is indented with a tab"]),
    ("btl:\u00a0sm\nmpi_preconnect: true", ["line 1 has a no-break space"]),
    ("btl: sm\nmpi_preconnect:true", [':2: expected "name: value"', "mpi_preconnect:true"]),
    ("btl_sm_priority = 3", [':1: expected "name: value"']),
    ("btl: sm\nbtl: tcp", [":2: btl is set twice", "line 1"]),
    ("btl_sm_priority: 1\nbtl: {sm: {priority: 1}}", [":2: btl_sm_priority is set twice"]),
    ("btl_sm_priority: 1\nbtl_vader_priority: 2", [":2: btl_vader_priority is set twice"]),
    (None, ["No such file"]),
])
def test_a_bad_file_stops_the_job_and_names_the_place(refusal, text, parts):
    message = refusal(text)
    assert message.startswith("weft: run.yaml:")
    assert [part for part in parts if part not in message] == []


def test_a_bad_value_stops_a_program_that_has_no_launcher(sandbox, program):
    result = sandbox.run([program("whereabouts.c")], env={"WEFT_MCA_btl_sm_eager_limit": "lots"})
    assert result.returncode != 0 and result.stdout == ""
    assert "environment (WEFT_MCA_btl_sm_eager_limit): btl_sm_eager_limit cannot" in result.stderr
    assert "MPI_ERR_OTHER" not in result.stderr


def test_a_long_start_up_error_is_printed_to_its_end(sandbox, program):
    variables = {"WEFT_MCA_btl": "absent", "WEFT_MCA_component_path": "/far" * 200}
    assert "it takes any of" in sandbox.run([program("whereabouts.c")], env=variables).stderr


def nested_aliases(levels):
    lines = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(levels)]
    return "\n".join(["a0: &a0 [x]", *lines])


@pytest.mark.parametrize("text, limit", [
    ("#" * (257 << 10), "256 KiB"),
    ("a: " + "[" * 100_000, "16 levels"),
    ("a: " + "{a: " * 17 + "1" + "}" * 17, "16 levels"),
    (nested_aliases(12), "10000 keys and values"),
    (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 5000}]", "1 MiB"),
], ids=["size", "brackets", "sections", "aliases", "long-aliases"])
def test_a_file_past_a_limit_is_refused_in_bounded_time_and_memory(refusal, text, limit):
    assert f"limit of {limit}" in refusal(text)


def test_an_endless_file_is_refused(sandbox):
    result = sandbox.run(["weft_info", "--check", "/dev/zero"], timeout_s=5)
    assert result.returncode == 1 and "limit of 256 KiB" in result.stderr


def test_an_unknown_name_gets_one_warning_with_the_nearest(sandbox, job):
    write(sandbox.directory / "run.yaml", "btl:\n  sm:\n    eager_limt: 1k")
    assert job("--params", "run.yaml", ranks=4).stderr == (
        "weft: run.yaml:3: unknown parameter btl_sm_eager_limt; did you mean btl_sm_eager_limit?\n")


def test_an_unknown_name_that_only_the_ranks_see_gets_one_warning(job):
    stderr = job("env", "WEFT_MCA_mpi_preconect=1", ranks=4).stderr
    assert stderr.count("\n") == 1 and "did you mean mpi_preconnect?" in stderr


@pytest.mark.parametrize("selection", ["", "^tcp,openib", "self,sm"])
def test_parameters_of_excluded_or_unused_components_get_no_warning(job, selection):
    params = {"btl": selection, "btl_tcp_eager_limit": "1k", "coll_hier_priority": 5}
    assert job(params=params).stderr == ""


@pytest.mark.parametrize("name, hint", [
    ("smm", "did you mean sm?"), ("opnib", "did you mean openib?"), ("infiniband", "self, sm")])
def test_a_misspelt_exclusion_gets_one_warning(job, name, hint):
    stderr = job(params={"btl": f"^{name}"}).stderr
    assert stderr.count("\n") == 1 and f'leaves out "{name}"' in stderr and hint in stderr


def test_excluding_what_only_other_installations_have_is_quiet(job):
    assert job(params={"btl": "^uct,ofi,openib", "coll": "^hcoll,han", "pml": "^ucx,cm",
                       "boot": "^pmix"}).stderr == ""


def test_open_mpi_variables_count_below_every_source_of_wefts(sandbox, job):
    variables = {"OMPI_MCA_btl_vader_eager_limit": 2048, "OMPI_MCA_btl": "^openib"}
    limit = info(sandbox, env=variables)["btl_sm_eager_limit"]
    assert (limit["value"], limit["source"]) == (
        2048, "environment (OMPI_MCA_btl_vader_eager_limit)")
    assert "eager up to 2.0 KiB" in job("--explain", env=variables).stderr
    write(sandbox.home / ".config/weft/params.yaml", "btl: ^tcp")
    assert changed(sandbox, env=variables | {"WEFT_MCA_btl_sm_eager_limit": 512}) == {
        "btl": ["^tcp"], "btl_sm_eager_limit": 512}


@pytest.mark.parametrize("variables, remark", [
    ({"opal_cuda_support": "true"}, "OMPI_MCA_opal_cuda_support has no effect"),
    ({"btl": "self,usnic"}, 'passed over: environment (OMPI_MCA_btl): btl names "usnic"'),
    ({"btl_vader_single_copy_mechanism": "xpmem"}, 'cannot be "xpmem"'),
    ({"btl": "^vader,tcp,openib,uct"}, "would leave ranks no way to reach each other"),
    ({"btl": "openib,vader,self", "mca_base_component_path": "/absent", "mtl": "psm2"},
     "OMPI_MCA_mtl has no effect"),
])
def test_open_mpi_variables_that_weft_cannot_use_do_no_harm(sandbox, job, program, variables,
                                                            remark):
    env = {f"OMPI_MCA_{name}": value for name, value in variables.items()}
    assert job(env=env).stderr == ""
    assert sandbox.run([program("whereabouts.c")], env=env, check=True).stderr == ""
    assert remark in sandbox.run(["weft_info"], env=env, check=True).stderr


def test_a_list_of_transports_that_makes_way_for_ucx_keeps_wefts_own(sandbox, job):
    def left_out(*words, **variables):
        listing = info(sandbox, *words, env=variables)
        return {name for name in listing if "left out" in (listing[name].get("reason") or "")}

    assert left_out(OMPI_MCA_btl="^tcp,openib,ofi") == {"btl-tcp"}
    assert left_out("--mca", "pml=ucx", "--mca", "btl=^vader,tcp,openib") == set()
    # A variable is weaker than a flag, and a list that can be obeyed is.
    for words, variables in (([], {"OMPI_MCA_pml": "ucx"}), (["--mca", "pml=ucx"], {})):
        assert "btl-sm" in left_out(*words, "--mca", "btl=self,tcp", **variables)
    write(sandbox.directory / "tune", "pml = ucx\nbtl = self\n")
    assert job("--tune", "tune").stderr == ""


@pytest.mark.parametrize("mechanism", ["none", "cma"])
def test_open_mpis_switch_for_single_copy_works(sandbox, mechanism):
    sm = info(sandbox, "--mca", f"btl_vader_single_copy_mechanism={mechanism}")["btl-sm"]
    assert ("mechanism is none" in sm["reason"]) == (mechanism == "none")


def test_open_mpi_names_work(sandbox, job):
    params = {"btl": "self,vader,tcp", "pml": "ob1", "btl_vader_eager_limit": 4096,
              "btl_tcp_if_include": "lo", "mpi_preconnect_all": 1, "mpi_yield_when_idle": 1,
              "coll_sync_barrier_before": 1, "coll_sync_barrier_after": 2,
              "mca_base_component_path": sandbox.home}
    assert job(params=params).stderr == ""
    said = in_one_line(job("--explain", params=params).stderr)
    for effect in ("same host: sm (priority 80), eager up to 4.0 KiB", "mpi_preconnect = true",
                   "sync (priority", f"component_path = {sandbox.home}"):
        assert effect in said
    others = {"btl": "^openib", "pml": "ucx", "mpi_preconnect_mpi": 1, "btl_tcp_if_exclude": "lo"}
    assert job(params=others).stderr == ""
    assert "btl: using sm" in job(params={"btl_base_verbose": 100}).stderr


@pytest.mark.parametrize("name", [
    "coll_tuned_allreduce_algorithm", "rmaps_base_mapping_polcy", "opal_set_max_sys_limits"])
def test_open_mpi_names_that_may_matter_get_one_warning(job, name):
    stderr = job(params={name: 0}).stderr
    assert stderr.count("\n") == 1 and f"unknown parameter {name}" in stderr


@pytest.mark.parametrize("params, carrier", [
    ({}, "sm"),
    ({"btl": "tcp"}, "tcp"),
    ({"btl": "^sm,openib"}, "tcp"),
    ({"btl": "sm,tcp"}, "sm"),
    ({"btl": "sm,tcp", "btl_tcp_priority": 90}, "tcp"),
    ({"btl_tcp_priority": 90}, "tcp"),
    ({"btl": "^openib", "btl_sm_priority": 1}, "tcp"),
])
def test_selection_and_priority_decide_what_carries_the_traffic(job, params, carrier):
    summary = job(params={"mpi_summary": 1, "btl_tcp_if_include": "lo", **params}).stderr
    assert set(re.findall(r"\b(sm|tcp) \d+ \(", summary)) == {carrier}


@pytest.mark.parametrize("limit, outcome", [(2000, "eager"), (1999, "waited")])
def test_the_eager_limit_decides_whether_a_send_waits(sandbox, program, transport, limit, outcome):
    for name, peer in ((transport, 1), ("self", 0)):
        result = sandbox.mpiexec(2, program("eager.c"), 2000, peer, transport=transport,
                                 params={f"btl_{name}_eager_limit": limit}, check=True)
        assert result.stdout == outcome + "\n"


def test_a_text_reaches_the_ranks_as_it_is(sandbox, job):
    build_probe(sandbox, sandbox.home / ".local/lib/weft")
    label = "a:b%20 $(x) 'é'"
    result = job("--explain", params={"btl_probe_label": label})
    assert f"not probe: label {label}\n" in result.stderr


def test_ranks_that_disagree_about_collectives_are_stopped(sandbox, program):
    app = program("whereabouts.c")
    result = sandbox.mpiexec(1, app, ":", "-n", 1, "env", "WEFT_MCA_coll_tuned_bcast=chain", app)
    assert result.returncode != 0 and "rank 1 has coll_tuned_bcast=chain" in result.stderr


def test_every_profile_is_installed_and_valid(sandbox, source, prefix):
    built = info(sandbox)
    for profile in (source / "etc/profiles").iterdir():
        installed = prefix / "etc/weft/profiles" / profile.name
        assert installed.read_text() == profile.read_text()
        if "btl-openib" in built or "openib" not in profile.read_text():
            sandbox.run(["weft_info", "--check", installed], check=True)


@pytest.mark.parametrize("profile", ["benchmark", "debug", "ethernet", "shared-host"])
def test_a_job_runs_under_a_profile(job, prefix, profile):
    result = job("--params", prefix / f"etc/weft/profiles/{profile}.yaml")
    assert result.stdout.count("\n") == 2


def test_the_site_file_sets_nothing_and_shows_true_defaults(sandbox, source, prefix):
    assert (prefix / "etc/weft/params.yaml").exists()
    assert changed(sandbox, "--params", source / "etc/params.yaml") == {}
    text = re.sub(r"(?m)^#(?!#)", "", (source / "etc/params.yaml").read_text())
    defaults = info(sandbox)
    selection = [] if "btl-openib" in defaults else ["--mca", "btl", "^openib"]
    shown = changed(sandbox, "--params", write(sandbox.directory / "all.yaml", text), *selection)
    del shown["btl"]
    assert len(shown) > 5 and shown == {name: defaults[name]["default"] for name in shown}


@pytest.mark.parametrize("missing", [[], ["btl_openib", "boot_pmix"]], ids=["as-built", "fewer"])
def test_the_reference_is_current(sandbox, source, prefix, missing):
    copy = sandbox.directory / "copy"
    shutil.copytree(prefix, copy, symlinks=True)
    for name in missing:
        (copy / f"lib/weft/weft_{name}.so").unlink(missing_ok=True)
    committed = (source / "docs/parameters.md").read_text()
    page = write(sandbox.directory / "page.md", committed.replace("| `btl_sm_priority`", "| stale"))
    sandbox.run([sys.executable, source / "tools/weft_info/reference.py", copy / "bin/weft_info",
                 page], check=True)
    assert page.read_text() == committed, "run `make -C build reference`"
