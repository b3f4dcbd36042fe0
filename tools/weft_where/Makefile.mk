if HAVE_LIBDW
helperdir = $(libdir)/weft
helper_PROGRAMS = %D%/weft-where
%C%_weft_where_SOURCES = %D%/main.cpp
%C%_weft_where_CPPFLAGS = $(AM_CPPFLAGS) $(LIBDW_CFLAGS)
%C%_weft_where_LDADD = $(LIBDW_LIBS)
endif
