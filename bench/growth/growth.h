// A case does one job of a given size, and returns what that cost. growth.py runs it at two sizes.
//
//   CASE(info_keys, .size = 5000) {
//     start_clock();
//     ...
//     return elapsed_ms();
//   }
#pragma once

#include <mpi.h>

#include <stdbool.h>
#include <stddef.h>

struct growth_case {
  int size;           // The smaller of the two sizes.
  int ranks;          // By default 1.
  bool size_is_ranks; // The job has as many ranks as the size says.
  const char *unit;   // Of the cost. By default "ms".

  const char *name;
  double (*run)(int size); // Rank 0's result counts.
  struct growth_case *next;
};

void add_case(struct growth_case *entry);

#define CASE(case_name, ...)                                                                       \
  static double case_name(int size);                                                               \
  __attribute__((constructor)) static void add_##case_name(void) {                                 \
    static struct growth_case entry = {.name = #case_name, .run = case_name, __VA_ARGS__};         \
    add_case(&entry);                                                                              \
  }                                                                                                \
  static double case_name(int size)

extern int world_rank, world_size;
extern const char *program_path;

// Begins with a barrier. The clock counts the processor time of the calling thread.
void start_clock(void);
double elapsed_ms(void);

// Zeroed memory, which lasts as long as the process.
void *allocate(size_t count, size_t element_bytes);

// Ends the job unless `holds`.
void require(bool holds, const char *what);
