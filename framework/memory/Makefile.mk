noinst_LTLIBRARIES += %D%/libmemory.la
libweft_la_LIBADD += %D%/libmemory.la
%C%_libmemory_la_SOURCES = \
  %D%/allocation.cpp \
  %D%/instruction_set.hpp \
  %D%/layout.cpp \
  %D%/layout.hpp \
  %D%/pack.cpp \
  %D%/reduce.cpp \
  %D%/reduce.hpp \
  %D%/rma.cpp \
  %D%/scalar.hpp \
  %D%/strided_copy.cpp \
  %D%/strided_copy.hpp \
  %D%/view.cpp \
  %D%/walk.hpp
