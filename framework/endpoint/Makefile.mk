# Single endpoints are a library of their own, which tests link too.
noinst_LTLIBRARIES += %D%/libendpoint.la
libweft_la_LIBADD += %D%/libendpoint.la
%C%_libendpoint_la_SOURCES = \
  %D%/backlog.cpp \
  %D%/backlog.hpp \
  %D%/bulk.cpp \
  %D%/bulk.hpp \
  %D%/endpoint.cpp \
  %D%/endpoint.hpp \
  %D%/id_table.hpp

WEFT_SOURCES += \
  %D%/handlers.cpp \
  %D%/handlers.hpp \
  %D%/notices.hpp \
  %D%/table.cpp \
  %D%/table.hpp \
  %D%/transports.cpp \
  %D%/transports.hpp
