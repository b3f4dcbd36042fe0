libweft_la_SOURCES += \
  %D%/attributes.hpp \
  %D%/errhandler.hpp \
  %D%/info.hpp
