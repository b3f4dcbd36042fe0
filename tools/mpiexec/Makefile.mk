bin_PROGRAMS += %D%/mpiexec
dist_man_MANS += %D%/mpiexec.1 %D%/mpirun.1
%C%_mpiexec_SOURCES = \
  %D%/abi.cpp \
  %D%/abi.hpp \
  %D%/allocation.cpp \
  %D%/allocation.hpp \
  %D%/argument_files.cpp \
  %D%/argument_files.hpp \
  %D%/binding.cpp \
  %D%/binding.hpp \
  %D%/deaths.cpp \
  %D%/deaths.hpp \
  %D%/descendants.cpp \
  %D%/descendants.hpp \
  %D%/display.cpp \
  %D%/display.hpp \
  %D%/event_loop.cpp \
  %D%/event_loop.hpp \
  %D%/failure.cpp \
  %D%/failure.hpp \
  %D%/family.cpp \
  %D%/family.hpp \
  %D%/flags.cpp \
  %D%/forwarder.cpp \
  %D%/forwarder.hpp \
  %D%/guard.cpp \
  %D%/guard.hpp \
  %D%/help.cpp \
  %D%/help.hpp \
  %D%/host_choice.cpp \
  %D%/host_choice.hpp \
  %D%/hosts.cpp \
  %D%/hosts.hpp \
  %D%/job.cpp \
  %D%/job.hpp \
  %D%/last_finding.cpp \
  %D%/last_finding.hpp \
  %D%/launching.cpp \
  %D%/launching.hpp \
  %D%/library_watch.cpp \
  %D%/library_watch.hpp \
  %D%/main.cpp \
  %D%/mapping_flags.cpp \
  %D%/mapping_flags.hpp \
  %D%/options.cpp \
  %D%/options.hpp \
  %D%/output.cpp \
  %D%/output.hpp \
  %D%/output_flags.cpp \
  %D%/output_flags.hpp \
  %D%/parameter_flags.cpp \
  %D%/parameter_flags.hpp \
  %D%/parser.hpp \
  %D%/patterns.cpp \
  %D%/patterns.hpp \
  %D%/placement.cpp \
  %D%/placement.hpp \
  %D%/pmi_server.cpp \
  %D%/pmi_server.hpp \
  %D%/profile.cpp \
  %D%/profile.hpp \
  %D%/rank_environment.cpp \
  %D%/rank_environment.hpp \
  %D%/rank_list.cpp \
  %D%/rank_list.hpp \
  %D%/rank_process.cpp \
  %D%/rank_process.hpp \
  %D%/rank_services.cpp \
  %D%/rank_services.hpp \
  %D%/remote/children.cpp \
  %D%/remote/children.hpp \
  %D%/remote/deadlock_watch.hpp \
  %D%/remote/engine_output.cpp \
  %D%/remote/engine_output.hpp \
  %D%/remote/engine_process.cpp \
  %D%/remote/engine_process.hpp \
  %D%/remote/engines.cpp \
  %D%/remote/engines.hpp \
  %D%/remote/frames.cpp \
  %D%/remote/frames.hpp \
  %D%/remote/heartbeat.cpp \
  %D%/remote/heartbeat.hpp \
  %D%/remote/host_probe.cpp \
  %D%/remote/host_probe.hpp \
  %D%/remote/notes.hpp \
  %D%/remote/partition_watch.cpp \
  %D%/remote/partition_watch.hpp \
  %D%/remote/rank_supervisor.cpp \
  %D%/remote/rank_supervisor.hpp \
  %D%/remote/remote_job.cpp \
  %D%/remote/remote_job.hpp \
  %D%/remote/remote_rank.cpp \
  %D%/remote/remote_rank.hpp \
  %D%/remote/report_server.cpp \
  %D%/remote/report_server.hpp \
  %D%/remote/roster.cpp \
  %D%/remote/roster.hpp \
  %D%/remote/standard_input.cpp \
  %D%/remote/standard_input.hpp \
  %D%/remote/survey.cpp \
  %D%/remote/survey.hpp \
  %D%/remote/uplink.cpp \
  %D%/remote/uplink.hpp \
  %D%/request.cpp \
  %D%/request.hpp \
  %D%/shared_input.cpp \
  %D%/shared_input.hpp \
  %D%/signals.cpp \
  %D%/signals.hpp \
  %D%/spawned.cpp \
  %D%/spawned.hpp \
  %D%/stack_traces.cpp \
  %D%/stack_traces.hpp \
  %D%/system.cpp \
  %D%/system.hpp \
  %D%/text.cpp \
  %D%/text.hpp \
  %D%/text_file.cpp \
  %D%/text_file.hpp \
  %D%/topology.cpp \
  %D%/topology.hpp
%C%_mpiexec_CPPFLAGS = $(AM_CPPFLAGS) $(HWLOC_CFLAGS)
if HAVE_PMIX
%C%_mpiexec_CPPFLAGS += -DWEFT_HAS_PMIX=true
else
%C%_mpiexec_CPPFLAGS += -DWEFT_HAS_PMIX=false
endif
%C%_mpiexec_LDADD = tools/status_client/libstatus.la $(FMT_LIBS) $(HWLOC_LIBS)
%C%_mpiexec_LDFLAGS = $(TOOL_LINK)
EXTRA_%C%_mpiexec_DEPENDENCIES = libweft.la


if HAVE_LIBDW
stackdir = $(libdir)/weft
stack_PROGRAMS = %D%/weft-stack
%C%_weft_stack_SOURCES = %D%/weft_stack.cpp
%C%_weft_stack_CPPFLAGS = $(AM_CPPFLAGS) $(LIBDW_CFLAGS)
%C%_weft_stack_LDADD = $(LIBDW_LIBS)
endif

# Rewrites what stands between the two comments in the manual.
.PHONY: mpiexec-manual
mpiexec-manual: install
	'$(bindir)/mpiexec' --print-manual | $(SED) -i $(srcdir)/%D%/mpiexec.1 \
	  -e '/^\.\\" Generated/r /dev/stdin' -e '/^\.\\" Generated/,/^\.\\" End/{/^\.\\"/!d}'

INSTALL_HOOKS += install-mpirun
UNINSTALL_HOOKS += uninstall-mpirun

install-mpirun:
	$(MKDIR_P) '$(DESTDIR)$(bindir)' && ln -sf mpiexec '$(DESTDIR)$(bindir)/mpirun'

uninstall-mpirun:
	rm -f '$(DESTDIR)$(bindir)/mpirun'
