bin_SCRIPTS += %D%/mpicc %D%/mpicxx
CLEANFILES += %D%/mpicc %D%/mpicxx
EXTRA_DIST += %D%/wrapper.sh.in
dist_man_MANS += %D%/mpicc.1 %D%/mpicxx.1 %D%/mpic++.1

# Writes a wrapper, given sed expressions for its language.
MAKE_WRAPPER = $(MKDIR_P) %D% && $(SED) <$(srcdir)/%D%/wrapper.sh.in >$@ \
  -e 's|@version[@]|$(PACKAGE_VERSION)|' \
  -e "s|@bin_to_include[@]|$$(realpath -ms --relative-to='$(bindir)' '$(includedir)')|" \
  -e "s|@bin_to_lib[@]|$$(realpath -ms --relative-to='$(bindir)' '$(libdir)')|"

%D%/mpicc: %D%/wrapper.sh.in Makefile
	$(AM_V_GEN)$(MAKE_WRAPPER) -e 's|@language[@]|C|; s|@variable[@]|CC|; s|@compiler[@]|$(CC)|'

%D%/mpicxx: %D%/wrapper.sh.in Makefile
	$(AM_V_GEN)$(MAKE_WRAPPER) -e 's|@language[@]|C++|; s|@variable[@]|CXX|; s|@compiler[@]|$(CXX)|'

INSTALL_HOOKS += install-mpicxx-alias
UNINSTALL_HOOKS += uninstall-mpicxx-alias

install-mpicxx-alias:
	$(MKDIR_P) '$(DESTDIR)$(bindir)' && ln -sf mpicxx '$(DESTDIR)$(bindir)/mpic++'

uninstall-mpicxx-alias:
	rm -f '$(DESTDIR)$(bindir)/mpic++'
