bin_PROGRAMS += %D%/weft_btl_check
%C%_weft_btl_check_SOURCES = \
  %D%/checks.hpp \
  %D%/control.cpp \
  %D%/control.hpp \
  %D%/main.cpp \
  %D%/messages.cpp \
  %D%/remote_memory.cpp \
  %D%/sleep_watch.hpp \
  %D%/traffic.cpp \
  %D%/traffic.hpp
%C%_weft_btl_check_LDFLAGS = $(TOOL_LINK)
EXTRA_%C%_weft_btl_check_DEPENDENCIES = libweft.la
dist_man_MANS += %D%/weft_btl_check.1
