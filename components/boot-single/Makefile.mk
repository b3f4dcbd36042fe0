component_LTLIBRARIES += weft_boot_single.la
weft_boot_single_la_SOURCES = %D%/component.cpp
weft_boot_single_la_LDFLAGS = $(COMPONENT_LDFLAGS)
EXTRA_weft_boot_single_la_DEPENDENCIES = libweft.la
