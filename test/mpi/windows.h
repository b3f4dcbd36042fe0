// One interface to windows of every flavour. Include it after harness.h.
#pragma once

enum flavour { created, dynamic, allocated, shared, flavour_count };
enum { most_ranks = 8 };

// Each rank has the same number of zeroed bytes, in units of one.
struct window {
  MPI_Win win;
  enum flavour flavour;
  void *memory;
  MPI_Aint starts[most_ranks]; // The displacement of each rank's first byte.
};

static inline struct window open_window(enum flavour flavour, MPI_Aint size) {
  struct window window = {.flavour = flavour};
  if (flavour == allocated)
    MPI_Win_allocate(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.memory, &window.win);
  else if (flavour == shared)
    MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.memory, &window.win);
  else
    window.memory = malloc(size);

  MPI_Aint start = 0;
  if (flavour == created)
    MPI_Win_create(window.memory, size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
  if (flavour == dynamic) {
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
    MPI_Win_attach(window.win, window.memory, size);
    MPI_Get_address(window.memory, &start);
  }
  memset(window.memory, 0, size);
  MPI_Allgather(&start, 1, MPI_AINT, window.starts, 1, MPI_AINT, MPI_COMM_WORLD);
  return window;
}

static inline void close_window(struct window *window) {
  MPI_Win_free(&window->win);
  CHECK_EQ(window->win, MPI_WIN_NULL);
  if (window->flavour < allocated) free(window->memory);
}

// Runs the statement that follows with `window`, once for each flavour.
#define FOR_EACH_WINDOW(window, size)                                                              \
  for (enum flavour flavour = 0; flavour < flavour_count; ++flavour)                               \
    for (struct window window = open_window(flavour, size); window.win != MPI_WIN_NULL;            \
         close_window(&window))

static inline int next_rank(void) { return (world_rank + 1) % world_size; }
static inline int previous_rank(void) { return (world_rank + world_size - 1) % world_size; }

// Orders the ranks' loads and stores around the accesses of a passive epoch.
static inline void meet(const struct window *window) {
  MPI_Win_sync(window->win);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_sync(window->win);
}

static inline void fill_numbers(int *numbers, int count, int first) {
  for (int index = 0; index < count; ++index) numbers[index] = first + index;
}

static inline void check_numbers(const int *numbers, int count, int first) {
  for (int index = 0; index < count; ++index) CHECK_EQ(numbers[index], first + index);
}
