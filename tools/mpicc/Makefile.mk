# Fortran's wrapper and pkg-config files are installed even where its bindings are not built, so
# that a build system fails rather than take Fortran from another MPI library.
WRAPPERS = %D%/mpicc %D%/mpicxx %D%/mpifort
bin_SCRIPTS += $(WRAPPERS)
mpiconfigdir = $(libdir)/pkgconfig
mpiconfig_DATA = %D%/weft.pc %D%/weft-fort.pc
CLEANFILES += $(WRAPPERS) $(mpiconfig_DATA)
EXTRA_DIST += %D%/wrapper.sh.in %D%/weft.pc.in
dist_man_MANS += %D%/mpicc.1 %D%/mpicxx.1 %D%/mpic++.1 %D%/mpifort.1 %D%/mpif90.1 %D%/mpif77.1

if HAVE_FORTRAN
FORTRAN_SUPPORTED = true
mpich_LINKS = mpichfort mpifort mpich mpi
openmpi_LINKS = mpi_usempif08 mpi_usempi_ignore_tkr mpi_mpifh mpi_cxx mpi
FOREIGN_INCLUDES = mpi.h mpif.h mpi.mod
else
FORTRAN_SUPPORTED = false
mpich_LINKS = mpich mpi
openmpi_LINKS = mpi_cxx mpi
FOREIGN_INCLUDES = mpi.h
endif

# $(call fill_template,LANGUAGE,SED-COMMANDS) writes the target from its first prerequisite.
fill_template = $(MKDIR_P) %D% && $(SED) <$< >$@ \
  -e 's|@version[@]|$(PACKAGE_VERSION)|; s|@language[@]|$1|; $2' \
  -e "s|@bin_to_include[@]|$$(realpath -ms --relative-to='$(bindir)' '$(includedir)')|" \
  -e "s|@bin_to_lib[@]|$$(realpath -ms --relative-to='$(bindir)' '$(libdir)')|" \
  -e "s|@lib_to_include[@]|$$(realpath -ms --relative-to='$(libdir)' '$(includedir)')|"

# $(call fill_wrapper,LANGUAGE,VARIABLE,COMPILER,BINDINGS,SUPPORTED)
fill_wrapper = $(call fill_template,$1,s|@variable[@]|$2|; s|@compiler[@]|$3|; \
  s|@bindings[@]|$4|; s|@supported[@]|$5| \
  $(foreach abi,$(FOREIGN_ABIS),; s|@$(abi)_libraries[@]|$($(abi)_LINKS)|))

%D%/mpicc: %D%/wrapper.sh.in Makefile
	$(AM_V_GEN)$(call fill_wrapper,C,CC,$(CC),,true)

%D%/mpicxx: %D%/wrapper.sh.in Makefile
	$(AM_V_GEN)$(call fill_wrapper,C++,CXX,$(CXX),,true)

%D%/mpifort: %D%/wrapper.sh.in Makefile
	$(AM_V_GEN)$(call fill_wrapper,Fortran,FC,$(or $(FC),gfortran),weft_fortran,$(FORTRAN_SUPPORTED))

%D%/weft.pc: %D%/weft.pc.in Makefile
	$(AM_V_GEN)$(call fill_template,C and C++,s|@libraries[@]|-lmpi_abi|)

%D%/weft-fort.pc: %D%/weft.pc.in Makefile
	$(AM_V_GEN)$(call fill_template,Fortran,s|@libraries[@]|-lweft_fortran -lmpi_abi|)

# The names that build systems look for: CMake asks pkg-config for mpi-*, and Meson for ompi-*.
INSTALL_HOOKS += install-wrapper-aliases
UNINSTALL_HOOKS += uninstall-wrapper-aliases
C_PACKAGES = mpi.pc mpi-c.pc mpi-cxx.pc ompi-c.pc ompi-cxx.pc
FORTRAN_PACKAGES = mpi-fort.pc ompi-fort.pc

install-wrapper-aliases:
	$(MKDIR_P) '$(DESTDIR)$(bindir)' && cd '$(DESTDIR)$(bindir)' && \
	  ln -sf mpicxx mpic++ && ln -sf mpifort mpif90 && ln -sf mpifort mpif77
	$(MKDIR_P) '$(DESTDIR)$(mpiconfigdir)' && cd '$(DESTDIR)$(mpiconfigdir)' && \
	  $(foreach name,$(C_PACKAGES),ln -sf weft.pc $(name) &&) \
	  $(foreach name,$(FORTRAN_PACKAGES),ln -sf weft-fort.pc $(name) &&) :

uninstall-wrapper-aliases:
	rm -f $(foreach name,mpic++ mpif90 mpif77,'$(DESTDIR)$(bindir)/$(name)') \
	  $(foreach name,$(C_PACKAGES) $(FORTRAN_PACKAGES),'$(DESTDIR)$(mpiconfigdir)/$(name)')

# Each foreign ABI has a folder that looks like an installation of its own, with bin, include and
# lib, so that a build system is pointed at it in the same way.
include mpi/bindings/foreign/headers/Makefile.mk
EXTRA_DIST += %D%/foreign.pc.in %D%/foreign.sh.in
INSTALL_HOOKS += install-foreign-prefixes
UNINSTALL_HOOKS += uninstall-foreign-prefixes
FOREIGN_TO_BIN = $(shell realpath -ms --relative-to='$(libdir)/weft/abi/bin' '$(bindir)')

# $(call install_foreign_prefix,ABI,VERSION-OF-ITS-LIBRARIES,ITS-NAME-IN-PKG-CONFIG,ITS-VERSION)
install_foreign_prefix = to='$(DESTDIR)$(libdir)/weft/$1' && \
  $(MKDIR_P) "$$to/bin" "$$to/include" "$$to/lib/pkgconfig" && \
  $(INSTALL_DATA) $(addprefix $(FOREIGN_INCLUDE_FOLDER)/$1/,$(FOREIGN_INCLUDES)) \
    $(srcdir)/mpi/bindings/mpi-ext.h "$$to/include" && \
  $(SED) -e 's|@version[@]|$4|; s|@language[@]|$1|' \
    -e 's|@libraries[@]|$(addprefix -l,$($1_LINKS))|' \
    $(srcdir)/%D%/foreign.pc.in >"$$to/lib/pkgconfig/weft.pc" && \
  for name in weft-fort.pc $3 $(C_PACKAGES) $(FORTRAN_PACKAGES); do \
    ln -sf weft.pc "$$to/lib/pkgconfig/$$name" || exit; done && \
  for name in $($1_LINKS); do \
    ln -sf ../../abi/$1/lib$$name.so.$2 "$$to/lib/lib$$name.so" || exit; done && \
  for name in mpiexec mpirun; do ln -sf $(FOREIGN_TO_BIN)/$$name "$$to/bin" || exit; done && \
  for name in mpicc mpicxx mpic++ mpifort mpif90 mpif77; do \
    $(SED) -e "s|@wrapper[@]|$$name|; s|@abi[@]|$1|; s|@to_bin[@]|$(FOREIGN_TO_BIN)|" \
      $(srcdir)/%D%/foreign.sh.in >"$$to/bin/$$name" && chmod 755 "$$to/bin/$$name" || exit; done

install-foreign-prefixes:
	$(call install_foreign_prefix,mpich,12,mpich.pc,4.3.2)
	$(call install_foreign_prefix,openmpi,40,ompi.pc,4.1.8)

uninstall-foreign-prefixes:
	rm -rf $(foreach abi,$(FOREIGN_ABIS),'$(DESTDIR)$(libdir)/weft/$(abi)')
