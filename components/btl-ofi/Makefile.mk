if HAVE_LIBFABRIC
component_LTLIBRARIES += weft_btl_ofi.la
weft_btl_ofi_la_SOURCES = \
  %D%/component.cpp \
  %D%/endpoint.cpp \
  %D%/endpoint.hpp \
  %D%/libfabric.cpp \
  %D%/libfabric.hpp \
  %D%/link.cpp \
  %D%/link.hpp \
  %D%/link_table.cpp \
  %D%/link_table.hpp \
  %D%/wire.hpp
weft_btl_ofi_la_LDFLAGS = $(COMPONENT_LDFLAGS)
EXTRA_weft_btl_ofi_la_DEPENDENCIES = libweft.la
# libfabric itself is opened at run time.
weft_btl_ofi_la_LIBADD = $(FMT_LIBS)
weft_btl_ofi_la_CPPFLAGS = $(AM_CPPFLAGS) $(LIBFABRIC_CFLAGS)
endif
