libweft_la_SOURCES += \
  %D%/comm.hpp \
  %D%/context_ids.hpp \
  %D%/group.hpp \
  %D%/topology.hpp
