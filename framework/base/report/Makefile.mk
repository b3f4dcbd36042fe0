WEFT_SOURCES += %D%/report.cpp %D%/report.hpp %D%/reserve.cpp %D%/reserve.hpp
