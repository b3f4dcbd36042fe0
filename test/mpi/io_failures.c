// What one rank's mistake does to a collective call, and failures that nobody waits for.
#include "harness.h"

#include "io_files.h"

enum { BAD_COUNT, BAD_TYPE, UNCOMMITTED, BAD_BUFFER, MISTAKES };
enum { BLOCKING, NONBLOCKING, SPLIT, AT, AT_NONBLOCKING, AT_SPLIT, ORDERED, ORDERED_SPLIT, FORMS };

// Makes a collective access from start to end, and returns its first error.
static int access_in(int form, bool writes, MPI_File file, void *data, int count,
                     MPI_Datatype type) {
#define CALL(prefix, suffix, ...)                                                                  \
  (writes ? MPI_File_##prefix##write_##suffix(file, __VA_ARGS__)                                   \
          : MPI_File_##prefix##read_##suffix(file, __VA_ARGS__))
  MPI_Status *ignored = MPI_STATUS_IGNORE;
  MPI_Request request;
  int code = MPI_SUCCESS;
  switch (form) {
  case BLOCKING: return CALL(, all, data, count, type, ignored);
  case AT: return CALL(, at_all, 0, data, count, type, ignored);
  case ORDERED: return CALL(, ordered, data, count, type, ignored);
  case NONBLOCKING:
    code = CALL(i, all, data, count, type, &request);
    return code ? code : MPI_Wait(&request, ignored);
  case AT_NONBLOCKING:
    code = CALL(i, at_all, 0, data, count, type, &request);
    return code ? code : MPI_Wait(&request, ignored);
  case SPLIT:
    code = CALL(, all_begin, data, count, type);
    return code ? code : CALL(, all_end, data, ignored);
  case AT_SPLIT:
    code = CALL(, at_all_begin, 0, data, count, type);
    return code ? code : CALL(, at_all_end, data, ignored);
  default:
    code = CALL(, ordered_begin, data, count, type);
    return code ? code : CALL(, ordered_end, data, ignored);
  }
}

TEST(a_collective_access_goes_on_without_the_rank_that_errs, .ranks = "3") {
  const int classes[MISTAKES] = {MPI_ERR_COUNT, MPI_ERR_TYPE, MPI_ERR_TYPE, MPI_ERR_BUFFER};
  MPI_Datatype uncommitted;
  MPI_Type_contiguous(1, MPI_INT, &uncommitted);
  MPI_File file = open_file("a", NEW_FILE, NULL);
  for (int round = 0; round < FORMS * MISTAKES; ++round) {
    const int form = round / MISTAKES;
    const int mistake = round % world_size == world_rank ? round % MISTAKES : -1;
    MPI_Datatype type = mistake == BAD_TYPE ? MPI_DATATYPE_NULL : MPI_INT;
    for (int writes = 1; writes >= 0; --writes) {
      if (form < ORDERED)
        interleave(file, 1, MPI_INT, "native");
      else
        OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
      int data[2] = {writes ? round : -1, writes ? world_rank : -1};
      CHECK_ERROR(access_in(form, writes, file, mistake == BAD_BUFFER ? NULL : data,
                            mistake == BAD_COUNT ? -1 : 2,
                            mistake == UNCOMMITTED ? uncommitted : type),
                  mistake < 0 ? MPI_SUCCESS : classes[mistake]);
      if (mistake < 0) CHECK(data[0] == round && data[1] == world_rank);
    }
  }
  OK(MPI_File_close(&file));
}

TEST(a_missing_request_or_a_second_begin_leaves_no_rank_waiting, .ranks = "2") {
  MPI_File file = open_file("a", NEW_FILE, NULL);
  MPI_Request request;
  if (world_rank == 0) {
    CHECK_NE(MPI_File_iwrite_all(file, "x", 1, MPI_CHAR, NULL), MPI_SUCCESS);
  } else {
    OK(MPI_File_iwrite_all(file, "x", 1, MPI_CHAR, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  }
  OK(MPI_File_write_all_begin(file, "y", 1, MPI_CHAR));
  if (world_rank == 1) OK(MPI_File_write_all_end(file, "y", MPI_STATUS_IGNORE));
  CHECK_ERROR(MPI_File_write_all_begin(file, "z", 1, MPI_CHAR),
              world_rank == 0 ? MPI_ERR_IO : MPI_SUCCESS);
  OK(MPI_File_write_all_end(file, "z", MPI_STATUS_IGNORE));
  OK(MPI_File_close(&file));
}

TEST(one_ranks_mistake_fails_the_other_collective_calls_on_all, .ranks = "3") {
  MPI_Info none = MPI_INFO_NULL;
  for (int culprit = 0; culprit < 2; ++culprit) {
    const bool errs = world_rank == culprit;
    MPI_Info info = errs ? (MPI_Info)MPI_COMM_WORLD : none;
    MPI_File file;
    CHECK_ERROR(MPI_File_open(MPI_COMM_WORLD, errs ? NULL : "a", NEW_FILE, none, &file),
                MPI_ERR_ARG);
    CHECK_ERROR(MPI_File_open(MPI_COMM_WORLD, "a", NEW_FILE, info, &file), MPI_ERR_INFO);
    CHECK_NE(MPI_File_open(MPI_COMM_WORLD, "a", NEW_FILE, none, errs ? NULL : &file), MPI_SUCCESS);

    for (int sequential = 0; sequential < 2; ++sequential) {
      file = open_file("a", sequential ? MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL : NEW_FILE, NULL);
      const MPI_Offset start = sequential ? MPI_DISPLACEMENT_CURRENT : 0;
      MPI_Datatype type = errs ? MPI_DATATYPE_NULL : MPI_INT;
      CHECK_ERROR(MPI_File_set_view(file, start, type, MPI_INT, "native", none), MPI_ERR_TYPE);
      CHECK_ERROR(MPI_File_set_view(file, start, MPI_INT, type, "native", none), MPI_ERR_TYPE);
      CHECK_ERROR(MPI_File_set_view(file, start, MPI_INT, MPI_INT, errs ? NULL : "native", none),
                  MPI_ERR_ARG);
      CHECK_ERROR(MPI_File_set_view(file, start, MPI_INT, MPI_INT, "native", info), MPI_ERR_INFO);
      OK(MPI_File_close(&file));
    }

    file = open_file("a", NEW_FILE, NULL);
    CHECK_ERROR(MPI_File_seek_shared(file, 0, errs ? -77 : MPI_SEEK_SET), MPI_ERR_ARG);
    CHECK_ERROR(MPI_File_seek_shared(file, 0, errs ? MPI_SEEK_CUR : MPI_SEEK_SET),
                MPI_ERR_NOT_SAME);
    CHECK_ERROR(MPI_File_seek_shared(file, -1, MPI_SEEK_CUR), MPI_ERR_ARG);
    CHECK_ERROR(MPI_File_set_size(file, errs ? -1 : 0), MPI_ERR_ARG);
    CHECK_ERROR(MPI_File_preallocate(file, errs ? -1 : 0), MPI_ERR_ARG);
    CHECK_ERROR(MPI_File_set_atomicity(file, errs), MPI_ERR_NOT_SAME);
    CHECK_ERROR(MPI_File_set_info(file, info), errs ? MPI_ERR_INFO : MPI_SUCCESS);
    OK(MPI_File_close(&file));
  }
}

TEST(a_freed_write_that_fails_fails_every_sync_and_the_close, .ranks = "2") {
  MPI_File file = open_file("/dev/full", MPI_MODE_WRONLY, NULL);
  if (world_rank == 1) {
    MPI_Request request;
    OK(MPI_File_iwrite(file, "x", 1, MPI_CHAR, &request));
    MPI_Request_free(&request);
  }
  const int code = MPI_File_sync(file);
  CHECK_ERROR(code, MPI_ERR_NO_SPACE);
  CHECK_CONTAINS(text_of(code), world_rank == 1 ? "No space left" : "rank 1");
  CHECK_ERROR(MPI_File_sync(file), MPI_ERR_NO_SPACE);
  CHECK_ERROR(MPI_File_close(&file), MPI_ERR_NO_SPACE);
}

TEST(a_failure_counts_until_a_call_has_returned_it, .ranks = "2", .transports = "sm") {
  MPI_File file = open_file("/dev/full", MPI_MODE_WRONLY, NULL);
  MPI_Request request;
  OK(MPI_File_iwrite_all(file, "x", 1, MPI_CHAR, &request));
  CHECK_ERROR(MPI_File_sync(file), MPI_ERR_NO_SPACE);
  CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
  OK(MPI_File_sync(file));
  OK(MPI_File_write_all_begin(file, "x", 1, MPI_CHAR));
  CHECK_ERROR(MPI_File_close(&file), MPI_ERR_NO_SPACE);
}
