// Buffered sends, and the buffers that hold them.
#include "harness.h"

#include "messages.h"

enum { ROOM_FOR_ONE = LONG * sizeof(int) + MPI_BSEND_OVERHEAD };
static char attached[2 * ROOM_FOR_ONE];

static int buffer_long(int tag, MPI_Comm comm) {
  return MPI_Bsend(message(LONG, tag), LONG, MPI_INT, 1, tag, comm);
}

static void expect_after(const char *event, int count) {
  await_event(event);
  for (int tag = 0; tag < count; ++tag) expect_from(0, tag, LONG);
}

TEST(a_buffer_holds_what_fits_and_refuses_more, .ranks = "2") {
  if (world_rank == 1) {
    expect_after("full", 4);
    return;
  }
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  CHECK_ERROR(buffer_long(9, MPI_COMM_WORLD), MPI_ERR_BUFFER);
  MPI_Buffer_attach(attached, sizeof attached);
  CHECK_ERROR(MPI_Buffer_attach(attached, sizeof attached), MPI_ERR_BUFFER);
  for (int tag = 0; tag < 2; ++tag) CHECK_EQ(buffer_long(tag, MPI_COMM_WORLD), MPI_SUCCESS);
  CHECK_ERROR(buffer_long(9, MPI_COMM_WORLD), MPI_ERR_BUFFER);
  signal_event("full");
  MPI_Buffer_flush();
  for (int tag = 2; tag < 4; ++tag) CHECK_EQ(buffer_long(tag, MPI_COMM_WORLD), MPI_SUCCESS);
  void *base = NULL;
  int size = 0;
  MPI_Buffer_detach(&base, &size);
  CHECK(base == attached && size == sizeof attached);
}

TEST(an_automatic_buffer_grows_and_finalize_empties_it, .ranks = "2") {
  if (world_rank == 1) {
    expect_after("sent", 20);
    return;
  }
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  for (int tag = 0; tag < 20; ++tag) buffer_long(tag, MPI_COMM_WORLD);
  signal_event("sent");
}

TEST(after_a_detach_the_messages_need_no_sender, .ranks = "2") {
  if (world_rank == 1) {
    expect_after("sent", 3);
    signal_event("received");
    return;
  }
  MPI_Buffer_attach_c(MPI_BUFFER_AUTOMATIC, 0);
  for (int tag = 0; tag < 3; ++tag) buffer_long(tag, MPI_COMM_WORLD);
  signal_event("sent");
  void *base = NULL;
  MPI_Buffer_detach_c(&base, &(MPI_Count){0});
  CHECK_EQ(base, MPI_BUFFER_AUTOMATIC);
  await_event("received");
}

TEST(a_communicators_buffer_serves_it_alone, .ranks = "2") {
  MPI_Comm other;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  if (world_rank == 0) MPI_Comm_attach_buffer(MPI_COMM_WORLD, attached, ROOM_FOR_ONE);
  MPI_Comm_dup(MPI_COMM_WORLD, &other);
  if (world_rank == 1) {
    expect_after("full", 2);
    return;
  }
  CHECK_ERROR(buffer_long(9, other), MPI_ERR_BUFFER);
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  CHECK_EQ(buffer_long(0, MPI_COMM_WORLD), MPI_SUCCESS);
  CHECK_ERROR(buffer_long(9, MPI_COMM_WORLD), MPI_ERR_BUFFER);
  signal_event("full");
  MPI_Comm_flush_buffer(MPI_COMM_WORLD);
  CHECK_EQ(buffer_long(1, MPI_COMM_WORLD), MPI_SUCCESS);
  void *base = NULL;
  int size = 0;
  MPI_Comm_detach_buffer(MPI_COMM_WORLD, &base, &size);
  CHECK(base == attached && size == ROOM_FOR_ONE);
}

TEST(a_nonblocking_flush_awaits_its_own_buffers_messages, .ranks = "2") {
  if (world_rank == 1) {
    expect_after("started", 1);
    await_event("flushed");
    expect_from(0, 1, LONG);
    return;
  }
  MPI_Request first;
  MPI_Request second;
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  buffer_long(0, MPI_COMM_WORLD);
  MPI_Buffer_iflush(&first);
  MPI_Comm_attach_buffer(MPI_COMM_WORLD, MPI_BUFFER_AUTOMATIC, 0);
  buffer_long(1, MPI_COMM_WORLD);
  MPI_Comm_iflush_buffer(MPI_COMM_WORLD, &second);
  CHECK(!is_complete(first));
  signal_event("started");
  MPI_Wait(&first, MPI_STATUS_IGNORE);
  CHECK(!is_complete(second));
  signal_event("flushed");
  MPI_Wait(&second, MPI_STATUS_IGNORE);
}
