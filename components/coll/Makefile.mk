# What the family shares. These headers are not installed.
EXTRA_DIST += %D%/common/binomial_tree.hpp %D%/common/partition.hpp \
  %D%/common/reduction_order.hpp %D%/common/turns.hpp

component_LTLIBRARIES += weft_coll_basic.la
weft_coll_basic_la_SOURCES = %D%/basic/algorithms.hpp %D%/basic/component.cpp \
  %D%/basic/intercommunicator.cpp %D%/basic/movement.cpp %D%/basic/reductions.cpp
weft_coll_basic_la_LDFLAGS = $(COMPONENT_LDFLAGS)
EXTRA_weft_coll_basic_la_DEPENDENCIES = libweft.la

component_LTLIBRARIES += weft_coll_sync.la
weft_coll_sync_la_SOURCES = %D%/sync/component.cpp
weft_coll_sync_la_LDFLAGS = $(COMPONENT_LDFLAGS)
EXTRA_weft_coll_sync_la_DEPENDENCIES = libweft.la

component_LTLIBRARIES += weft_coll_tuned.la
weft_coll_tuned_la_SOURCES = %D%/tuned/algorithms.hpp %D%/tuned/component.cpp \
  %D%/tuned/doubling.cpp %D%/tuned/rings.cpp %D%/tuned/rules.cpp %D%/tuned/rules.hpp \
  %D%/tuned/trees.cpp
weft_coll_tuned_la_LDFLAGS = $(COMPONENT_LDFLAGS)
EXTRA_weft_coll_tuned_la_DEPENDENCIES = libweft.la

component_LTLIBRARIES += weft_coll_sm.la
weft_coll_sm_la_SOURCES = %D%/sm/algorithms.cpp %D%/sm/algorithms.hpp %D%/sm/component.cpp \
  %D%/sm/set_up.cpp %D%/sm/step_buffer.hpp %D%/sm/team_buffers.cpp %D%/sm/team_buffers.hpp
weft_coll_sm_la_LDFLAGS = $(COMPONENT_LDFLAGS)
EXTRA_weft_coll_sm_la_DEPENDENCIES = libweft.la

component_LTLIBRARIES += weft_coll_hier.la
weft_coll_hier_la_SOURCES = %D%/hier/component.cpp %D%/hier/hierarchy.cpp %D%/hier/hierarchy.hpp
weft_coll_hier_la_LDFLAGS = $(COMPONENT_LDFLAGS)
EXTRA_weft_coll_hier_la_DEPENDENCIES = libweft.la
