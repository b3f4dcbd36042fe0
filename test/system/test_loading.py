"""Finding and loading components, sound and faulty."""

import json
import shutil

import pytest

from runner.inspection import PROGRAMS, build_probe, in_one_line, info, write


@pytest.fixture
def folder(sandbox):
    """A folder that is on component_path."""
    path = sandbox.directory / "components"
    path.mkdir()
    sandbox.environment |= {"WEFT_MCA_component_path": str(path),
                            "PROBE_LOG": str(write(sandbox.directory / "log", ""))}
    return path


@pytest.fixture
def job(sandbox, program):
    return lambda *words, **options: sandbox.mpiexec(3, *words, program("whereabouts.c"), **options)


def events(sandbox):
    return set((sandbox.directory / "log").read_text().split())


def compiled_with(*flags):
    return lambda sandbox, folder: build_probe(sandbox, folder, *flags)


def text_file(sandbox, folder):
    return write(folder / "weft_btl_probe.so", "no library\n" * 20)


def truncated(sandbox, folder):
    file = build_probe(sandbox, folder)
    file.write_bytes(file.read_bytes()[:5000])
    return file


def lacking_a_dependency(sandbox, folder):
    sandbox.run(["cc", "-shared", "-x", "c", "/dev/null", "-o", "libgone.so"], check=True)
    return build_probe(sandbox, folder, "-L.", "-Wl,--no-as-needed", "-lgone")


FAULTS = {
    "no-library": (text_file, "not a shared library"),
    "truncated": (truncated, "truncated"),
    "no-symbol": (compiled_with("-DENTRY=other"), "does not export the symbol weft_component_v1"),
    "no-dependency": (lacking_a_dependency, "libgone.so"),
    "unresolved": (compiled_with("-Dweft_because=weft_absent"), "undefined symbol: weft_absent"),
    "newer-major": (compiled_with("-DENTRY=weft_component_v2"), "newer interface version 2"),
    "misnamed": (compiled_with('-DNAME="other"'), "must be named weft_btl_other.so"),
    "no-size": (compiled_with("-DCOMPONENT_SIZE=0"), "struct_size"),
    "no-functions": (compiled_with("-DBTL_SIZE=8"), "reach, reserve, commit and poll"),
    "fails-its-query": (compiled_with("-DFAIL_THE_QUERY"), "there is no such cable"),
    "fails-to-open": (compiled_with("-DFAIL_TO_OPEN"), "failed to open: the cable is unplugged"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_component_is_skipped_unless_it_was_asked_for(sandbox, folder, job, fault):
    make, cause = FAULTS[fault]
    file = make(sandbox, folder)

    skipped = job(check=True)
    assert skipped.stdout.count("\n") == 3 and skipped.stderr.count("\n") == 1
    assert f"skipping the component {file}: " in skipped.stderr and cause in skipped.stderr

    asked = job(params={"btl": "self,sm,probe"})
    assert asked.returncode != 0 and asked.stdout == ""
    assert str(file) in asked.stderr and asked.stderr.count(cause) == 1

    assert job(params={"btl": "^probe"}, check=True).stderr == ""
    if fault != "fails-to-open":
        listed = info(sandbox)["btl-probe"]
        assert not listed["usable"] and cause in listed["reason"] and listed["path"] == str(file)


def test_a_component_with_shorter_structs_loads(sandbox, folder, job):
    """What lies beyond each struct's stated size would abort the job, or refuse the value."""
    build_probe(sandbox, folder, "-DBEYOND_THE_END", "-DBTL_SIZE=offsetof(weft_btl, arm)",
                "-DCOMPONENT_SIZE=offsetof(weft_component, close)")
    result = job("--explain", params={"btl_probe_depth": 7, "mpi_spin_time": 0}, check=True)
    assert "not probe: label none" in result.stderr and events(sandbox) == {"loaded", "opened"}


def test_weft_info_shows_a_dropped_component_without_opening_it(sandbox, folder):
    file = build_probe(sandbox, folder)
    listing = info(sandbox, "--mca", "btl_probe_mode", "B")
    assert listing["btl-probe"] == {"kind": "btl", "name": "probe", "path": str(file),
                                    "priority": 95, "usable": True, "reason": ""}
    assert listing["btl_probe_mode"]["value"] == "b" and events(sandbox) == {"loaded"}


@pytest.mark.parametrize("selection", ["^probe", "self,sm"])
def test_an_excluded_component_is_never_loaded(sandbox, folder, job, selection):
    build_probe(sandbox, folder)
    assert job(params={"btl": selection, "btl_probe_label": "x"}, check=True).stderr == ""
    assert events(sandbox) == set()


@pytest.mark.parametrize("params", [{}, {"btl": "^openib"}, {"btl_tcp_priority": 60}])
def test_a_job_on_one_host_opens_no_network_transport(job, params):
    log = job(params={"btl_base_verbose": 1, **params}, check=True).stderr
    assert "btl: using sm" in log and "btl: not using tcp" in log and "btl: using tcp" not in log


def test_the_search_takes_component_path_then_home_and_never_the_working_folder(sandbox, folder):
    build_probe(sandbox, sandbox.directory)
    assert "btl-probe" not in info(sandbox, "--mca", "component_path", f":{folder}:")
    at_home = build_probe(sandbox, sandbox.home / ".local/lib/weft")
    assert info(sandbox)["btl-probe"]["path"] == str(at_home)
    named = build_probe(sandbox, folder)
    assert info(sandbox)["btl-probe"]["path"] == str(named)


def test_a_relative_folder_starts_at_its_file_or_where_mpiexec_runs(sandbox, job):
    build_probe(sandbox, sandbox.directory / "project/plugins")
    write(sandbox.directory / "project/run.yaml", "component_path: plugins")
    asked = ["--wdir", sandbox.home, "--mca", "btl", "sm,probe"]
    assert job(*asked, "--params", "project/run.yaml", check=True).stderr == ""
    assert job(*asked, "--mca", "component_path", "project/plugins", check=True).stderr == ""
    assert job(*asked, env={"WEFT_MCA_component_path": "project/plugins"}, check=True).stderr == ""


def test_weft_info_says_how_a_component_must_be_named(sandbox, folder, prefix):
    shutil.copy(prefix / "lib/libweft.so", folder / "libdependency.so")
    file = build_probe(sandbox, folder)
    for name in ("libweft_btl_probe.so", "btl_probe.so", "weft_btl_probe.so.1"):
        file = file.rename(folder / name)
        said = sandbox.run(["weft_info"], check=True).stderr
        assert said.count("\n") == 1 and f"{file} is a" in said and "weft_<kind>_<name>.so" in said
    (folder / "weft_btl_probe.so").symlink_to(file)
    assert info(sandbox)["btl-probe"]["usable"]


def test_a_broken_file_does_not_hide_a_sound_one_of_its_name(sandbox, folder, job, prefix):
    broken = write(folder / "weft_btl_sm.so", "")
    result = job(params={"btl": "self,vader"}, check=True)
    assert result.stderr == f"weft: skipping the component {broken}: it is not a shared library\n"


def test_a_missing_folder_gets_one_warning(job):
    stderr = job(params={"component_path": "/no/such/folder"}, check=True).stderr
    assert stderr.count("\n") == 1 and "/no/such/folder" in stderr


def test_with_no_transport_the_error_names_both_ranks_and_what_was_tried(sandbox, folder, program):
    build_probe(sandbox, folder)
    result = sandbox.mpiexec(2, program("whereabouts.c"), params={"btl": "self,probe"})
    said = in_one_line(result.stderr)
    assert result.returncode != 0 and said.count("no transport joins rank 0 on") == 1
    for part in ("and rank 1 on", "probe: label none", "sm: left out by btl=self,probe"):
        assert part in said


def build_private_mpi(sandbox):
    compiler = sandbox.run(["mpicc", "--showme:command"], check=True).stdout.split()
    sandbox.run([*compiler, f"-I{sandbox.prefix}/include", PROGRAMS / "private_mpi.c", "-o",
                 "private", "-ldl"], check=True)
    return sandbox.directory / "private"


def test_all_works_under_rtld_local(sandbox, folder, prefix, transport):
    build_probe(sandbox, folder)
    selection = {"btl": f"self,probe,{transport}"}
    result = sandbox.mpiexec(3, build_private_mpi(sandbox), prefix / "lib/libmpi_abi.so.1",
                             transport=transport, params=selection, check=True)
    assert (result.stdout, result.stderr) == ("3\n" * 3, "") and "opened" in events(sandbox)


def test_a_moved_installation_finds_its_own_files(sandbox, prefix):
    moved = sandbox.directory / "moved here"
    shutil.copytree(prefix, moved, symlinks=True)
    write(moved / "etc/weft/params.yaml", "btl_base_verbose: 1")

    listing = json.loads(sandbox.run([moved / "bin/weft_info", "--json"], check=True).stdout)
    assert {each["path"].rpartition("/")[0] for each in listing["components"]} == {
        f"{moved}/lib/weft"}
    result = sandbox.run([moved / "bin/mpiexec", "-n", 2, build_private_mpi(sandbox),
                          moved / "lib/libmpi_abi.so.1"], env={"LD_DEBUG": "files"}, check=True)
    assert result.stdout == "2\n2\n" and f"using sm, priority 80, from {moved}/" in result.stderr
    assert f"{prefix}/lib" not in result.stderr


def test_a_failed_start_fails_again_and_starts_nothing_more(sandbox, program):
    result = sandbox.run([program("second_try.c")], env={"WEFT_MCA_btl": "absent"}, check=True)
    first, second = result.stdout.splitlines()
    assert "absent" in first and first == second
