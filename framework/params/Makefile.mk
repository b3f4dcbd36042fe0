libweft_la_SOURCES += %D%/params.hpp
