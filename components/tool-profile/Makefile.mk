component_LTLIBRARIES += weft_tool_profile.la
weft_tool_profile_la_SOURCES = \
  %D%/blame.cpp \
  %D%/blame.hpp \
  %D%/clock.hpp \
  %D%/clock_alignment.cpp \
  %D%/clock_alignment.hpp \
  %D%/component.cpp \
  %D%/flat_map.hpp \
  %D%/folder.cpp \
  %D%/folder.hpp \
  %D%/gathering.cpp \
  %D%/gathering.hpp \
  %D%/ledger.cpp \
  %D%/ledger.hpp \
  %D%/messenger.cpp \
  %D%/messenger.hpp \
  %D%/page.cpp \
  %D%/page.hpp \
  %D%/profile.cpp \
  %D%/profile.hpp \
  %D%/profile_json.cpp \
  %D%/profile_json.hpp \
  %D%/recorder.cpp \
  %D%/recorder.hpp \
  %D%/report.cpp \
  %D%/report.hpp \
  %D%/sites.cpp \
  %D%/sites.hpp \
  %D%/snapshot.cpp \
  %D%/snapshot.hpp \
  %D%/surroundings.cpp \
  %D%/surroundings.hpp \
  %D%/termination.cpp \
  %D%/termination.hpp \
  %D%/timeline.cpp \
  %D%/timeline.hpp \
  %D%/trace_file.cpp \
  %D%/trace_file.hpp \
  %D%/tracer.cpp \
  %D%/tracer.hpp \
  %D%/traffic.cpp \
  %D%/traffic.hpp \
  %D%/verdict.cpp \
  %D%/verdict.hpp \
  %D%/words.hpp
weft_tool_profile_la_LDFLAGS = $(COMPONENT_LDFLAGS)
weft_tool_profile_la_LIBADD = $(FMT_LIBS)
EXTRA_weft_tool_profile_la_DEPENDENCIES = libweft.la

PROFILE_PAGE = %D%/page/body.html %D%/page/report.css %D%/page/report.js %D%/page/widgets.js
EXTRA_DIST += $(PROFILE_PAGE)
$(addprefix %D%/,page.lo): $(PROFILE_PAGE)
# Link-time optimisation, the default of some distributions, would lose the files that it embeds.
$(addprefix %D%/,page.lo): override CXXFLAGS += -fno-lto
