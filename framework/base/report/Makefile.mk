WEFT_SOURCES += %D%/report.cpp %D%/report.hpp %D%/reserve.cpp %D%/reserve.hpp
WEFT_SOURCES += %D%/call_site.cpp %D%/call_site.hpp %D%/crashes.cpp %D%/crashes.hpp
WEFT_SOURCES += %D%/script_lines.cpp %D%/script_lines.hpp
