include %D%/unit/Makefile.mk
