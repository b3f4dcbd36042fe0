libweft_la_SOURCES += \
  %D%/datatype.hpp \
  %D%/op.hpp
