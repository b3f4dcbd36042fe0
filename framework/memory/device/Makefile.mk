WEFT_SOURCES += \
  %D%/accelerators.cpp \
  %D%/accelerators.hpp \
  %D%/copies.cpp \
  %D%/copies.hpp \
  %D%/failures.cpp \
  %D%/failures.hpp \
  %D%/mappings.cpp \
  %D%/mappings.hpp \
  %D%/staging.cpp \
  %D%/staging.hpp \
  %D%/pipeline.cpp \
  %D%/pipeline.hpp
