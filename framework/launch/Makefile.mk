WEFT_SOURCES += \
  %D%/ancestors.hpp \
  %D%/line_buffering.cpp \
  %D%/line_buffering.hpp \
  %D%/nesting.cpp \
  %D%/nesting.hpp \
  %D%/pmi_socket.cpp \
  %D%/pmi_socket.hpp \
  %D%/process.cpp \
  %D%/process.hpp \
  %D%/supervisor.cpp \
  %D%/supervisor.hpp
