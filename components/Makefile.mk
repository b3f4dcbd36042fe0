include %D%/boot-pmi/Makefile.mk
include %D%/boot-pmix/Makefile.mk
include %D%/boot-single/Makefile.mk
include %D%/btl-self/Makefile.mk
include %D%/btl-sm/Makefile.mk
include %D%/btl-tcp/Makefile.mk
include %D%/coll/Makefile.mk
include %D%/pml/Makefile.mk
