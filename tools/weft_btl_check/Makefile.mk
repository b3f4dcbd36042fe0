bin_PROGRAMS += %D%/weft_btl_check
%C%_weft_btl_check_SOURCES = \
  %D%/checks.hpp \
  %D%/control.cpp \
  %D%/control.hpp \
  %D%/main.cpp \
  %D%/messages.cpp \
  %D%/remote_memory.cpp \
  %D%/site/findings.cpp \
  %D%/site/findings.hpp \
  %D%/site/host.cpp \
  %D%/site/host.hpp \
  %D%/site/prober.cpp \
  %D%/site/prober.hpp \
  %D%/site/report.cpp \
  %D%/site/report.hpp \
  %D%/site/results.hpp \
  %D%/site/trial.cpp \
  %D%/site/trial.hpp \
  %D%/sleep_watch.hpp \
  %D%/traffic.cpp \
  %D%/traffic.hpp
%C%_weft_btl_check_LDADD = $(FMT_LIBS)
%C%_weft_btl_check_LDFLAGS = $(TOOL_LINK)
EXTRA_%C%_weft_btl_check_DEPENDENCIES = libweft.la
dist_man_MANS += %D%/weft_btl_check.1
