WEFT_SOURCES += \
  %D%/api.hpp \
  %D%/arrays.cpp \
  %D%/bottom_up.hpp \
  %D%/constructors.cpp \
  %D%/counts.cpp \
  %D%/datatype.cpp \
  %D%/datatype.hpp \
  %D%/derived.cpp \
  %D%/derived.hpp \
  %D%/external32.cpp \
  %D%/external32.hpp \
  %D%/fortran_kinds.cpp \
  %D%/named.cpp \
  %D%/named.hpp \
  %D%/op.cpp \
  %D%/op.hpp \
  %D%/packing.cpp \
  %D%/signature.hpp \
  %D%/signature_hash.hpp \
  %D%/type_map.cpp \
  %D%/type_map.hpp
