include %D%/bindings/Makefile.mk
include %D%/collectives/Makefile.mk
include %D%/communicators/Makefile.mk
include %D%/datatypes/Makefile.mk
include %D%/environment/Makefile.mk
include %D%/point_to_point/Makefile.mk
