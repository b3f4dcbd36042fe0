
if HAVE_GTEST
check_PROGRAMS += %D%/pmi
%C%_pmi_SOURCES = %D%/pmi.cpp
%C%_pmi_CPPFLAGS = $(AM_CPPFLAGS) $(GTEST_CFLAGS)
%C%_pmi_LDADD = $(GTEST_LIBS)
endif
