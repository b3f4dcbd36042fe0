# All but the entry point is a library of its own, which the simulation links too.
noinst_LTLIBRARIES += %D%/libpml.la
%C%_libpml_la_SOURCES = \
  %D%/budget.cpp \
  %D%/budget.hpp \
  %D%/bytes.hpp \
  %D%/context.cpp \
  %D%/context.hpp \
  %D%/credit.hpp \
  %D%/deadlock_detector.cpp \
  %D%/deadlock_detector.hpp \
  %D%/directory.cpp \
  %D%/directory.hpp \
  %D%/environment.hpp \
  %D%/inbound.hpp \
  %D%/intrusive_queue.hpp \
  %D%/overdrafts.cpp \
  %D%/overdrafts.hpp \
  %D%/peer.cpp \
  %D%/peer.hpp \
  %D%/pml.cpp \
  %D%/pml.hpp \
  %D%/receiver.cpp \
  %D%/receiver.hpp \
  %D%/sender.cpp \
  %D%/sender.hpp \
  %D%/stall.cpp \
  %D%/stall.hpp \
  %D%/tag_queue.cpp \
  %D%/tag_queue.hpp \
  %D%/transfer_state.hpp \
  %D%/unexpected_message.cpp \
  %D%/unexpected_message.hpp \
  %D%/wire.hpp

component_LTLIBRARIES += weft_pml_weft.la
weft_pml_weft_la_SOURCES = %D%/component.cpp
weft_pml_weft_la_LIBADD = %D%/libpml.la
weft_pml_weft_la_LDFLAGS = $(COMPONENT_LDFLAGS)
EXTRA_weft_pml_weft_la_DEPENDENCIES = libweft.la
