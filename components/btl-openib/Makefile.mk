if HAVE_VERBS
component_LTLIBRARIES += weft_btl_openib.la
weft_btl_openib_la_SOURCES = \
  %D%/adapter.cpp \
  %D%/adapter.hpp \
  %D%/address.cpp \
  %D%/address.hpp \
  %D%/arrival_queue.hpp \
  %D%/cm_channel.cpp \
  %D%/cm_channel.hpp \
  %D%/component.cpp \
  %D%/connection.cpp \
  %D%/connection.hpp \
  %D%/connection_pool.cpp \
  %D%/connection_pool.hpp \
  %D%/copies.cpp \
  %D%/copies.hpp \
  %D%/exposures.cpp \
  %D%/exposures.hpp \
  %D%/failure.cpp \
  %D%/failure.hpp \
  %D%/handshake.cpp \
  %D%/handshake.hpp \
  %D%/interrupts.hpp \
  %D%/limits.hpp \
  %D%/link.cpp \
  %D%/link.hpp \
  %D%/ports.cpp \
  %D%/ports.hpp \
  %D%/queue_pair_budget.hpp \
  %D%/send_queue.cpp \
  %D%/send_queue.hpp \
  %D%/split_read.hpp \
  %D%/verbs.hpp
weft_btl_openib_la_LDFLAGS = $(COMPONENT_LDFLAGS)
EXTRA_weft_btl_openib_la_DEPENDENCIES = libweft.la
weft_btl_openib_la_LIBADD = $(VERBS_LIBS)
weft_btl_openib_la_CPPFLAGS = $(AM_CPPFLAGS) $(VERBS_CFLAGS)
endif
