component_LTLIBRARIES += weft_btl_self.la
weft_btl_self_la_SOURCES = \
  %D%/component.cpp
weft_btl_self_la_LDFLAGS = $(COMPONENT_LDFLAGS)
EXTRA_weft_btl_self_la_DEPENDENCIES = libweft.la
