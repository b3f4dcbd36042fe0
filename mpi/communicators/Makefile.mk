WEFT_SOURCES += \
  %D%/api.hpp \
  %D%/cross_job_tree.cpp \
  %D%/cross_job_tree.hpp \
  %D%/checks.hpp \
  %D%/comm.cpp \
  %D%/comm.hpp \
  %D%/context_ids.cpp \
  %D%/context_ids.hpp \
  %D%/context_uses.cpp \
  %D%/context_uses.hpp \
  %D%/creation.cpp \
  %D%/creation.hpp \
  %D%/dims.cpp \
  %D%/distributed_graph.cpp \
  %D%/from_groups.cpp \
  %D%/graph.cpp \
  %D%/grid.cpp \
  %D%/group.cpp \
  %D%/group.hpp \
  %D%/handshake.cpp \
  %D%/handshake.hpp \
  %D%/properties.cpp \
  %D%/split.cpp \
  %D%/topology.cpp \
  %D%/topology.hpp \
  %D%/topology_api.hpp
