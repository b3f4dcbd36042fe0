// With no arguments, lists the cases. With a case's name and a size, prints its cost.
#include "growth.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

int world_rank, world_size;
const char *program_path;

static struct growth_case *cases, **end_of_cases = &cases;
static double start_ms;

void add_case(struct growth_case *entry) {
  *end_of_cases = entry;
  end_of_cases = &entry->next;
}

static double processor_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

void start_clock(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  start_ms = processor_ms();
}

double elapsed_ms(void) { return processor_ms() - start_ms; }

void require(bool holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "growth: rank %d expected %s\n", world_rank, what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

void *allocate(size_t count, size_t element_bytes) {
  void *memory = calloc(count, element_bytes);
  require(memory != NULL, "enough memory");
  return memory;
}

static void list_cases(void) {
  for (const struct growth_case *entry = cases; entry != NULL; entry = entry->next) {
    const int ranks = entry->ranks != 0 ? entry->ranks : 1;
    printf("%s %d %d %s\n", entry->name, entry->size, entry->size_is_ranks ? 0 : ranks,
           entry->unit != NULL ? entry->unit : "ms");
  }
}

int main(int argc, char **argv) {
  if (argc != 3) {
    list_cases();
    return 0;
  }
  program_path = argv[0];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world_size);
  const struct growth_case *entry = cases;
  while (entry != NULL && strcmp(entry->name, argv[1]) != 0) entry = entry->next;
  require(entry != NULL, "the name of a case");
  const double cost = entry->run((int)strtol(argv[2], NULL, 10));
  if (world_rank == 0) printf("%g\n", cost);
  return MPI_Finalize();
}
