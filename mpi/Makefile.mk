include %D%/bindings/Makefile.mk
include %D%/bindings/fortran/Makefile.mk
include %D%/collectives/Makefile.mk
include %D%/communicators/Makefile.mk
include %D%/datatypes/Makefile.mk
include %D%/dynamic/Makefile.mk
include %D%/environment/Makefile.mk
include %D%/fault_tolerance/Makefile.mk
include %D%/io/Makefile.mk
include %D%/one_sided/Makefile.mk
include %D%/partitioned/Makefile.mk
include %D%/point_to_point/Makefile.mk
include %D%/sessions/Makefile.mk
include %D%/tools/Makefile.mk

WEFT_SOURCES += %D%/arguments.cpp %D%/arguments.hpp %D%/callbacks.hpp %D%/data.cpp \
  %D%/data.hpp %D%/error.hpp %D%/bounded_memory.cpp %D%/bounded_memory.hpp %D%/ids.cpp \
  %D%/ids.hpp %D%/object.cpp %D%/object.hpp %D%/owned_context.hpp \
  %D%/device_memory.cpp %D%/device_memory.hpp %D%/polling.cpp %D%/polling.hpp
