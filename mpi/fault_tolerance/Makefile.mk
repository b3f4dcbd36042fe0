WEFT_SOURCES += \
  %D%/agreement.cpp \
  %D%/api.hpp \
  %D%/errors.cpp \
  %D%/errors.hpp \
  %D%/health.cpp \
  %D%/health.hpp \
  %D%/wildcards.hpp
