component_LTLIBRARIES += weft_osc_message.la
weft_osc_message_la_SOURCES = \
  %D%/channel.cpp \
  %D%/channel.hpp \
  %D%/component.cpp \
  %D%/lock.cpp \
  %D%/lock.hpp \
  %D%/origin.cpp \
  %D%/origin.hpp \
  %D%/regions.cpp \
  %D%/regions.hpp \
  %D%/runs.cpp \
  %D%/runs.hpp \
  %D%/target.cpp \
  %D%/target.hpp \
  %D%/wire.hpp
weft_osc_message_la_LDFLAGS = $(COMPONENT_LDFLAGS)
EXTRA_weft_osc_message_la_DEPENDENCIES = libweft.la
