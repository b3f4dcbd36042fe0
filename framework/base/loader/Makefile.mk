WEFT_SOURCES += \
  %D%/catalog.cpp %D%/catalog.hpp \
  %D%/check.cpp %D%/check.hpp \
  %D%/interfaces.cpp %D%/interfaces.hpp \
  %D%/kinds.cpp %D%/kinds.hpp \
  %D%/library.cpp %D%/library.hpp \
  %D%/loaded_libraries.cpp %D%/loaded_libraries.hpp \
  %D%/loader.cpp %D%/loader.hpp \
  %D%/marks.cpp %D%/marks.hpp \
  %D%/selection.cpp %D%/selection.hpp

component_LTLIBRARIES += marker.la
marker_la_SOURCES = %D%/marker.c
marker_la_LDFLAGS = -module -avoid-version -shared
