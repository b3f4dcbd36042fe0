component_LTLIBRARIES += weft_osc_message.la
weft_osc_message_la_SOURCES = \
  %D%/attached_ranges.cpp \
  %D%/attached_ranges.hpp \
  %D%/component.cpp \
  %D%/epoch_lock.cpp \
  %D%/epoch_lock.hpp \
  %D%/fence.cpp \
  %D%/fence.hpp \
  %D%/operation_queue.cpp \
  %D%/operation_queue.hpp \
  %D%/origin.cpp \
  %D%/origin.hpp \
  %D%/runs.cpp \
  %D%/runs.hpp \
  %D%/target.cpp \
  %D%/target.hpp \
  %D%/wire.hpp
weft_osc_message_la_LDFLAGS = $(COMPONENT_LDFLAGS)
EXTRA_weft_osc_message_la_DEPENDENCIES = libweft.la
