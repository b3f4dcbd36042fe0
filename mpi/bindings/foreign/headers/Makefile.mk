# For building programs in a foreign ABI: mpi.h, mpif.h and the module mpi, in a folder for each.
FOREIGN_ABIS = mpich openmpi
FOREIGN_INCLUDE_FOLDER = %D%
FOREIGN_TEMPLATES = $(foreach abi,$(FOREIGN_ABIS),%D%/$(abi).h.in %D%/$(abi).f.in) \
  mpi/bindings/generator/foreign_headers.py mpi/bindings/generator/fortran/foreign_modules.py
EXTRA_DIST += $(FOREIGN_TEMPLATES)

%D%/generated.stamp: $(API_TABLES) $(GENERATOR) $(FORTRAN_GENERATOR) $(FOREIGN_TEMPLATES)
	$(AM_V_GEN)$(GENERATE).foreign_headers %D%
if HAVE_FORTRAN
	$(AM_V_at)$(GENERATE).fortran.foreign_modules %D% && for abi in $(FOREIGN_ABIS); do \
	  $(FC) $(FCFLAGS) -fsyntax-only -J%D%/$$abi %D%/$$abi/mpi.f90 || exit; done
endif
	$(AM_V_at)touch $@

BUILT_SOURCES += %D%/generated.stamp
CLEANFILES += %D%/generated.stamp \
  $(foreach abi,$(FOREIGN_ABIS),$(addprefix %D%/$(abi)/,mpi.h mpif.h mpi.f90 mpi.mod))
