component_LTLIBRARIES += weft_osc_sm.la
weft_osc_sm_la_SOURCES = %D%/sm/component.cpp %D%/sm/locks.cpp %D%/sm/locks.hpp
weft_osc_sm_la_LDFLAGS = $(COMPONENT_LDFLAGS)
EXTRA_weft_osc_sm_la_DEPENDENCIES = libweft.la

component_LTLIBRARIES += weft_osc_message.la
weft_osc_message_la_SOURCES = \
  %D%/message/channel.cpp \
  %D%/message/channel.hpp \
  %D%/message/component.cpp \
  %D%/message/lock.cpp \
  %D%/message/lock.hpp \
  %D%/message/origin.cpp \
  %D%/message/origin.hpp \
  %D%/message/regions.cpp \
  %D%/message/regions.hpp \
  %D%/message/runs.cpp \
  %D%/message/runs.hpp \
  %D%/message/target.cpp \
  %D%/message/target.hpp \
  %D%/message/wire.hpp
weft_osc_message_la_LDFLAGS = $(COMPONENT_LDFLAGS)
EXTRA_weft_osc_message_la_DEPENDENCIES = libweft.la
