// Uses each feature that can go through shared memory, checks its results, and prints how many
// segments this rank has mapped for it: "collectives 2", "window 1", "file 1", "shared_window 1".
#include <mpi.h>

#include <assert.h>
#include <stdio.h>
#include <string.h>

static int rank, size;

static int mapped_segments(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  int count = 0;
  for (char line[1024]; fgets(line, sizeof line, maps);) count += strstr(line, "/memfd:") != NULL;
  fclose(maps);
  return count;
}

static void report(const char *feature) {
  static int before;
  const int now = mapped_segments();
  if (feature) printf("%s %d\n", feature, now - before);
  before = now;
}

// A transport maps its own segments at first contact, which must not count.
static void contact_all(void) {
  for (int distance = 1; distance < size; ++distance)
    MPI_Sendrecv(NULL, 0, MPI_INT, (rank + distance) % size, 0, NULL, 0, MPI_INT,
                 (rank + size - distance) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void make_collectives(void) {
  for (int call = 0; call < 40; ++call) {
    int sums[2] = {0, 0};
    MPI_Request request;
    MPI_Iallreduce(&call, &sums[0], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Allreduce(&call, &sums[1], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert(sums[0] == call * size && sums[1] == call * size);
  }
}

static MPI_Win use_window(MPI_Comm comm, __typeof__(MPI_Win_allocate) allocate) {
  int *own = NULL;
  int members = 0;
  MPI_Win win;
  MPI_Comm_size(comm, &members);
  allocate(sizeof *own, sizeof *own, MPI_INFO_NULL, comm, (void *)&own, &win);
  *own = 0;
  MPI_Win_fence(0, win);
  const int one = 1;
  for (int target = 0; target < members; ++target)
    MPI_Accumulate(&one, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM, win);
  MPI_Win_fence(0, win);
  assert(*own == members);
  return win;
}

static MPI_File use_shared_pointer(void) {
  MPI_File file;
  MPI_Offset position = 0;
  MPI_File_open(MPI_COMM_WORLD, "log", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE,
                MPI_INFO_NULL, &file);
  MPI_File_write_shared(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_File_get_position_shared(file, &position);
  assert(position == size);
  return file;
}

int main(void) {
  MPI_Comm host;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  contact_all();
  report(NULL);

  make_collectives();
  report("collectives");
  MPI_Win window = use_window(host, MPI_Win_allocate);
  report("window");
  MPI_File file = use_shared_pointer();
  report("file");
  MPI_Win shared_window = use_window(host, MPI_Win_allocate_shared);
  report("shared_window");

  MPI_Win_free(&shared_window);
  MPI_File_close(&file);
  MPI_Win_free(&window);
  MPI_Comm_free(&host);
  return MPI_Finalize();
}
