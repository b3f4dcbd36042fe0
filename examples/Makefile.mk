EXTRA_DIST += %D%/compositor.c %D%/heat.c %D%/ping_pong.c
