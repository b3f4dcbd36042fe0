WEFT_SOURCES += %D%/instruments.cpp %D%/instruments.hpp

include %D%/loader/Makefile.mk
include %D%/params/Makefile.mk
include %D%/report/Makefile.mk
