/* Prints a line each time that the signal whose number is the argument comes. It exits once half a
 * second has passed without another. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, (int)strtol(argv[1], NULL, 10));
  sigprocmask(SIG_BLOCK, &signals, NULL);
  setlinebuf(stdout);
  puts("ready");
  sigwaitinfo(&signals, NULL);
  do puts("got");
  while (sigtimedwait(&signals, NULL, &(struct timespec){.tv_nsec = 500000000}) > 0);
  return 0;
}
