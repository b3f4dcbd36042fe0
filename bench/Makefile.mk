# The driver compiles the benchmark with each library's own mpicc.
EXTRA_DIST += %D%/applications.c %D%/bare.c %D%/benchmark.c %D%/benchmark.h %D%/collectives.c \
  %D%/company.c %D%/files.c %D%/one_sided.c %D%/overlap.c %D%/patterns.c %D%/placement.c \
  %D%/scenarios.c %D%/driver %D%/apps.py %D%/rdma.py %D%/scale.py %D%/growth.py %D%/growth \
  %D%/gpu.py %D%/gpu %D%/profiling.py %D%/profiling %D%/recovery.py %D%/recovery
