bin_PROGRAMS += %D%/weft_status
%C%_weft_status_SOURCES = %D%/json.cpp %D%/json.hpp %D%/main.cpp
%C%_weft_status_LDADD = tools/status_client/libstatus.la $(FMT_LIBS)
%C%_weft_status_LDFLAGS = $(TOOL_LINK)
EXTRA_%C%_weft_status_DEPENDENCIES = libweft.la
dist_man_MANS += %D%/weft_status.1
