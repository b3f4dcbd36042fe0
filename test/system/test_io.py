"""Files on storage that is full, forbidden or unreliable, and in jobs that span hosts."""

import array
import os

import pytest

HOSTS = "h1:2,h2"
# Even root then has only the permissions of a file's owner.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.getuid() == 0)


@pytest.fixture
def storage(program):
    return program("storage.c", "-rdynamic")


def check_finished(result, ranks):
    assert result.returncode == 0 and result.stderr == "", result.stderr
    assert result.stdout.count("finished") == ranks


def test_interleaved_data_take_one_system_call_for_each_chunk(sandbox, storage):
    check_finished(sandbox.mpiexec(3, storage, "few_calls"), 3)


def test_on_lustre_each_aggregator_has_storage_targets_of_its_own(sandbox, storage):
    check_finished(sandbox.mpiexec(3, storage, "on_lustre"), 3)


def test_long_runs_are_not_aggregated(sandbox, storage):
    check_finished(sandbox.mpiexec(2, storage, "long_runs"), 2)


def test_short_and_interrupted_system_calls_lose_nothing(sandbox, storage):
    check_finished(sandbox.mpiexec(2, storage, "interruptions"), 2)


@pytest.mark.parametrize("params, syncs", [({}, 2), ({"io_posix_sync_on_close": "false"}, 1)])
def test_sync_reaches_the_file_and_its_new_name(sandbox, storage, params, syncs):
    result = sandbox.mpiexec(2, storage, "syncs", params=params)
    check_finished(result, 2)
    assert result.stdout.count(f"syncs: {syncs}") == 2


def test_one_ranks_quota_fails_a_collective_write_on_all(sandbox, storage, transport):
    check_finished(sandbox.mpiexec(3, storage, "quota", transport=transport), 3)


def test_a_sync_that_failed_does_not_succeed_when_tried_again(sandbox, storage):
    check_finished(sandbox.mpiexec(2, storage, "lost_data"), 2)


def test_a_close_fails_if_the_data_cannot_be_saved(sandbox, storage):
    check_finished(sandbox.mpiexec(2, storage, "close_fails"), 2)


def test_finalizing_finishes_the_writes_to_a_file_left_open(sandbox, storage):
    check_finished(sandbox.mpiexec(2, storage, "left_open"), 2)
    values = array.array("i", (sandbox.directory / "ledger").read_bytes())
    assert sorted(values) == list(range(2 << 16))


@pytest.mark.parametrize("call", ["write", "sync"])
def test_a_loss_in_a_file_left_open_fails_the_job(sandbox, storage, call):
    result = sandbox.mpiexec(2, storage, f"left_open_and_{call}_fails")
    assert result.returncode != 0
    assert "ledger" in result.stderr and "No space left" in result.stderr


def test_a_single_rank_on_nfs_locks_for_data_and_for_the_size(sandbox, storage):
    check_finished(sandbox.mpiexec(1, storage, "alone_on_nfs"), 1)


@pytest.mark.parametrize("case, kind, option", [
    ("full_disk", "tmpfs", "size=64k"), ("read_only_disk", "tmpfs", "ro"),
    ("preallocation", "ramfs", "rw")])
def test_a_limited_disk_serves_or_gives_its_class(cluster, sandbox, storage, case, kind, option):
    small = sandbox.directory / "small"
    small.mkdir()
    cluster.run(["mount", "-t", kind, "-o", option, "none", small], check=True)
    try:
        check_finished(cluster.run(sandbox.mpiexec_command(3, storage, case)), 3)
    finally:
        cluster.run(["umount", small], check=True)


def test_a_missing_permission_gives_its_class(sandbox, storage):
    locked = sandbox.directory / "locked"
    locked.mkdir()
    (locked / "data").write_text("abc")
    (locked / "data").chmod(0o444)
    (sandbox.directory / "secret").touch(0o000)
    locked.chmod(0o555)
    result = sandbox.run([*UNPRIVILEGED, *sandbox.mpiexec_command(3, storage, "permissions")])
    locked.chmod(0o755)
    check_finished(result, 3)


def test_a_killed_job_leaves_only_the_programs_file(cluster, sandbox, storage):
    results = sandbox.directory / "results"
    results.mkdir()
    assert cluster.mpiexec(HOSTS, storage, "killed").returncode != 0
    assert {file.name: file.read_text() for file in results.iterdir()} == {"log": "xxx"}


@pytest.mark.parametrize("file, case", [
    ("test/mpi/io.c", "the_shared_pointer_gives_out_each_place_once"),
    ("test/mpi/io.c", "the_shared_pointer_needs_no_other_rank_inside_mpi"),
    ("test/mpi/io_views.c", "random_views_match_a_plain_model")])
def test_files_work_across_hosts(cluster, sandbox, program, source, file, case):
    settings = ["env", f"TEST_DIRECTORY={sandbox.directory}", "TEST_SCALE_DOWN=5"]
    check_finished(cluster.mpiexec(HOSTS, *settings, program(source / file), case), 3)


def test_hosts_share_a_file_under_locks(cluster, storage):
    check_finished(cluster.mpiexec(HOSTS, storage, "as_on_nfs"), 3)


def test_a_job_without_files_loads_no_io_component(sandbox, program, storage):
    def loads(*command):
        result = sandbox.mpiexec(2, "env", "LD_DEBUG=files", *command, check=True)
        return "weft_io_" in result.stderr

    assert loads(storage, "long_runs") and not loads(program("traffic.c"))
