WEFT_SOURCES += \
  %D%/access.cpp \
  %D%/access.hpp \
  %D%/api.hpp \
  %D%/conversion.cpp \
  %D%/conversion.hpp \
  %D%/file.cpp \
  %D%/file.hpp \
  %D%/file_types.cpp \
  %D%/file_types.hpp \
  %D%/management.cpp \
  %D%/open_files.cpp \
  %D%/open_files.hpp \
  %D%/pointers.cpp \
  %D%/refusal.hpp \
  %D%/representation.cpp \
  %D%/representation.hpp \
  %D%/transfer.cpp \
  %D%/transfer.hpp \
  %D%/unreported.hpp \
  %D%/view.cpp \
  %D%/view.hpp
