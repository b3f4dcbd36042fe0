WEFT_SOURCES += \
  %D%/api.hpp \
  %D%/arguments.cpp \
  %D%/arguments.hpp \
  %D%/callbacks.hpp \
  %D%/catalog.cpp \
  %D%/catalog.hpp \
  %D%/categories.cpp \
  %D%/control.cpp \
  %D%/delivery.cpp \
  %D%/delivery.hpp \
  %D%/events.cpp \
  %D%/lifetime.cpp \
  %D%/lifetime.hpp \
  %D%/observation.cpp \
  %D%/observation.hpp \
  %D%/performance.cpp
