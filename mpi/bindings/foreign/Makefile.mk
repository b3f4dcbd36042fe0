# Each ABI has a private folder, which only mpiexec shows to the loader.
abidir = $(libdir)/weft/abi
mpichdir = $(abidir)/mpich
openmpidir = $(abidir)/openmpi

FOREIGN_SOURCES = $(TRANSLATION) %D%/adapters.cpp %D%/adapters.hpp %D%/arguments.hpp \
  %D%/completions.cpp %D%/completions.hpp %D%/extras.cpp
FOREIGN_LINK = $(LINK_WEFT) -Wl,--enable-new-dtags,-rpath,'$$ORIGIN:$$ORIGIN/../../..'

# For linking the other libraries of each ABI, such as Fortran's, against these two.
LIBMPICH = mpi/bindings/mpich/libmpi.la
LIBOPENMPI = mpi/bindings/openmpi/libmpi.la
LINK_MPICH = -Wl,--no-as-needed,mpi/bindings/mpich/.libs/libmpi.so,--as-needed $(FOREIGN_LINK)
LINK_OPENMPI = -Wl,--no-as-needed,mpi/bindings/openmpi/.libs/libmpi.so,--as-needed $(FOREIGN_LINK)

mpich_LTLIBRARIES = mpi/bindings/mpich/libmpi.la mpi/bindings/mpich/libmpich.la
mpi_bindings_mpich_libmpi_la_SOURCES = $(FOREIGN_SOURCES) %D%/mpich.c %D%/mpich.hpp
nodist_mpi_bindings_mpich_libmpi_la_SOURCES = mpi/bindings/mpich/entries.cpp
mpi_bindings_mpich_libmpi_la_CPPFLAGS = $(ABI_CPPFLAGS_mpich)
mpi_bindings_mpich_libmpi_la_LDFLAGS = -version-info 12:0:0 $(ABI_LINK) $(FOREIGN_LINK)
EXTRA_mpi_bindings_mpich_libmpi_la_DEPENDENCIES = libweft.la

# Debian's name for MPICH's library. A symbolic link would not do, because the loader knows a
# preloaded library by its soname.
mpi_bindings_mpich_libmpich_la_SOURCES =
mpi_bindings_mpich_libmpich_la_LDFLAGS = -version-info 12:0:0 $(LINK_MPICH)
EXTRA_mpi_bindings_mpich_libmpich_la_DEPENDENCIES = $(LIBMPICH)

openmpi_LTLIBRARIES = mpi/bindings/openmpi/libmpi.la mpi/bindings/openmpi/libmpi_cxx.la
mpi_bindings_openmpi_libmpi_la_SOURCES = $(FOREIGN_SOURCES) %D%/openmpi.c %D%/openmpi.hpp
nodist_mpi_bindings_openmpi_libmpi_la_SOURCES = mpi/bindings/openmpi/entries.cpp
mpi_bindings_openmpi_libmpi_la_CPPFLAGS = $(ABI_CPPFLAGS_openmpi)
mpi_bindings_openmpi_libmpi_la_LDFLAGS = -version-info 40:0:0 $(ABI_LINK) $(FOREIGN_LINK)
EXTRA_mpi_bindings_openmpi_libmpi_la_DEPENDENCIES = libweft.la

mpi_bindings_openmpi_libmpi_cxx_la_SOURCES = %D%/openmpi_cxx.cpp
mpi_bindings_openmpi_libmpi_cxx_la_LDFLAGS = -version-info 40:0:0 $(ABI_LINK) $(LINK_OPENMPI)
EXTRA_mpi_bindings_openmpi_libmpi_cxx_la_DEPENDENCIES = $(LIBOPENMPI)

INSTALL_HOOKS += install-abi-folders
UNINSTALL_HOOKS += uninstall-abi-folders

# Nothing is built against these, and a program that opens "libmpi.so" could get the wrong one.
install-abi-folders:
	rm -f '$(DESTDIR)$(abidir)'/*/*.so '$(DESTDIR)$(abidir)'/*/*.la
	$(MKDIR_P) '$(DESTDIR)$(abidir)/standard'
	ln -sf ../../../libmpi_abi.so.1 ../../../libweft.so.1 '$(DESTDIR)$(abidir)/standard'
	$(MKDIR_P) '$(DESTDIR)$(abidir)/all'
	cd '$(DESTDIR)$(abidir)/all' && find ../mpich ../openmpi ../standard -type l -exec ln -sf {} . ';'

uninstall-abi-folders:
	rm -rf '$(DESTDIR)$(abidir)'
