WEFT_SOURCES += \
  %D%/api.hpp \
  %D%/blocks.cpp \
  %D%/blocks.hpp \
  %D%/collectives.cpp \
  %D%/collectives.hpp \
  %D%/explain.cpp \
  %D%/explain.hpp \
  %D%/fingerprint.cpp \
  %D%/fingerprint.hpp \
  %D%/host_mirror.cpp \
  %D%/host_mirror.hpp \
  %D%/late_components.cpp \
  %D%/late_components.hpp \
  %D%/movement.cpp \
  %D%/neighbourhood.cpp \
  %D%/operation.cpp \
  %D%/operation.hpp \
  %D%/reductions.cpp \
  %D%/running.hpp \
  %D%/shadow_buffer.cpp \
  %D%/shadow_buffer.hpp \
  %D%/sparse_reduction.cpp \
  %D%/sparse_reduction.hpp \
  %D%/staging.cpp \
  %D%/staging.hpp \
  %D%/task_request.cpp \
  %D%/task_request.hpp
