WEFT_SOURCES += \
  %D%/api.hpp \
  %D%/blocking.cpp \
  %D%/buffered.cpp \
  %D%/buffered.hpp \
  %D%/checks.cpp \
  %D%/checks.hpp \
  %D%/completion.cpp \
  %D%/exchange.cpp \
  %D%/generalized.cpp \
  %D%/immediate.hpp \
  %D%/long_arrays.cpp \
  %D%/long_arrays.hpp \
  %D%/message.hpp \
  %D%/nonblocking.cpp \
  %D%/probe.cpp \
  %D%/request.cpp \
  %D%/request.hpp \
  %D%/shortcuts.hpp \
  %D%/status.hpp \
  %D%/transfer.cpp \
  %D%/transfer.hpp \
  %D%/transfer_request.hpp
