// Prints the process whose descendants may read this one's memory, and whether the host seems
// crowded. Link it with -rdynamic.
#define _GNU_SOURCE
#include <mpi.h>

#include <dlfcn.h>
#include <linux/prctl.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static long tracer;

int prctl(int option, long first, long second, long third, long fourth) {
  if (option == PR_SET_PTRACER) tracer = first;
  return (int)syscall(SYS_prctl, option, first, second, third, fourth);
}

int main(void) {
  MPI_Init(NULL, NULL);
  bool (*is_crowded)(void);
  *(void **)&is_crowded = dlsym(RTLD_DEFAULT, "weft_host_is_crowded");
  char path[64], name[32] = "nobody";
  snprintf(path, sizeof path, "/proc/%ld/comm", tracer);
  FILE *file = fopen(path, "r");
  if (file != NULL && (fscanf(file, "%31s", name) != 1 || fclose(file) != 0)) return 1;
  printf("%s %s\n", name, is_crowded() ? "crowded" : "roomy");
  return MPI_Finalize();
}
