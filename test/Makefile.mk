include %D%/fuzz/Makefile.mk
include %D%/unit/Makefile.mk

EXTRA_DIST += dev CONTRIBUTING.md SECURITY.md .clang-format .clang-tidy .flake8 .ci \
  %D%/conftest.py pytest.ini %D%/apps %D%/gpu %D%/install %D%/mpi %D%/rdma %D%/runner %D%/scale \
  %D%/soak %D%/system

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -r {} +

# What the test runner and the linter need from the build.
.PHONY: built-sources describe
built-sources: $(BUILT_SOURCES)

canonical = $(subst /,_,$(subst -,_,$(subst .,_,$1)))
describe:
	$(foreach program,$(check_PROGRAMS),$(info unit: $(program) $($(call canonical,$(program))_SOURCES)))
	$(info flags: $(DEFS) $(foreach name,$(filter %_CPPFLAGS,$(.VARIABLES)),$($(name))) $(WARNINGS))
	@:
