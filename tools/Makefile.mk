EXTRA_DIST += %D%/open_mpi_settings.hpp %D%/standard_output.hpp

include %D%/mpicc/Makefile.mk
include %D%/mpiexec/Makefile.mk
include %D%/status_client/Makefile.mk
include %D%/weft_btl_check/Makefile.mk
include %D%/weft_coll_check/Makefile.mk
include %D%/weft_info/Makefile.mk
include %D%/weft_status/Makefile.mk
include %D%/weft_tune/Makefile.mk
include %D%/weft_where/Makefile.mk
