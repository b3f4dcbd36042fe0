WEFT_SOURCES += \
  %D%/agenda.cpp \
  %D%/agenda.hpp \
  %D%/alarm.cpp \
  %D%/alarm.hpp \
  %D%/lock.cpp \
  %D%/lock.hpp \
  %D%/forks.cpp \
  %D%/progress.hpp \
  %D%/service.cpp \
  %D%/service.hpp \
  %D%/sharing.hpp \
  %D%/stand_in.cpp \
  %D%/wait.cpp \
  %D%/waiter.hpp
