component_LTLIBRARIES += weft_tool_check.la
weft_tool_check_la_SOURCES = \
  %D%/access_set.hpp \
  %D%/checks.hpp \
  %D%/collectives.cpp \
  %D%/collectives.hpp \
  %D%/component.cpp \
  %D%/event_log.cpp \
  %D%/event_log.hpp \
  %D%/events.hpp \
  %D%/findings.cpp \
  %D%/findings.hpp \
  %D%/footprint.cpp \
  %D%/footprint.hpp \
  %D%/interval_index.hpp \
  %D%/job_checker.cpp \
  %D%/job_checker.hpp \
  %D%/json_file.cpp \
  %D%/json_file.hpp \
  %D%/pending_buffers.cpp \
  %D%/pending_buffers.hpp \
  %D%/procedures.cpp \
  %D%/procedures.hpp \
  %D%/races.cpp \
  %D%/races.hpp \
  %D%/rank_checker.cpp \
  %D%/rank_checker.hpp \
  %D%/receive_order.hpp \
  %D%/replay.cpp \
  %D%/replay.hpp \
  %D%/transfers.cpp \
  %D%/transfers.hpp \
  %D%/wildcard_pause.hpp \
  %D%/windows.cpp \
  %D%/windows.hpp
weft_tool_check_la_LDFLAGS = $(COMPONENT_LDFLAGS)
weft_tool_check_la_LIBADD = $(FMT_LIBS)
EXTRA_weft_tool_check_la_DEPENDENCIES = libweft.la
