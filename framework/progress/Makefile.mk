WEFT_SOURCES += \
  %D%/alarm.cpp \
  %D%/alarm.hpp \
  %D%/async_progress.cpp \
  %D%/async_progress.hpp \
  %D%/forks.cpp \
  %D%/lock.cpp \
  %D%/lock.hpp \
  %D%/pollers.cpp \
  %D%/pollers.hpp \
  %D%/progress.hpp \
  %D%/rate_limit.hpp \
  %D%/service.cpp \
  %D%/service.hpp \
  %D%/sharing.hpp \
  %D%/takeover_delay.hpp \
  %D%/timer_descriptor.hpp \
  %D%/wait.cpp \
  %D%/wait_policy.hpp \
  %D%/waiter.hpp
