WEFT_SOURCES += \
  %D%/argv.hpp \
  %D%/nesting.cpp \
  %D%/nesting.hpp \
  %D%/output_drain.hpp \
  %D%/pmi_wire.hpp \
  %D%/process_mapping.hpp \
  %D%/processes.hpp \
  %D%/rank_report.cpp \
  %D%/rank_report.hpp \
  %D%/spawn.cpp \
  %D%/spawn.hpp \
  %D%/supervisor.cpp \
  %D%/supervisor.hpp
