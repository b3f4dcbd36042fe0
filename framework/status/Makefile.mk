libweft_la_SOURCES += \
  %D%/client.cpp \
  %D%/client.hpp \
  %D%/explain.cpp \
  %D%/explain.hpp \
  %D%/job_watch.cpp \
  %D%/job_watch.hpp \
  %D%/server.cpp \
  %D%/server.hpp \
  %D%/snapshot.cpp \
  %D%/snapshot.hpp \
  %D%/summary.cpp \
  %D%/summary.hpp \
  %D%/survey.hpp \
  %D%/words.cpp \
  %D%/words.hpp
