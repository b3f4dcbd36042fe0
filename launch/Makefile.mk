WEFT_SOURCES += \
  %D%/ancestors.hpp \
  %D%/output_drain.hpp \
  %D%/nesting.cpp \
  %D%/nesting.hpp \
  %D%/pmi_wire.hpp \
  %D%/spawn.cpp \
  %D%/spawn.hpp \
  %D%/supervisor.cpp \
  %D%/supervisor.hpp
