WEFT_SOURCES += \
  %D%/catalog.cpp %D%/catalog.hpp \
  %D%/check.cpp %D%/check.hpp \
  %D%/interfaces.cpp %D%/interfaces.hpp \
  %D%/kinds.cpp %D%/kinds.hpp \
  %D%/library.cpp %D%/library.hpp \
  %D%/loader.cpp %D%/loader.hpp \
  %D%/marks.cpp %D%/marks.hpp \
  %D%/selection.cpp %D%/selection.hpp
