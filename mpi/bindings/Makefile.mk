# Each chapter has a table, api/NAME.api, from which calls/NAME.cpp is generated.
API_TABLES = \
  %D%/api/collectives.api \
  %D%/api/communicators.api \
  %D%/api/datatypes.api \
  %D%/api/dynamic.api \
  %D%/api/environment.api \
  %D%/api/fault_tolerance.api \
  %D%/api/handles.api \
  %D%/api/io.api \
  %D%/api/one_sided.api \
  %D%/api/partitioned.api \
  %D%/api/point_to_point.api \
  %D%/api/requests.api \
  %D%/api/sessions.api \
  %D%/api/tools.api \
  %D%/api/topologies.api \
  %D%/foreign/removed.api
API_SOURCES = \
  %D%/calls/collectives.cpp \
  %D%/calls/communicators.cpp \
  %D%/calls/datatypes.cpp \
  %D%/calls/dynamic.cpp \
  %D%/calls/environment.cpp \
  %D%/calls/fault_tolerance.cpp \
  %D%/calls/handles.cpp \
  %D%/calls/io.cpp \
  %D%/calls/one_sided.cpp \
  %D%/calls/partitioned.cpp \
  %D%/calls/point_to_point.cpp \
  %D%/calls/removed.cpp \
  %D%/calls/requests.cpp \
  %D%/calls/sessions.cpp \
  %D%/calls/tools.cpp \
  %D%/calls/topologies.cpp

GENERATOR = %D%/constants.txt %D%/types.h.in %D%/foreign/mpich.txt %D%/foreign/openmpi.txt \
  %D%/generator/__init__.py %D%/generator/__main__.py %D%/generator/abis.py \
  %D%/generator/calls.py %D%/generator/conversions.py %D%/generator/entries.py \
  %D%/generator/files.py %D%/generator/headers.py %D%/generator/kinds.py \
  %D%/generator/observations.py \
  %D%/generator/signature.py %D%/generator/support.py %D%/generator/table.py \
  %D%/generator/translations.py %D%/generator/values.py
GENERATE = PYTHONPATH=$(srcdir)/%D% $(PYTHON) -B -m generator
GENERATED = mpi/constants.h mpi/include/mpi.h %D%/calls.hpp $(API_SOURCES) \
  $(foreach abi,standard mpich openmpi,$(addprefix %D%/$(abi)/,values.hpp entries.hpp entries.cpp))

# The stamp lets the generator leave unchanged files alone.
%D%/generated.stamp: $(API_TABLES) $(GENERATOR) %D%/fortran/interop.h.in
	$(AM_V_GEN)$(GENERATE) --build . && touch $@
$(GENERATED): %D%/generated.stamp
	@test -f $@ || $(GENERATE) --build .

.PHONY: mpi-support
mpi-support:
	$(GENERATE) --support $(srcdir)/docs/mpi-support.md

BUILT_SOURCES += $(GENERATED)
CLEANFILES += $(GENERATED) %D%/generated.stamp
EXTRA_DIST += $(API_TABLES) $(GENERATOR) %D%/README.md %D%/exports.map
nodist_include_HEADERS = mpi/include/mpi.h
include_HEADERS = %D%/mpi-ext.h

WEFT_SOURCES += %D%/entry.cpp %D%/entry.hpp %D%/handles.hpp \
  %D%/trampolines.hpp %D%/foreign/removed.cpp %D%/foreign/removed.hpp
nodist_libweft_la_SOURCES += $(API_SOURCES)

# A source is compiled for an ABI by finding that ABI's values.hpp.
ABI_CPPFLAGS_standard = $(AM_CPPFLAGS) -I%D%/standard
ABI_CPPFLAGS_mpich = $(AM_CPPFLAGS) -I%D%/mpich
ABI_CPPFLAGS_openmpi = $(AM_CPPFLAGS) -I%D%/openmpi
TRANSLATION = %D%/translation/callbacks.hpp %D%/translation/extensions.cpp %D%/translation/handles.hpp \
  %D%/translation/translation.cpp %D%/translation/translation.hpp %D%/translation/vocabulary.hpp
# Not -Bsymbolic: a program may hold its own copy of a variable, such as ompi_mpi_comm_world.
ABI_LINK = -Wl,-z,nodelete -Wl,-Bsymbolic-functions -Wl,--version-script=$(srcdir)/%D%/exports.map

lib_LTLIBRARIES += libmpi_abi.la
libmpi_abi_la_SOURCES = $(TRANSLATION) %D%/translation/standard.hpp
nodist_libmpi_abi_la_SOURCES = %D%/standard/entries.cpp
libmpi_abi_la_CPPFLAGS = $(ABI_CPPFLAGS_standard)
# A program calls few of these procedures, so they are bound on first use.
libmpi_abi_la_CXXFLAGS = $(AM_CXXFLAGS) -fplt
libmpi_abi_la_LDFLAGS = -version-info 1:0:0 $(ABI_LINK) $(LINK_WEFT) \
  -Wl,--enable-new-dtags,-rpath,'$$ORIGIN'
EXTRA_libmpi_abi_la_DEPENDENCIES = libweft.la

include %D%/foreign/Makefile.mk
