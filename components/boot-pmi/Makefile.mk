component_LTLIBRARIES += weft_boot_pmi.la
weft_boot_pmi_la_SOURCES = \
  %D%/client.cpp \
  %D%/client.hpp \
  %D%/component.cpp \
  %D%/services.cpp \
  %D%/services.hpp
weft_boot_pmi_la_LDFLAGS = $(COMPONENT_LDFLAGS)
EXTRA_weft_boot_pmi_la_DEPENDENCIES = libweft.la
