# The protocols are a library of their own, which their simulation links too.
noinst_LTLIBRARIES += %D%/libprotocols.la
libweft_la_LIBADD += %D%/libprotocols.la
%C%_libprotocols_la_SOURCES = \
  %D%/agreements.cpp \
  %D%/agreements.hpp \
  %D%/news.cpp \
  %D%/news.hpp

WEFT_SOURCES += \
  %D%/agree.cpp \
  %D%/agree.hpp \
  %D%/failures.cpp \
  %D%/failures.hpp \
  %D%/poison.cpp \
  %D%/poison.hpp \
  %D%/silence.cpp \
  %D%/silence.hpp \
  %D%/urgent.cpp \
  %D%/urgent.hpp
