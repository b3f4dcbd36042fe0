# Only ./dev fuzz builds these, with clang.
FUZZERS = $(basename $(filter-out %D%/entry.cpp %.hpp,$(%C%_libtargets_la_SOURCES)))
EXTRA_DIST += %D%/run %D%/words.dict

# Never built: it has Automake compile and distribute these.
EXTRA_LTLIBRARIES = %D%/libtargets.la
%C%_libtargets_la_SOURCES = %D%/entry.cpp %D%/fuzz.hpp %D%/host_lists.cpp \
  %D%/one_sided_messages.cpp %D%/parameter_files.cpp %D%/parameter_values.cpp %D%/pmi_lines.cpp \
  %D%/pml_records.cpp %D%/tcp_stream.cpp

%D%/host_lists: $(foreach name,allocation hosts system text_file,tools/mpiexec/mpiexec-$(name).o)
%D%/one_sided_messages: $(weft_osc_message_la_OBJECTS)
%D%/parameter_values: components/coll/tuned/rules.lo
%D%/pml_records: $(components_pml_weft_libpml_la_OBJECTS)
%D%/tcp_stream: $(weft_btl_tcp_la_OBJECTS)

# The first definition of a function wins, which is the target's.
$(FUZZERS): %: %.lo %D%/entry.lo $(libweft_la_OBJECTS) $(libweft_la_DEPENDENCIES)
	$(AM_V_GEN)$(LIBTOOL) --silent --tag=CXX --mode=link $(CXXLD) $(CXXFLAGS) -fsanitize=fuzzer \
	  -Wl,--allow-multiple-definition -o $@ $(filter-out %.la,$^) $(libweft_la_LIBADD)

.PHONY: fuzzers
fuzzers: $(FUZZERS)
