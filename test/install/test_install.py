"""Each way to get Weft, from scratch, in a minimal Debian root. ./dev test install runs these.

They need root and a Debian mirror. A clone has only what is committed.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from runner.cluster import require_privilege

HOUR_S = 3600
# An ordinary user runs the demo, and tries the tools, another ABI, ULFM and a component of their
# own. The sources are gone by then.
DEMO = """
    useradd -m visitor && cp -r /srv/examples/. /home/visitor && chown -R visitor /home/visitor
    su - visitor -c 'set -e; PATH={prefix}/bin:$PATH
        mpicc -O2 -g heat.c -o heat -lm
        mpiexec -n 3 ./heat
        mpiexec -n 2 --mca btl tcp,self --check --profile report ./heat; test -s report/report.html
        mpicc --abi=openmpi -O2 heat.c -o foreign -lm; mpiexec -n 4 ./foreign
        mpicc -O2 resilient_solver.c -o solver -lm; mpiexec --with-ft ulfm -n 3 ./solver 1
        mpicc -shared -fPIC components/chain.c -lweft -o weft_coll_chain.so
        mpiexec -n 2 --mca component_path $HOME weft_coll_check chain
        weft_info'"""
OPTIONAL = {"gfortran": "include/mpif.h", "libdw-dev": "lib/weft/weft-where",
            "libfabric-dev": "lib/weft/weft_btl_ofi.so",
            "libpmix-dev": "lib/weft/weft_boot_pmix.so",
            "librdmacm-dev": "lib/weft/weft_btl_openib.so"}


@pytest.fixture(scope="module")
def minimal_root(tmp_path_factory):
    require_privilege()
    root = tmp_path_factory.mktemp("debian")
    root.chmod(0o755)
    subprocess.run(["debootstrap", "--variant=minbase", "bookworm", root], check=True,
                   stdout=subprocess.DEVNULL)
    (root / "etc/apt/apt.conf.d/50host").write_bytes(
        subprocess.check_output(["apt-config", "dump", "Acquire::http", "Acquire::Check-Date",
                                 "Acquire::Check-Valid-Until"]))
    shutil.copy("/etc/hosts", root / "etc")
    (root / "usr/sbin/policy-rc.d").write_text("#!/bin/sh\nexit 101\n")  # Starts no service.
    (root / "usr/sbin/policy-rc.d").chmod(0o755)
    yield root
    shutil.rmtree(root)


class Machine:
    """A copy of the minimal root, in which /srv holds what a test brings."""

    def __init__(self, sandbox, original):
        self.sandbox = sandbox
        self.root = sandbox.directory / "root"
        self.srv = self.root / "srv"
        sandbox.run(["cp", "-a", original, self.root], check=True)

    def run(self, script):
        enter = """mount --rbind "$0" "$0" && cd "$0" && mount --rbind /dev dev &&
            mount --rbind /sys sys && mount -t proc proc proc && pivot_root . mnt &&
            umount -l mnt && exec sh -ec "$1" """
        command = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c", enter,
                   self.root, script]
        return self.sandbox.run(command, env={"HOME": "/root"}, timeout_s=HOUR_S, check=True).stdout

    def install(self, *packages):
        self.run("apt-get -qq update; DEBIAN_FRONTEND=noninteractive "
                 f"apt-get -qq install --no-install-recommends {' '.join(packages)}")

    def check_demo(self, prefix, has_optional_parts=True):
        output = self.run(DEMO.format(prefix=prefix))
        assert all(f"on {ranks} ranks" in output for ranks in (2, 3, 4)) and ": correct" in output
        for part in OPTIONAL.values():
            assert (self.root / prefix.lstrip("/") / part).exists() == has_optional_parts, part


@pytest.fixture
def machine(sandbox, minimal_root, source):
    made = Machine(sandbox, minimal_root)
    shutil.copytree(source / "examples", made.srv / "examples")
    sandbox.run(["git", "clone", "--bare", "--no-local", source, made.srv / "weft.git"], check=True)
    yield made
    shutil.rmtree(made.root)


def dev(build, source, *words):
    """The last line that it prints, as a path."""
    output = subprocess.check_output([source / "dev", *words], text=True,
                                     env=os.environ | {"WEFT_BUILD": str(build.directory)})
    return Path(output.splitlines()[-1])


def packages_in(source, page):
    """Those that the page tells its reader to install."""
    command = re.search(r"apt install ((?:.*\\\n)*.*)", (source / page).read_text())[1]
    return command.replace("\\", "").split()


def test_both_commands_of_the_readme_work(machine):
    machine.install("git")
    machine.run("git clone file:///srv/weft.git /srv/weft")
    assert "latency" in machine.run("cd /srv/weft; ./dev demo").lower()
    totals = machine.run("cd /srv/weft; ./dev test -q").splitlines()[-1]
    assert re.match(r"\d{4,} passed, 0 failed", totals)


def test_a_clone_installs(machine, source):
    machine.install("autoconf automake git libtool", *packages_in(source, "docs/installing.md"))
    machine.run("""git clone file:///srv/weft.git /srv/weft; cd /srv/weft
        autoreconf -fi; ./configure --prefix=/srv/mpi; make -j$(nproc) install; rm -r /srv/weft""")
    machine.check_demo("/srv/mpi")


def test_the_tarball_installs_without_autotools_or_optional_libraries(machine, build, source):
    shutil.copy(dev(build, source, "dist"), machine.srv)
    machine.install(*set(packages_in(source, "docs/installing.md")) - OPTIONAL.keys())
    machine.run("""cd /srv; tar -xf weft-*.tar.gz; cd weft-*/
        ./configure; make -j$(nproc) install; cd ..; rm -r weft-*""")
    machine.check_demo("/usr/local", has_optional_parts=False)


def test_the_package_installs_and_keeps_the_sites_parameters(machine, build, source):
    shutil.copy(dev(build, source, "package"), machine.srv / "weft.deb")
    machine.install("/srv/weft.deb")
    machine.check_demo("/opt/weft")
    shown = machine.run("""echo 'mpi_spin_time: 7ms' >>/etc/opt/weft/params.yaml
        dpkg --install /srv/weft.deb; /opt/weft/bin/weft_info --changed""")
    assert "7ms" in shown
    machine.run("dpkg --purge weft; test ! -e /opt/weft; test ! -e /etc/opt/weft")
