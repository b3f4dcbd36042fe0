// Arrays of ints with known content, in any kind of memory.
#pragma once

#include "device.h"

#include "../mpi/tools.h"

// In ints: eager, by rendezvous, and across several chunks of staging memory.
enum { SHORT = 100, LONG = 50000, VERY_LONG = 700001 };

struct ints {
  int *at;
  int count;
  enum memory memory;
};

// Element `index` becomes `first + index * step`.
static inline void fill(struct ints ints, int first, int step) {
  int *image = malloc(ints.count * sizeof(int));
  for (int index = 0; index < ints.count; ++index) image[index] = first + index * step;
  copy_with(ints.memory, ints.at, image, ints.count * sizeof(int));
  free(image);
}

static inline struct ints make_ints(enum memory memory, int count, int first, int step) {
  const struct ints made = {allocate_in(memory, count * sizeof(int)), count, memory};
  fill(made, first, step);
  return made;
}

static inline struct ints part_of(struct ints ints, int start, int count) {
  return (struct ints){ints.at + start, count, ints.memory};
}

// The caller frees the result.
static inline int *image_of(struct ints ints) {
  int *image = malloc(ints.count * sizeof(int));
  copy_with(ints.memory, image, ints.at, ints.count * sizeof(int));
  return image;
}

static inline void expect(struct ints ints, int first, int step) {
  int *image = image_of(ints);
  for (int index = 0; index < ints.count; ++index) CHECK_EQ(image[index], first + index * step);
  free(image);
}

static inline void free_ints(struct ints ints) { free_in(ints.memory, ints.at); }

// Rank 0 sends what `fill(ints, first, 1)` gives, and rank 1 checks it.
static inline void pass(struct ints ints, int first) {
  fill(ints, world_rank == 0 ? first : 0, world_rank == 0);
  if (world_rank == 0) OK(MPI_Send(ints.at, ints.count, MPI_INT, 1, 0, MPI_COMM_WORLD));
  if (world_rank == 1)
    OK(MPI_Recv(ints.at, ints.count, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  expect(ints, first, 1);
}

static inline MPI_Datatype every_other_int(int count) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_vector(count, 1, 2, MPI_INT, &type);
  MPI_Type_commit(&type);
  return type;
}

// One of Weft's counters, from the time when counting starts.
struct counter {
  MPI_T_pvar_session session;
  MPI_T_pvar_handle handle;
};

static inline struct counter start_counting(const char *name, int var_class) {
  start_tools(MPI_THREAD_SINGLE);
  struct counter counter = {new_pvar_session()};
  counter.handle = meter(counter.session, name, var_class);
  MPI_T_pvar_start(counter.session, counter.handle);
  return counter;
}

static inline long long count_of(struct counter counter) {
  return (long long)reading(counter.session, counter.handle);
}
