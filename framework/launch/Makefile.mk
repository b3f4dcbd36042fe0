WEFT_SOURCES += \
  %D%/interruption.cpp \
  %D%/interruption.hpp \
  %D%/line_buffering.cpp \
  %D%/line_buffering.hpp
