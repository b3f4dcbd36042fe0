component_LTLIBRARIES += weft_btl_tcp.la
weft_btl_tcp_la_SOURCES = \
  %D%/acceptor.cpp \
  %D%/acceptor.hpp \
  %D%/addresses.cpp \
  %D%/addresses.hpp \
  %D%/call.hpp \
  %D%/chunk_queue.hpp \
  %D%/component.cpp \
  %D%/connection.cpp \
  %D%/connection.hpp \
  %D%/connector.cpp \
  %D%/connector.hpp \
  %D%/frame_reader.cpp \
  %D%/frame_reader.hpp \
  %D%/frame_writer.cpp \
  %D%/frame_writer.hpp \
  %D%/handshake.hpp \
  %D%/interrupt.hpp \
  %D%/link.cpp \
  %D%/link.hpp \
  %D%/link_healing.cpp \
  %D%/link_table.cpp \
  %D%/link_table.hpp \
  %D%/sent_log.cpp \
  %D%/sent_log.hpp \
  %D%/socket.cpp \
  %D%/socket.hpp \
  %D%/splicer.cpp \
  %D%/splicer.hpp \
  %D%/staging_buffer.hpp \
  %D%/wire.hpp
weft_btl_tcp_la_LDFLAGS = $(COMPONENT_LDFLAGS)
weft_btl_tcp_la_LIBADD = $(FMT_LIBS)
EXTRA_weft_btl_tcp_la_DEPENDENCIES = libweft.la
