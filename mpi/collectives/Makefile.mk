sdk_HEADERS += \
  framework/include/weft/buffers.hpp \
  framework/include/weft/coll.h \
  framework/include/weft/coll.hpp \
  framework/include/weft/steps.hpp \
  framework/include/weft/task.hpp

libweft_la_SOURCES += \
  %D%/collectives.cpp %D%/collectives.hpp \
  %D%/stack.cpp %D%/stack.hpp \
  %D%/task_request.cpp %D%/task_request.hpp
