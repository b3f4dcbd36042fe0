// A collective write in which the ranks' blocks alternate. It ends in the page cache.
#include "benchmark.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { bytes_per_rank = 4 << 20 };

static void open_interleaved(struct trial *trial) {
  if (trial->bytes == 0 || trial->bytes % 8 != 0) fail("interleaved needs blocks of whole words");
  trial->blocks = 1 + (bytes_per_rank - 1) / trial->bytes;

  char path[PATH_MAX];
  const char *folder = getenv("TMPDIR");
  snprintf(path, sizeof path, "%s/benchmark-%d.data", folder ? folder : "/tmp", getpid());
  MPI_Bcast(path, sizeof path, MPI_CHAR, 0, MPI_COMM_WORLD);
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                MPI_INFO_NULL, &trial->file);

  MPI_Type_vector(trial->blocks, trial->bytes, world_size * trial->bytes, MPI_BYTE, &trial->type);
  MPI_Type_commit(&trial->type);
  MPI_File_set_view(trial->file, (MPI_Offset)world_rank * trial->bytes, MPI_BYTE, trial->type,
                    "native", MPI_INFO_NULL);
}

static long write_all(struct trial *trial, long times) {
  for (long time = 0; time < times; time++)
    MPI_File_write_at_all(trial->file, 0, trial->outgoing, trial->blocks * trial->bytes, MPI_BYTE,
                          MPI_STATUS_IGNORE);
  return times;
}

static void read_back(struct trial *trial) {
  MPI_File_read_at_all(trial->file, 0, trial->incoming, trial->blocks * trial->bytes, MPI_BYTE,
                       MPI_STATUS_IGNORE);
  for (int index = 0; index < trial->blocks; index++) expect_block(trial, index, world_rank, index);
}

const struct pattern file_patterns[] = {
    {"interleaved", open_interleaved, fill_words, write_all, read_back},
    {NULL},
};
