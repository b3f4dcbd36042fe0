"""./dev test quick reaches every file of tests, and both transports."""

import re
import subprocess
import sys

from runner.quick import SLOW_FILES

# Every test of these starts hosts in namespaces.
ONLY_ON_CLUSTERS = {"test_fairness.py", "test_launchers.py"}


def test_the_quick_tests_come_from_every_file_and_use_both_transports(build, source):
    listing = subprocess.check_output(
        [sys.executable, "-m", "pytest", f"--build={build.directory}", "--quick", "--collect-only",
         "-q"], cwd=source, text=True)
    chosen = re.findall(r"^(test/\S+)::(.*)", listing, re.MULTILINE)
    files = {*source.glob("test/mpi/*.c"), *source.glob("test/system/test_*.py"),
             *source.glob("test/unit/**/*_test.cpp")}
    left_out = files - {source / file for file, _ in chosen} - set(SLOW_FILES)
    assert {file.name for file in left_out} == ONLY_ON_CLUSTERS
    assert len(chosen) <= 4 * len(files)
    for transport in ("sm", "tcp"):
        assert any(file == "test/mpi/point_to_point.c" and re.search(rf"\[{transport}-[2-9]", name)
                   for file, name in chosen)
