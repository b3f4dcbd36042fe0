WEFT_SOURCES += \
  %D%/access.cpp \
  %D%/active_target.cpp \
  %D%/api.hpp \
  %D%/arithmetic.cpp \
  %D%/arithmetic.hpp \
  %D%/borrowed_locks.cpp \
  %D%/borrowed_locks.hpp \
  %D%/creation.cpp \
  %D%/hints.cpp \
  %D%/hints.hpp \
  %D%/passive_target.cpp \
  %D%/properties.cpp \
  %D%/shortcuts.hpp \
  %D%/win.cpp \
  %D%/win.hpp
