WEFT_SOURCES += \
  %D%/argv.hpp \
  %D%/nesting.cpp \
  %D%/nesting.hpp \
  %D%/output_drain.hpp \
  %D%/pmi_wire.hpp \
  %D%/processes.hpp \
  %D%/spawn.cpp \
  %D%/spawn.hpp \
  %D%/supervisor.cpp \
  %D%/supervisor.hpp
