profiledir = $(sysconfdir)/weft/profiles
dist_profile_DATA = \
  %D%/profiles/benchmark.yaml \
  %D%/profiles/debug.yaml \
  %D%/profiles/ethernet.yaml \
  %D%/profiles/infiniband.yaml \
  %D%/profiles/shared-host.yaml

# The site edits this file, so a later installation leaves it alone.
EXTRA_DIST += %D%/params.yaml
site_params = $(DESTDIR)$(sysconfdir)/weft/params.yaml
INSTALL_HOOKS += install-site-params
UNINSTALL_HOOKS += uninstall-site-params
.PHONY: install-site-params uninstall-site-params
install-site-params:
	test -e '$(site_params)' || $(INSTALL_DATA) $(srcdir)/%D%/params.yaml '$(site_params)'
uninstall-site-params:
	if cmp -s $(srcdir)/%D%/params.yaml '$(site_params)'; then rm '$(site_params)'; fi
