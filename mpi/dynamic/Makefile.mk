WEFT_SOURCES += \
  %D%/api.hpp \
  %D%/lifetime.hpp \
  %D%/names.cpp \
  %D%/ports.cpp \
  %D%/ports.hpp \
  %D%/programs.cpp \
  %D%/programs.hpp \
  %D%/spawn.cpp
