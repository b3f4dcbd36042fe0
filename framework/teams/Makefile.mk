WEFT_SOURCES += %D%/batch.cpp %D%/changes.cpp %D%/changes.hpp %D%/stack.cpp %D%/stack.hpp
