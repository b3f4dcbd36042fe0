WEFT_SOURCES += \
  %D%/batch.cpp \
  %D%/call_account.cpp \
  %D%/call_account.hpp \
  %D%/call_log.hpp \
  %D%/changes.cpp \
  %D%/changes.hpp \
  %D%/mismatches.cpp \
  %D%/mismatches.hpp \
  %D%/stack.cpp \
  %D%/stack.hpp
