sdkdir = $(includedir)/weft
sdk_HEADERS = \
  %D%/include/weft/accelerator.h \
  %D%/include/weft/adapters.h \
  %D%/include/weft/base.h \
  %D%/include/weft/boot.h \
  %D%/include/weft/btl.h \
  %D%/include/weft/buffers.hpp \
  %D%/include/weft/coll.h \
  %D%/include/weft/coll.hpp \
  %D%/include/weft/component.h \
  %D%/include/weft/endpoint.h \
  %D%/include/weft/events.h \
  %D%/include/weft/failures.h \
  %D%/include/weft/host.h \
  %D%/include/weft/io.h \
  %D%/include/weft/layout.h \
  %D%/include/weft/osc.h \
  %D%/include/weft/osc.hpp \
  %D%/include/weft/params.h \
  %D%/include/weft/params.hpp \
  %D%/include/weft/peers.h \
  %D%/include/weft/pml.h \
  %D%/include/weft/progress.h \
  %D%/include/weft/progress.hpp \
  %D%/include/weft/report.h \
  %D%/include/weft/task.hpp \
  %D%/include/weft/tool.h

sdkconfigdir = $(libdir)/pkgconfig
sdkconfig_DATA = %D%/weft-sdk.pc
CLEANFILES += %D%/weft-sdk.pc
EXTRA_DIST += %D%/weft-sdk.pc.in

%D%/weft-sdk.pc: %D%/weft-sdk.pc.in Makefile
	$(AM_V_GEN)$(MKDIR_P) %D% && $(SED) <$(srcdir)/%D%/weft-sdk.pc.in >$@ \
	  -e 's|@version[@]|$(PACKAGE_VERSION)|' \
	  -e "s|@lib_to_include[@]|$$(realpath -ms --relative-to='$(libdir)' '$(includedir)')|"

include %D%/base/Makefile.mk
include %D%/endpoint/Makefile.mk
include %D%/failures/Makefile.mk
include %D%/host/Makefile.mk
include %D%/job/Makefile.mk
include %D%/memory/Makefile.mk
include %D%/memory/device/Makefile.mk
include %D%/progress/Makefile.mk
include %D%/status/Makefile.mk
include %D%/teams/Makefile.mk
