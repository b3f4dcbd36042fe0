WEFT_SOURCES += \
  %D%/adapters.cpp \
  %D%/copy_loops.cpp \
  %D%/descriptors.hpp \
  %D%/distance.cpp \
  %D%/distance.hpp \
  %D%/load_balancing.cpp \
  %D%/load_balancing.hpp \
  %D%/local_peers.cpp \
  %D%/local_peers.hpp \
  %D%/local_socket.cpp \
  %D%/local_socket.hpp \
  %D%/mapping.hpp \
  %D%/processor.cpp \
  %D%/processor.hpp \
  %D%/resources.cpp \
  %D%/resources.hpp \
  %D%/segments.cpp \
  %D%/segments.hpp \
  %D%/shared_heap.cpp \
  %D%/shared_heap.hpp \
  %D%/traits.cpp \
  %D%/traits.hpp
