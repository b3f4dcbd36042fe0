component_LTLIBRARIES += weft_io_posix.la
weft_io_posix_la_SOURCES = \
  %D%/aggregator.cpp \
  %D%/agreement.hpp \
  %D%/collective.cpp \
  %D%/component.cpp \
  %D%/contributor.cpp \
  %D%/coverage.hpp \
  %D%/disk.cpp \
  %D%/disk.hpp \
  %D%/disk_operation.cpp \
  %D%/disk_operation.hpp \
  %D%/file.cpp \
  %D%/file.hpp \
  %D%/hints.cpp \
  %D%/hints.hpp \
  %D%/independent.cpp \
  %D%/member_data.cpp \
  %D%/member_data.hpp \
  %D%/shared_pointer.cpp \
  %D%/shared_pointer.hpp \
  %D%/striping.cpp \
  %D%/striping.hpp \
  %D%/transfer.hpp \
  %D%/two_phase.hpp \
  %D%/work_buffer.hpp
weft_io_posix_la_LDFLAGS = $(COMPONENT_LDFLAGS)
EXTRA_weft_io_posix_la_DEPENDENCIES = libweft.la
