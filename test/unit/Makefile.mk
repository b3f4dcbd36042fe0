
if HAVE_GTEST
check_PROGRAMS += %D%/pmi
%C%_pmi_SOURCES = %D%/frames_test.cpp %D%/pmi.cpp %D%/verdict_test.cpp \
  tools/mpiexec/remote/frames.cpp
%C%_pmi_CPPFLAGS = $(AM_CPPFLAGS) $(GTEST_CFLAGS)
%C%_pmi_LDADD = $(GTEST_LIBS)
check_PROGRAMS += %D%/host_test
%C%_host_test_SOURCES = %D%/cells_test.cpp %D%/host_test.cpp %D%/large_reads_test.cpp \
  %D%/prefetch_selector_test.cpp \
  %D%/ring_test.cpp
%C%_host_test_CPPFLAGS = $(AM_CPPFLAGS) $(GTEST_CFLAGS) $(HWLOC_CFLAGS)
%C%_host_test_LDFLAGS = -no-install
%C%_host_test_LDADD = libweft.la $(GTEST_LIBS) $(HWLOC_LIBS)
check_PROGRAMS += %D%/progress_test
%C%_progress_test_SOURCES = %D%/async_progress_test.cpp %D%/lock_test.cpp %D%/wait_policy_test.cpp \
  framework/progress/lock.cpp
%C%_progress_test_CPPFLAGS = $(AM_CPPFLAGS) $(GTEST_CFLAGS)
%C%_progress_test_LDADD = $(GTEST_LIBS)
check_PROGRAMS += %D%/failures_test
%C%_failures_test_SOURCES = %D%/failures_test.cpp
%C%_failures_test_CPPFLAGS = $(AM_CPPFLAGS) $(GTEST_CFLAGS)
%C%_failures_test_LDFLAGS = -no-install
%C%_failures_test_LDADD = framework/failures/libprotocols.la $(GTEST_LIBS)
check_PROGRAMS += %D%/layout_test
%C%_layout_test_SOURCES = %D%/layout_test.cpp
%C%_layout_test_CPPFLAGS = $(AM_CPPFLAGS) $(GTEST_CFLAGS)
%C%_layout_test_LDFLAGS = -no-install
%C%_layout_test_LDADD = framework/memory/libmemory.la libweft.la $(GTEST_LIBS)
check_PROGRAMS += %D%/profile_test
%C%_profile_test_SOURCES = %D%/profile_test.cpp
%C%_profile_test_CPPFLAGS = $(AM_CPPFLAGS) $(GTEST_CFLAGS)
%C%_profile_test_LDFLAGS = -no-install
%C%_profile_test_LDADD = components/tool-profile/blame.lo components/tool-profile/profile.lo \
  components/tool-profile/snapshot.lo components/tool-profile/timeline.lo \
  components/tool-profile/profile_json.lo components/tool-profile/trace_file.lo \
  components/tool-profile/verdict.lo libweft.la $(FMT_LIBS) $(GTEST_LIBS)
check_PROGRAMS += %D%/pml_test
%C%_pml_test_SOURCES = %D%/endpoint_test.cpp %D%/pml/network.hpp %D%/pml/reference_matcher.hpp \
  %D%/pml/simulation_test.cpp %D%/pml/structures_test.cpp %D%/pml/world.cpp %D%/pml/world.hpp \
  %D%/tcp_connection_test.cpp %D%/tcp_test.cpp
# Otherwise it would be a script of Libtool's, which an emulator cannot run.
%C%_pml_test_LDFLAGS = -no-install
%C%_pml_test_LDADD = components/pml-weft/libpml.la framework/endpoint/libendpoint.la \
  components/btl-tcp/addresses.lo components/btl-tcp/connection.lo \
  components/btl-tcp/sent_log.lo components/btl-tcp/socket.lo components/btl-tcp/splicer.lo \
  framework/memory/libmemory.la libweft.la $(FMT_LIBS) $(GTEST_LIBS)
if HAVE_VERBS
%C%_pml_test_SOURCES += %D%/openib_test.cpp
%C%_pml_test_LDADD += components/btl-openib/weft_btl_openib_la-address.lo
endif
endif
