bin_PROGRAMS += %D%/weft_info
%C%_weft_info_SOURCES = \
  %D%/for_people.cpp %D%/for_people.hpp \
  %D%/for_programs.cpp %D%/for_programs.hpp \
  %D%/json.cpp \
  %D%/listing.cpp %D%/listing.hpp \
  %D%/main.cpp \
  %D%/options.cpp %D%/options.hpp
%C%_weft_info_LDADD = $(FMT_LIBS)
%C%_weft_info_LDFLAGS = $(TOOL_LINK)
EXTRA_%C%_weft_info_DEPENDENCIES = libweft.la
dist_man_MANS += %D%/weft_info.1

EXTRA_DIST += %D%/reference.py
.PHONY: reference
reference: install
	$(PYTHON) $(srcdir)/%D%/reference.py $(bindir)/weft_info $(srcdir)/docs/parameters.md
