component_LTLIBRARIES += weft_btl_tcp.la
weft_btl_tcp_la_SOURCES = \
  %D%/addresses.cpp \
  %D%/addresses.hpp \
  %D%/component.cpp \
  %D%/dial.cpp \
  %D%/dial.hpp \
  %D%/door.cpp \
  %D%/door.hpp \
  %D%/inbox.cpp \
  %D%/inbox.hpp \
  %D%/link.cpp \
  %D%/link.hpp \
  %D%/outbox.cpp \
  %D%/outbox.hpp \
  %D%/shelf.hpp \
  %D%/socket.cpp \
  %D%/socket.hpp \
  %D%/splicer.cpp \
  %D%/splicer.hpp \
  %D%/switchboard.cpp \
  %D%/switchboard.hpp \
  %D%/wire.hpp
weft_btl_tcp_la_LDFLAGS = $(COMPONENT_LDFLAGS)
weft_btl_tcp_la_LIBADD = $(FMT_LIBS)
EXTRA_weft_btl_tcp_la_DEPENDENCIES = libweft.la
