# One non-recursive build. Each folder's Makefile.mk adds to the variables that start here.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(srcdir)/framework/include -I$(srcdir) -I$(builddir) -I$(builddir)/mpi/include \
  $(FMT_CFLAGS) $(SODIUM_CFLAGS) $(YAML_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -fvisibility=hidden -fno-plt $(WARNINGS)
DIALECT = -std=c++20 -pthread -fvisibility=hidden -fvisibility-inlines-hidden -fno-plt \
  -fno-semantic-interposition -fopenmp-simd -ffp-contract=off $(TUNING)
AM_CXXFLAGS = $(DIALECT) $(WARNINGS)

lib_LTLIBRARIES = libweft.la
WEFT_SOURCES =
nodist_libweft_la_SOURCES =
libweft_la_LIBADD = $(FMT_LIBS) $(SODIUM_LIBS)
libweft_la_LDFLAGS = -version-info 1:0:0 -Wl,-z,nodelete -Wl,-Bsymbolic-functions \
  -Wl,--version-script=$(srcdir)/framework/exports.map
EXTRA_libweft_la_DEPENDENCIES = framework/exports.map

# Links to libweft.so as a stranger's code would, which spares Libtool's relinking at install.
# A target that uses this also lists libweft.la in its EXTRA_..._DEPENDENCIES.
LINK_WEFT = -Wl,-L.libs,-lweft
# For an installed program, which finds the library wherever the installation is moved to.
TOOL_LINK = -Wl,--no-as-needed $(LINK_WEFT) \
  -Wl,-rpath,'$$ORIGIN'/$(shell realpath -ms --relative-to='$(bindir)' '$(libdir)')

componentdir = $(libdir)/weft
component_LTLIBRARIES =
# The loader reads whole words of a run path, so Valgrind faults one that ends soon after $ORIGIN.
COMPONENT_LDFLAGS = -module -avoid-version -shared $(LINK_WEFT) -Wl,-rpath,'$$ORIGIN/./././././..' \
  -Wl,--version-script=$(srcdir)/components/exports.map

noinst_LTLIBRARIES =
bin_PROGRAMS =
bin_SCRIPTS =
check_PROGRAMS =
dist_man_MANS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = CHANGELOG.md docs components/exports.map framework/exports.map
INSTALL_HOOKS =
UNINSTALL_HOOKS =

EXTRA_DIST += m4/precompiled.hpp
if PRECOMPILE
AM_CXXFLAGS += -fPIC -include m4/precompiled.hpp
BUILT_SOURCES += m4/precompiled.hpp.gch
CLEANFILES += m4/precompiled.hpp.gch
m4/precompiled.hpp.gch: m4/precompiled.hpp Makefile
	$(AM_V_GEN)$(MKDIR_P) m4 && $(CXX) $(FMT_CFLAGS) $(CPPFLAGS) $(DIALECT) -fPIC $(CXXFLAGS) \
	  $< -o $@
endif

include framework/Makefile.mk
include launch/Makefile.mk
include mpi/Makefile.mk
include components/Makefile.mk
include tools/Makefile.mk
include etc/Makefile.mk
include examples/Makefile.mk
include packaging/Makefile.mk
include bench/Makefile.mk
include test/Makefile.mk

if UNITY
# Each folder of libweft is compiled as one file, whole.cpp.
FOLDERS = $(sort $(dir $(filter %.cpp,$(WEFT_SOURCES))))
WHOLES = $(addsuffix whole.cpp,$(FOLDERS))
AM_CXXFLAGS += -Wno-subobject-linkage
libweft_la_SOURCES =
EXTRA_libweft_la_SOURCES = $(WEFT_SOURCES)
libweft_la_LIBADD += $(addsuffix whole.lo,$(FOLDERS))
EXTRA_libweft_la_DEPENDENCIES += $(addsuffix whole.lo,$(FOLDERS))
CLEANFILES += $(WHOLES)
$(WHOLES): Makefile
	@$(MKDIR_P) $(@D) && printf '#include "%s"\n' $(foreach file,$(filter %.cpp,$(WEFT_SOURCES)), \
	  $(filter $(@D)/$(notdir $(file)),$(file))) >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi
-include $(wildcard $(addsuffix $(DEPDIR)/whole.Plo,$(FOLDERS)))
else
libweft_la_SOURCES = $(WEFT_SOURCES)
endif

install-data-hook: $(INSTALL_HOOKS)
uninstall-hook: $(UNINSTALL_HOOKS)
