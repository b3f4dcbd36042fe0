WEFT_SOURCES += \
  %D%/abi.cpp \
  %D%/any_thread.cpp \
  %D%/any_thread.hpp \
  %D%/api.hpp \
  %D%/attributes.cpp \
  %D%/attributes.hpp \
  %D%/clients.cpp \
  %D%/clients.hpp \
  %D%/errhandler.cpp \
  %D%/errhandler.hpp \
  %D%/error_codes.cpp \
  %D%/error_codes.hpp \
  %D%/hardware.cpp \
  %D%/hardware.hpp \
  %D%/held_integers.cpp \
  %D%/held_integers.hpp \
  %D%/info.cpp \
  %D%/info.hpp \
  %D%/lifetime.cpp \
  %D%/lifetime.hpp \
  %D%/memory_kinds.cpp \
  %D%/memory_kinds.hpp \
  %D%/object_name.hpp \
  %D%/services.cpp
