sdk_HEADERS += \
  framework/include/weft/buffers.hpp \
  framework/include/weft/coll.h \
  framework/include/weft/coll.hpp \
  framework/include/weft/steps.hpp \
  framework/include/weft/task.hpp \
  framework/include/weft/turns.hpp

libweft_la_SOURCES += \
  %D%/api.hpp \
  %D%/blocks.cpp %D%/blocks.hpp \
  %D%/collectives.cpp %D%/collectives.hpp \
  %D%/explain.cpp %D%/explain.hpp \
  %D%/movement.cpp \
  %D%/neighbourhood.cpp \
  %D%/operation.cpp %D%/operation.hpp \
  %D%/reductions.cpp \
  %D%/stack.cpp %D%/stack.hpp \
  %D%/task_request.cpp %D%/task_request.hpp
