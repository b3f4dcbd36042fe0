# All but the entry point is a library of its own, which the simulation links too.
noinst_LTLIBRARIES += %D%/libpml.la
%C%_libpml_la_SOURCES = \
  %D%/bytes.hpp \
  %D%/channel.cpp \
  %D%/channel.hpp \
  %D%/context.cpp \
  %D%/context.hpp \
  %D%/credit.hpp \
  %D%/directory.cpp \
  %D%/directory.hpp \
  %D%/host.hpp \
  %D%/inquiries.cpp \
  %D%/inquiries.hpp \
  %D%/lender.cpp \
  %D%/lender.hpp \
  %D%/message.cpp \
  %D%/message.hpp \
  %D%/pending.hpp \
  %D%/pml.cpp \
  %D%/pml.hpp \
  %D%/receiver.cpp \
  %D%/receiver.hpp \
  %D%/roster.hpp \
  %D%/sender.cpp \
  %D%/sender.hpp \
  %D%/stall.cpp \
  %D%/stall.hpp \
  %D%/tag_queue.cpp \
  %D%/tag_queue.hpp \
  %D%/treasury.cpp \
  %D%/treasury.hpp \
  %D%/wire.hpp

component_LTLIBRARIES += weft_pml_weft.la
weft_pml_weft_la_SOURCES = %D%/component.cpp
weft_pml_weft_la_LIBADD = %D%/libpml.la
weft_pml_weft_la_LDFLAGS = $(COMPONENT_LDFLAGS)
EXTRA_weft_pml_weft_la_DEPENDENCIES = libweft.la
