component_LTLIBRARIES += weft_btl_sm.la
weft_btl_sm_la_SOURCES = \
  %D%/cells.hpp \
  %D%/component.cpp \
  %D%/guests.hpp \
  %D%/link.cpp \
  %D%/link.hpp \
  %D%/method_selector.hpp \
  %D%/outbox.cpp \
  %D%/outbox.hpp \
  %D%/prefetch_selector.hpp \
  %D%/read_descriptor.hpp \
  %D%/reads.cpp \
  %D%/reads.hpp \
  %D%/receive_segment.hpp \
  %D%/receiver.cpp \
  %D%/receiver.hpp \
  %D%/remote_memory.cpp \
  %D%/remote_memory.hpp \
  %D%/ring.hpp
weft_btl_sm_la_LDFLAGS = $(COMPONENT_LDFLAGS)
EXTRA_weft_btl_sm_la_DEPENDENCIES = libweft.la
