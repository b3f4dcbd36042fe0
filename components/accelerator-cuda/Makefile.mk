component_LTLIBRARIES += weft_accelerator_cuda.la
weft_accelerator_cuda_la_SOURCES = \
  %D%/component.cpp \
  %D%/context.cpp \
  %D%/context.hpp \
  %D%/driver.cpp \
  %D%/driver.hpp \
  %D%/kernels.cpp \
  %D%/kernels.hpp \
  %D%/pointers.cpp \
  %D%/pointers.hpp
weft_accelerator_cuda_la_LIBADD = $(FMT_LIBS)
weft_accelerator_cuda_la_LDFLAGS = $(COMPONENT_LDFLAGS)
EXTRA_weft_accelerator_cuda_la_DEPENDENCIES = libweft.la
