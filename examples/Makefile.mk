EXTRA_DIST += %D%/compositor.c %D%/heat.c %D%/jacobi.cu %D%/ping_pong.c
EXTRA_DIST += %D%/components/mailbox.c %D%/components/stopwatch.cpp %D%/components/tally.c
