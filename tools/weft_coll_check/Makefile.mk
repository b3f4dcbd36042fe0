bin_PROGRAMS += %D%/weft_coll_check
%C%_weft_coll_check_SOURCES = \
  %D%/calls.cpp %D%/calls.hpp \
  %D%/checks.cpp %D%/checks.hpp \
  %D%/main.cpp \
  %D%/spy.cpp %D%/spy.hpp \
  %D%/verdict.cpp %D%/verdict.hpp
%C%_weft_coll_check_LDADD = $(FMT_LIBS)
%C%_weft_coll_check_LDFLAGS = $(TOOL_LINK) -Wl,-lmpi_abi
EXTRA_%C%_weft_coll_check_DEPENDENCIES = libweft.la libmpi_abi.la
dist_man_MANS += %D%/weft_coll_check.1
