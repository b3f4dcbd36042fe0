bin_PROGRAMS += %D%/weft_tune
%C%_weft_tune_SOURCES = \
  %D%/comparison.cpp %D%/comparison.hpp \
  %D%/experiments.cpp %D%/experiments.hpp \
  %D%/main.cpp \
  %D%/site_file.cpp %D%/site_file.hpp \
  %D%/verdict.hpp \
  %D%/workloads.cpp %D%/workloads.hpp
%C%_weft_tune_LDADD = $(FMT_LIBS)
%C%_weft_tune_LDFLAGS = $(TOOL_LINK) -Wl,-lmpi_abi
EXTRA_%C%_weft_tune_DEPENDENCIES = libweft.la libmpi_abi.la
dist_man_MANS += %D%/weft_tune.1
