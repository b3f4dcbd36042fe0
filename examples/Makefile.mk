EXTRA_DIST += %D%/compositor.c %D%/heat.c %D%/jacobi.cu %D%/ping_pong.c %D%/resilient_solver.c
EXTRA_DIST += $(addprefix %D%/components/,await.h board.c chain.c direct.c eager.c folder.c \
  mailbox.c stopwatch.cpp tally.c vault.c)
