WEFT_SOURCES += %D%/changes.cpp %D%/changes.hpp %D%/stack.cpp %D%/stack.hpp
