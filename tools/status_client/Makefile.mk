# How mpiexec and weft_status ask ranks what they are doing.
noinst_LTLIBRARIES += %D%/libstatus.la
%C%_libstatus_la_SOURCES = \
  %D%/absences.cpp \
  %D%/absences.hpp \
  %D%/client.cpp \
  %D%/client.hpp \
  %D%/deadlock.cpp \
  %D%/deadlock.hpp \
  %D%/job_watch.cpp \
  %D%/job_watch.hpp
