libweft_la_SOURCES += %D%/engine.hpp
