WEFT_SOURCES += \
  %D%/change_count.hpp \
  %D%/declarations.hpp \
  %D%/installation.cpp %D%/installation.hpp \
  %D%/params.cpp %D%/params.hpp \
  %D%/sources.cpp %D%/sources.hpp \
  %D%/text.cpp %D%/text.hpp \
  %D%/value.cpp %D%/value.hpp \
  %D%/yaml.cpp %D%/yaml.hpp
libweft_la_LIBADD += $(YAML_LIBS)

BUILT_SOURCES += %D%/configured.hpp
CLEANFILES += %D%/configured.hpp
%D%/configured.hpp: Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && printf '#define WEFT_%s "%s"\n' \
	  OPTIONAL_COMPONENTS '$(OPTIONAL_COMPONENTS)' \
	  LIB_TO_PREFIX "$$(realpath -ms --relative-to='$(libdir)' '$(prefix)')" \
	  LIB_TO_ETC "$$(realpath -ms --relative-to='$(libdir)' '$(sysconfdir)')" >$@.new
	$(AM_V_at)if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi
