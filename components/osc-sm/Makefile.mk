component_LTLIBRARIES += weft_osc_sm.la
weft_osc_sm_la_SOURCES = \
  %D%/access.hpp \
  %D%/component.cpp \
  %D%/locks.cpp \
  %D%/locks.hpp
weft_osc_sm_la_LDFLAGS = $(COMPONENT_LDFLAGS)
EXTRA_weft_osc_sm_la_DEPENDENCIES = libweft.la
