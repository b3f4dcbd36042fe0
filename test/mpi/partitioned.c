#include "harness.h"

#include <pthread.h>

// One side's view of `total` ints: its partitions, and the ints of an element, which if there are
// several is followed by a gap of one.
struct side {
  int partitions, ints_per_element;
};

static int place_of(struct side side, int index) {
  return side.ints_per_element == 1 ? index : index + index / side.ints_per_element;
}

static MPI_Request init_side(struct side side, int *data, int total) {
  MPI_Datatype run, element;
  MPI_Type_contiguous(side.ints_per_element, MPI_INT, &run);
  MPI_Type_create_resized(run, 0, (MPI_Aint)sizeof(int) * place_of(side, side.ints_per_element),
                          &element);
  MPI_Type_commit(&element);
  const int count = total / side.partitions / side.ints_per_element;
  MPI_Request request;
  if (world_rank == 0)
    MPI_Psend_init(data, side.partitions, count, element, 1, 5, MPI_COMM_WORLD, MPI_INFO_NULL,
                   &request);
  else
    MPI_Precv_init(data, side.partitions, count, element, 0, 5, MPI_COMM_WORLD, MPI_INFO_NULL,
                   &request);
  MPI_Type_free(&run);
  MPI_Type_free(&element);
  return request;
}

static void await_partition(MPI_Request request, int partition) {
  for (int arrived = 0; !arrived;) MPI_Parrived(request, partition, &arrived);
}

static void transfer(int total, struct side sender, struct side receiver) {
  const struct side side = world_rank == 0 ? sender : receiver;
  const int per_partition = total / side.partitions;
  int *data = calloc(2 * (size_t)total, sizeof(int));
  MPI_Request request = init_side(side, data, total);
  for (int round = 1; round <= 3; ++round) {
    MPI_Start(&request);
    for (int partition = side.partitions - 1; partition >= 0; --partition) {
      if (world_rank == 1) await_partition(request, partition);
      for (int i = partition * per_partition; i < (partition + 1) * per_partition; ++i) {
        if (world_rank == 0) data[place_of(side, i)] = round * total + i;
        CHECK_EQ(data[place_of(side, i)], round * total + i);
      }
      if (world_rank == 0) MPI_Pready(partition, request);
    }
    MPI_Status status;
    MPI_Wait(&request, &status);
    if (world_rank == 0) continue;
    int count = 0;
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK(status.MPI_SOURCE == 0 && status.MPI_TAG == 5 && count == total);
    if (side.ints_per_element > 1) CHECK_EQ(data[side.ints_per_element], 0);
  }
  MPI_Request_free(&request);
  free(data);
}

TEST(the_two_sides_may_cut_the_data_differently, .ranks = "2") {
  transfer(64, (struct side){8, 1}, (struct side){8, 1});
  transfer(33 * 17 * 3, (struct side){33, 1}, (struct side){17, 3});
  transfer(17 * 7 * 3, (struct side){17, 7}, (struct side){7, 3});
  transfer(1001 * 4, (struct side){1001, 2}, (struct side){2, 1});
  transfer(scaled(64) * 4096, (struct side){2, 1}, (struct side){512, 4});
}

TEST(a_ready_partition_arrives_before_the_others_are_ready, .ranks = "2") {
  int data[2] = {world_rank == 0 ? 7 : 0, 0};
  MPI_Request request = init_side((struct side){2, 1}, data, 2);
  MPI_Start(&request);
  if (world_rank == 0) {
    MPI_Pready(0, request);
  } else {
    int arrived = 1;
    await_partition(request, 0);
    MPI_Parrived(request, 1, &arrived);
    CHECK(data[0] == 7 && !arrived);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == 0) MPI_Pready_range(1, 1, request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Request_free(&request);
}

TEST(requests_pair_in_the_order_of_their_init_and_with_nothing_else, .ranks = "2") {
  int values[3] = {0}, plain = 0;
  MPI_Request requests[3], other = MPI_REQUEST_NULL;
  if (world_rank == 1)
    MPI_Irecv(&plain, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &other);
  for (int i = 0; i < 3; ++i) requests[i] = init_side((struct side){1, 1}, &values[i], 1);
  MPI_Request_free(&requests[0]);
  for (int i = 2; i > 0; --i) {
    const int first = 0, own = world_rank == 0 ? i : 3 - i;
    MPI_Start(&requests[own]);
    if (world_rank == 1) continue;
    values[own] = own;
    MPI_Pready_list(1, &first, requests[own]);
  }
  MPI_Waitall(2, requests + 1, MPI_STATUSES_IGNORE);
  if (world_rank == 0) MPI_Send(&(int){9}, 1, MPI_INT, 1, 5, MPI_COMM_WORLD);
  MPI_Wait(&other, MPI_STATUS_IGNORE);
  CHECK(values[1] == 1 && values[2] == 2 && plain == 9 * world_rank);
  MPI_Request_free(&requests[1]);
  MPI_Request_free(&requests[2]);
}

TEST(mistakes_are_errors_that_leave_the_request_usable, .ranks = "2") {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  int data[4] = {1, 2, 3, 4}, flag = 0;
  if (world_rank == 1) data[0] = data[3] = 0;
  MPI_Request request = init_side((struct side){2, 1}, data, world_rank == 0 ? 4 : 2);
  CHECK_ERROR(MPI_Pready(0, request), MPI_ERR_REQUEST);
  MPI_Start(&request);
  CHECK_ERROR(MPI_Request_free(&request), MPI_ERR_REQUEST);
  if (world_rank == 0) {
    CHECK_ERROR(MPI_Parrived(request, 0, &flag), MPI_ERR_REQUEST);
    CHECK_ERROR(MPI_Pready_range(0, 2, request), MPI_ERR_ARG);
    MPI_Pready(0, request);
    CHECK_ERROR(MPI_Pready(0, request), MPI_ERR_ARG);
    MPI_Pready(1, request);
    CHECK_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
  } else {
    CHECK_ERROR(MPI_Parrived(request, 2, &flag), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    CHECK(data[0] == 1 && data[3] == 0);
  }
  MPI_Request_free(&request);
}

TEST(nothing_to_move_still_completes, .ranks = "1") {
  int value = 0;
  MPI_Request requests[4];
  MPI_Psend_init(&value, 1, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_SELF, MPI_INFO_NULL, requests);
  MPI_Precv_init(&value, 1, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_SELF, MPI_INFO_NULL,
                 requests + 1);
  MPI_Psend_init(NULL, 3, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, requests + 2);
  MPI_Precv_init(NULL, 0, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, requests + 3);
  MPI_Startall(4, requests);
  MPI_Pready(0, requests[0]);
  MPI_Pready_range(0, 2, requests[2]);
  MPI_Status statuses[4];
  MPI_Waitall(4, requests, statuses);
  CHECK_EQ(statuses[1].MPI_SOURCE, MPI_PROC_NULL);
  for (int i = 0; i < 4; ++i) MPI_Request_free(&requests[i]);
}

enum { thread_count = 4, partitions_per_thread = 100 };
static int shared_data[thread_count * partitions_per_thread];
static MPI_Request shared_request;

static void *serve_own_partitions(void *first) {
  const int begin = (int)((int *)first - shared_data);
  for (int partition = begin; partition < begin + partitions_per_thread; ++partition) {
    if (world_rank == 0) {
      shared_data[partition] = partition + 1;
      MPI_Pready(partition, shared_request);
    } else {
      await_partition(shared_request, partition);
      CHECK_EQ(shared_data[partition], partition + 1);
    }
  }
  return NULL;
}

TEST(threads_ready_partitions_while_another_waits, .ranks = "2",
     .thread_level = MPI_THREAD_MULTIPLE) {
  const int total = thread_count * partitions_per_thread;
  MPI_Request request = shared_request = init_side((struct side){total, 1}, shared_data, total);
  MPI_Start(&request);
  pthread_t threads[thread_count];
  for (int i = 0; i < thread_count; ++i)
    pthread_create(&threads[i], NULL, serve_own_partitions,
                   &shared_data[i * partitions_per_thread]);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  for (int i = 0; i < thread_count; ++i) pthread_join(threads[i], NULL);
  MPI_Request_free(&request);
}

TEST(a_finished_send_needs_no_further_call, .ranks = "2", .params = "pml_weft_flow_window=1k") {
  enum { count = 40 };
  int value = world_rank == 0 ? 7 : 0;
  MPI_Request requests[count];
  if (world_rank == 1) await_event("planned");
  for (int i = 0; i < count; ++i) requests[i] = init_side((struct side){1, 1}, &value, 1);
  MPI_Start(&requests[count - 1]);
  if (world_rank == 0) {
    MPI_Pready(0, requests[count - 1]);
    signal_event("planned");
  }
  MPI_Wait(&requests[count - 1], MPI_STATUS_IGNORE);
  CHECK_EQ(value, 7);
  if (world_rank == 1) signal_event("received");
  await_event("received");
  for (int i = 0; i < count; ++i) MPI_Request_free(&requests[i]);
}

TEST(empty_partitions_arrive_only_once_they_are_ready, .ranks = "2") {
  MPI_Request request = init_side((struct side){3, 1}, NULL, 0);
  for (int round = 0; round < 2; ++round) {
    MPI_Start(&request);
    if (world_rank == 0) MPI_Pready(0, request);
    MPI_Barrier(MPI_COMM_WORLD);
    int arrived = 0;
    if (world_rank == 1) MPI_Parrived(request, 2, &arrived);
    CHECK(!arrived);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 0) MPI_Pready_range(1, 2, request);
    if (world_rank == 1) await_partition(request, 2);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Request_free(&request);
}
