libweft_la_SOURCES += %D%/loader.hpp
