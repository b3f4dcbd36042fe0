// A bad argument gives its error class, and a message that names the call and the argument.
#include "harness.h"

#include <ctype.h>
#include <stdint.h>

#define WORLD MPI_COMM_WORLD

static int data[4];
static int other[4];

static void return_errors(void) {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

static bool has_word(const char *text, const char *word) {
  for (const char *at = text; (at = strstr(at, word)); ++at)
    if ((at == text || !isalpha(at[-1])) && !isalpha(at[strlen(word)])) return true;
  return false;
}

static void check_complaint(int line, int code, int error_class, const char *call,
                            const char *argument) {
  char text[MPI_MAX_ERROR_STRING];
  MPI_Error_string(code, text, &(int){0});
  const char *complaint = strstr(text, call);
  if (error_class_of(code) != error_class || !complaint ||
      !has_word(complaint + strlen(call), argument))
    fail_at(__FILE__, line, "got class %d and \"%s\"", error_class_of(code), text);
}

#define REFUSED(error_class, argument, call, ...)                                                  \
  check_complaint(__LINE__, call(__VA_ARGS__), error_class, #call ":", argument)

TEST(point_to_point_calls_name_it_and_send_nothing, .ranks = "1", .transports = "sm") {
  return_errors();
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Message claimed = MPI_MESSAGE_NULL;
  MPI_Status status;
  REFUSED(MPI_ERR_BUFFER, "buf", MPI_Send, NULL, 1, MPI_INT, 0, 0, WORLD);
  REFUSED(MPI_ERR_COUNT, "count", MPI_Ssend, data, -1, MPI_INT, 0, 0, WORLD);
  REFUSED(MPI_ERR_COUNT, "count", MPI_Recv_c, data, -1, MPI_INT, 0, 0, WORLD, &status);
  REFUSED(MPI_ERR_TYPE, "datatype", MPI_Rsend, data, 1, MPI_DATATYPE_NULL, 0, 0, WORLD);
  REFUSED(MPI_ERR_RANK, "dest", MPI_Send, data, 1, MPI_INT, 1, 0, WORLD);
  REFUSED(MPI_ERR_RANK, "dest", MPI_Isend, data, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request);
  REFUSED(MPI_ERR_TAG, "tag", MPI_Send_init, data, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD, &request);
  REFUSED(MPI_ERR_COMM, "comm", MPI_Send, data, 1, MPI_INT, 0, 0, MPI_COMM_NULL);
  REFUSED(MPI_ERR_COMM, "comm", MPI_Send, data, 1, MPI_INT, 0, 0, (MPI_Comm)MPI_INT);
  REFUSED(MPI_ERR_RANK, "source", MPI_Recv, data, 1, MPI_INT, -77, 0, WORLD, &status);
  REFUSED(MPI_ERR_TAG, "tag", MPI_Probe, 0, -77, WORLD, &status);
  REFUSED(MPI_ERR_ARG, "flag", MPI_Iprobe, 0, 0, WORLD, NULL, &status);
  REFUSED(MPI_ERR_ARG, "request", MPI_Irecv, data, 1, MPI_INT, 0, 0, WORLD, NULL);
  REFUSED(MPI_ERR_TAG, "recvtag", MPI_Sendrecv_replace, data, 1, MPI_INT, 0, 0, 0, -77, WORLD,
          &status);
  REFUSED(MPI_ERR_COUNT, "count", MPI_Waitall, -1, &request, &status);
  REFUSED(MPI_ERR_REQUEST, "request", MPI_Start, &request);
  REFUSED(MPI_ERR_REQUEST, "request", MPI_Cancel, &request);
  REFUSED(MPI_ERR_REQUEST, "request", MPI_Request_free, &request);
  REFUSED(MPI_ERR_REQUEST, "message", MPI_Mrecv, data, 1, MPI_INT, &claimed, &status);
  MPI_Recv_init(data, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
  MPI_Start(&request);
  REFUSED(MPI_ERR_REQUEST, "still active", MPI_Start, &request);
  MPI_Request_free(&request);
  int flag = -1;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &flag, &status);
  CHECK_EQ(flag, false);
}

TEST(collectives_name_it_and_leave_the_communicator_usable, .ranks = "2") {
  return_errors();
  MPI_Request request;
  const int ones[] = {1, 1};
  const int negative[] = {1, -1};
  const int places[] = {0, 1};
  REFUSED(MPI_ERR_ROOT, "root", MPI_Bcast, data, 1, MPI_INT, 2, WORLD);
  REFUSED(MPI_ERR_ROOT, "root", MPI_Ibcast, data, 1, MPI_INT, MPI_ROOT, WORLD, &request);
  REFUSED(MPI_ERR_COUNT, "count", MPI_Bcast_init, data, -1, MPI_INT, 0, WORLD, MPI_INFO_NULL,
          &request);
  REFUSED(MPI_ERR_BUFFER, "buffer", MPI_Bcast, NULL, 1, MPI_INT, 0, WORLD);
  REFUSED(MPI_ERR_COUNT, "sendcount", MPI_Gather, data, -1, MPI_INT, other, 1, MPI_INT, 0, WORLD);
  REFUSED(MPI_ERR_TYPE, "recvtype", MPI_Scatter, data, 1, MPI_INT, other, 1, MPI_DATATYPE_NULL, 0,
          WORLD);
  REFUSED(MPI_ERR_TYPE, "sendtype", MPI_Allgather, data, 1, MPI_DATATYPE_NULL, other, 1, MPI_INT,
          WORLD);
  REFUSED(MPI_ERR_COUNT, "recvcounts[1]", MPI_Allgatherv, data, 1, MPI_INT, other, negative, places,
          MPI_INT, WORLD);
  REFUSED(MPI_ERR_ARG, "rdispls", MPI_Alltoallv, data, ones, places, MPI_INT, other, ones, NULL,
          MPI_INT, WORLD);
  REFUSED(MPI_ERR_TYPE, "sendtypes[1]", MPI_Alltoallw, data, ones, places,
          (MPI_Datatype[]){MPI_CHAR, MPI_DATATYPE_NULL}, other, ones, places,
          (MPI_Datatype[]){MPI_CHAR, MPI_CHAR}, WORLD);
  REFUSED(MPI_ERR_OP, "op", MPI_Allreduce, data, other, 1, MPI_INT, MPI_OP_NULL, WORLD);
  REFUSED(MPI_ERR_OP, "MPI_BAND", MPI_Scan, data, other, 1, MPI_FLOAT, MPI_BAND, WORLD);
  REFUSED(MPI_ERR_BUFFER, "sendbuf", MPI_Allreduce, data, data, 1, MPI_INT, MPI_SUM, WORLD);
  REFUSED(MPI_ERR_BUFFER, "recvbuf", MPI_Allreduce, data, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, WORLD);
  REFUSED(MPI_ERR_COUNT, "recvcounts[1]", MPI_Reduce_scatter, data, other, negative, MPI_INT,
          MPI_SUM, WORLD);
  REFUSED(MPI_ERR_COUNT, "recvcount", MPI_Reduce_scatter_block, data, other, -1, MPI_INT, MPI_SUM,
          WORLD);
  REFUSED(MPI_ERR_TOPOLOGY, "comm", MPI_Neighbor_alltoall, data, 1, MPI_INT, other, 1, MPI_INT,
          WORLD);
  REFUSED(MPI_ERR_ARG, "request", MPI_Ibarrier, WORLD, NULL);
  CHECK_EQ(MPI_Allreduce(ones, other, 1, MPI_INT, MPI_SUM, WORLD), MPI_SUCCESS);
  CHECK_EQ(other[0], 2);
}

TEST(datatype_calls_name_it, .ranks = "1", .transports = "sm") {
  return_errors();
  MPI_Datatype type = MPI_INT;
  char packed[8];
  REFUSED(MPI_ERR_TYPE, "datatype", MPI_Type_free, &type);
  REFUSED(MPI_ERR_COUNT, "count", MPI_Type_contiguous, -1, MPI_INT, &type);
  REFUSED(MPI_ERR_TYPE, "oldtype", MPI_Type_contiguous, 1, MPI_DATATYPE_NULL, &type);
  REFUSED(MPI_ERR_ARG, "newtype", MPI_Type_vector, 1, 1, 1, MPI_INT, NULL);
  REFUSED(MPI_ERR_COUNT, "array_of_blocklengths[1]", MPI_Type_indexed, 2, (int[]){1, -1}, data,
          MPI_INT, &type);
  REFUSED(MPI_ERR_TYPE, "array_of_types[0]", MPI_Type_create_struct, 1, (int[]){1}, (MPI_Aint[]){0},
          (MPI_Datatype[]){MPI_DATATYPE_NULL}, &type);
  REFUSED(MPI_ERR_ARG, "array_of_starts", MPI_Type_create_subarray, 1, (int[]){4}, (int[]){3},
          (int[]){2}, MPI_ORDER_C, MPI_INT, &type);
  REFUSED(MPI_ERR_ARG, "order", MPI_Type_create_subarray, 1, (int[]){4}, (int[]){3}, (int[]){0},
          -77, MPI_INT, &type);
  REFUSED(MPI_ERR_TRUNCATE, "outbuf", MPI_Pack, data, 2, MPI_INT, packed, 7, &(int){0}, WORLD);
  REFUSED(MPI_ERR_TRUNCATE, "inbuf", MPI_Unpack, packed, 8, &(int){1}, data, 2, MPI_INT, WORLD);
  REFUSED(MPI_ERR_UNSUPPORTED_DATAREP, "datarep", MPI_Pack_external_size, "other", 1, MPI_INT,
          &(MPI_Aint){0});
  CHECK_NE(MPI_Type_contiguous_c(INT64_MAX / 2, MPI_INT, &type), MPI_SUCCESS);
  MPI_Type_contiguous(2, MPI_INT, &type);
  REFUSED(MPI_ERR_TYPE, "datatype is not committed", MPI_Send, data, 1, type, 0, 0, WORLD);
  MPI_Type_commit(&type);
  REFUSED(MPI_ERR_COUNT, "count", MPI_Send_c, data, INT64_MAX / 4, type, 0, 0, WORLD);
  MPI_Type_free(&(MPI_Datatype){type});
  if (!SANITIZED) REFUSED(MPI_ERR_TYPE, "datatype", MPI_Type_size, type, data);
}

TEST(communicator_calls_name_it, .ranks = "1", .transports = "sm") {
  return_errors();
  MPI_Comm comm = WORLD;
  MPI_Group group;
  MPI_Comm_group(WORLD, &group);
  REFUSED(MPI_ERR_COMM, "comm", MPI_Comm_free, &comm);
  REFUSED(MPI_ERR_ARG, "newcomm", MPI_Comm_dup, WORLD, NULL);
  REFUSED(MPI_ERR_ARG, "color", MPI_Comm_split, WORLD, -77, 0, &comm);
  REFUSED(MPI_ERR_GROUP, "group", MPI_Comm_create, WORLD, MPI_GROUP_NULL, &comm);
  REFUSED(MPI_ERR_COMM, "comm", MPI_Comm_remote_size, WORLD, data);
  REFUSED(MPI_ERR_RANK, "ranks[0]", MPI_Group_incl, group, 1, (int[]){1}, &group);
  REFUSED(MPI_ERR_KEYVAL, "keyval", MPI_Comm_set_attr, WORLD, MPI_KEYVAL_INVALID, NULL);
  REFUSED(MPI_ERR_ERRHANDLER, "errhandler", MPI_Comm_set_errhandler, WORLD, MPI_ERRHANDLER_NULL);
  REFUSED(MPI_ERR_TOPOLOGY, "comm", MPI_Cartdim_get, WORLD, data);
}

TEST(what_is_gone_or_not_yet_there_is_refused, .ranks = "1", .transports = "sm") {
  return_errors();
  MPI_Request request;
  MPI_Isend(data, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
  MPI_Wait(&(MPI_Request){request}, MPI_STATUS_IGNORE);
  REFUSED(MPI_ERR_REQUEST, "request", MPI_Wait, &request, MPI_STATUS_IGNORE);

  void *memory = NULL;
  MPI_Alloc_mem(8, MPI_INFO_NULL, (void *)&memory);
  CHECK_EQ(MPI_Free_mem(memory), MPI_SUCCESS);
  REFUSED(MPI_ERR_BASE, "base", MPI_Free_mem, memory);
  REFUSED(MPI_ERR_BASE, "base", MPI_Free_mem, data);
}

TEST(a_duplicate_is_refused_while_its_members_still_confer, .ranks = "2", .transports = "sm") {
  return_errors();
  // A parent this deep has no ids to spare, so rank 1 must hear from rank 0.
  MPI_Comm comm = WORLD;
  for (int depth = 0; depth < 3; ++depth) MPI_Comm_dup(comm, &comm);
  MPI_Request request;
  if (world_rank == 0) await_event("refused");
  MPI_Comm_idup(comm, &comm, &request);
  if (world_rank == 1) {
    REFUSED(MPI_ERR_COMM, "comm", MPI_Send, data, 1, MPI_INT, 0, 0, comm);
    REFUSED(MPI_ERR_COMM, "comm", MPI_Barrier, comm);
    signal_event("refused");
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_EQ(MPI_Barrier(comm), MPI_SUCCESS);
}

TEST(a_request_s_mistake_goes_to_its_communicator, .ranks = "1", .transports = "sm") {
  MPI_Comm comm;
  MPI_Request request;
  MPI_Comm_dup(WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  MPI_Irecv(data, 1, MPI_INT, MPI_PROC_NULL, 0, comm, &request);
  REFUSED(MPI_ERR_REQUEST, "persistent", MPI_Start, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

TEST(another_rank_s_error_code_has_its_class, .ranks = "2", .transports = "sm") {
  return_errors();
  int code = world_rank == 1 ? MPI_Send(data, 1, MPI_INT, 99, 0, WORLD) : MPI_SUCCESS;
  MPI_Bcast(&code, 1, MPI_INT, 1, WORLD);
  CHECK_ERROR(code, MPI_ERR_RANK);
  char text[MPI_MAX_ERROR_STRING];
  MPI_Error_string(code, text, &(int){0});
  CHECK_CONTAINS(text, "MPI_ERR_RANK");
}
