FORTRAN_GENERATOR = $(addprefix mpi/bindings/generator/fortran/,__init__.py __main__.py \
  arguments.py entries.py helpers.py interfaces.py model.py modules.py routines.py special.py) \
  %D%/attribute_callbacks.f90.in %D%/modules.f90.in %D%/mpif.h.in %D%/plain.f.in %D%/sentinels.f.in
EXTRA_DIST += $(FORTRAN_GENERATOR) %D%/README.md %D%/exports.map %D%/interop.h.in

if HAVE_FORTRAN
FORTRAN_GENERATED = mpi/include/mpif.h %D%/modules.f90 \
  %D%/standard_entries.cpp %D%/mpich_entries.cpp %D%/openmpi_entries.cpp
FORTRAN_MODULES = mpi/include/mpi.mod mpi/include/mpi_f08.mod mpi/include/mpi_ext.mod \
  mpi/include/mpi_f08_ext.mod

%D%/generated.stamp: $(API_TABLES) $(GENERATOR) $(FORTRAN_GENERATOR)
	$(AM_V_GEN)$(GENERATE).fortran --build . && touch $@
$(FORTRAN_GENERATED): %D%/generated.stamp
	@test -f $@ || $(GENERATE).fortran --build .

AM_FCFLAGS = -Jmpi/include
$(FORTRAN_MODULES): %D%/modules.lo
	@test -f $@ || { rm -f $< && $(MAKE) $(AM_MAKEFLAGS) $<; }

BUILT_SOURCES += $(FORTRAN_GENERATED)
CLEANFILES += $(FORTRAN_GENERATED) $(FORTRAN_MODULES) mpi/include/weft_mpi_common.mod \
  %D%/generated.stamp
nodist_include_HEADERS += mpi/include/mpif.h $(FORTRAN_MODULES)
include_HEADERS += %D%/mpif-ext.h

# The code that is the same in every ABI. The headers are compiled with each ABI's entry points.
noinst_LTLIBRARIES += libfortran_common.la
libfortran_common_la_SOURCES = %D%/attributes.hpp %D%/callbacks.hpp %D%/dialect.hpp %D%/entry.hpp \
  %D%/handle_lists.hpp %D%/handles.hpp %D%/predefined_callbacks.cpp %D%/predefined_callbacks.hpp \
  %D%/extensions.cpp %D%/symbols.hpp %D%/texts.cpp %D%/texts.hpp
# Nothing is bound symbolically: a program has its own common blocks, and may replace a procedure.
FORTRAN_LINK = -Wl,-z,nodelete -Wl,--version-script=$(srcdir)/%D%/exports.map

lib_LTLIBRARIES += libweft_fortran.la
libweft_fortran_la_SOURCES = %D%/array.cpp %D%/array.hpp %D%/copies.cpp %D%/copies.hpp \
  %D%/selection.cpp %D%/selection.hpp %D%/standard.cpp
nodist_libweft_fortran_la_SOURCES = %D%/standard_entries.cpp %D%/modules.f90
libweft_fortran_la_CPPFLAGS = $(ABI_CPPFLAGS_standard)
libweft_fortran_la_LIBADD = libfortran_common.la $(FMT_LIBS)
libweft_fortran_la_LDFLAGS = -version-info 1:0:0 $(FORTRAN_LINK) $(LINK_WEFT) -Wl,-lmpi_abi \
  -Wl,--enable-new-dtags,-rpath,'$$ORIGIN'
EXTRA_libweft_fortran_la_DEPENDENCIES = libmpi_abi.la

mpich_LTLIBRARIES += libmpifort.la libmpichfort.la
libmpifort_la_SOURCES = %D%/mpich.cpp %D%/status_pointers.cpp
nodist_libmpifort_la_SOURCES = %D%/mpich_entries.cpp
libmpifort_la_CPPFLAGS = $(ABI_CPPFLAGS_mpich)
libmpifort_la_LIBADD = libfortran_common.la
libmpifort_la_LDFLAGS = -version-info 12:0:0 $(FORTRAN_LINK) $(LINK_MPICH)
EXTRA_libmpifort_la_DEPENDENCIES = $(LIBMPICH)

openmpi_LTLIBRARIES += libmpi_mpifh.la libmpi_usempi_ignore_tkr.la libmpi_usempif08.la
libmpi_mpifh_la_SOURCES = %D%/openmpi.cpp %D%/status_pointers.cpp
nodist_libmpi_mpifh_la_SOURCES = %D%/openmpi_entries.cpp
libmpi_mpifh_la_CPPFLAGS = $(ABI_CPPFLAGS_openmpi)
libmpi_mpifh_la_LIBADD = libfortran_common.la
libmpi_mpifh_la_LDFLAGS = -version-info 40:0:0 $(FORTRAN_LINK) $(LINK_OPENMPI)
EXTRA_libmpi_mpifh_la_DEPENDENCIES = $(LIBOPENMPI)

# Programs link these names too. Each library is empty, and only loads one of the two above.
FORTRAN_ALIAS = -Wl,--enable-new-dtags,-rpath,'$$ORIGIN' -Wl,--no-as-needed
libmpichfort_la_SOURCES =
libmpichfort_la_LDFLAGS = -version-info 12:0:0 $(FORTRAN_ALIAS),.libs/libmpifort.so
EXTRA_libmpichfort_la_DEPENDENCIES = libmpifort.la
libmpi_usempi_ignore_tkr_la_SOURCES =
libmpi_usempi_ignore_tkr_la_LDFLAGS = -version-info 40:0:0 $(FORTRAN_ALIAS),.libs/libmpi_mpifh.so
EXTRA_libmpi_usempi_ignore_tkr_la_DEPENDENCIES = libmpi_mpifh.la
libmpi_usempif08_la_SOURCES =
libmpi_usempif08_la_LDFLAGS = $(libmpi_usempi_ignore_tkr_la_LDFLAGS)
EXTRA_libmpi_usempif08_la_DEPENDENCIES = libmpi_mpifh.la
endif
