"""A header that no Makefile.mk lists builds in a checkout, but not from the tarball."""

import pytest

FOLDERS = ("bench", "components", "docs", "etc", "examples", "framework", "mpi", "test", "tools")
SUFFIXES = {".c", ".cpp", ".h", ".hpp", ".md", ".py", ".svg", ".yaml"}


def sources(top):
    return {file.relative_to(top) for folder in FOLDERS for file in (top / folder).rglob("*")
            if file.suffix in SUFFIXES}


def test_the_tarball_holds_every_source(build, source, tmp_path):
    if build.directory == source:
        pytest.skip("generated files lie among the sources")
    build.make("distdir", f"distdir={tmp_path / 'weft'}")
    assert sources(source) - sources(tmp_path / "weft") == set()
