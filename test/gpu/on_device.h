// Runs a test of test/mpi with its buffers on a device. The compiler includes this ahead of the
// test.
//
// Through the profiling interface, each buffer of a send, a receive or MPI_Pack gets a twin in some
// kind of CUDA's memory, and Weft sees only that. The model of the collectives makes its own twins.
#pragma once

#include "device.h"

#define BUFFERS_ON_DEVICE

enum { GAP = 0xa5, LARGEST_TWIN = 64 << 20 };

struct twin {
  void *original;
  int count;
  MPI_Datatype type;
  bool receives;
  enum memory memory;
  char *block; // Null if the original serves.
  MPI_Aint lowest, size;
  MPI_Request request;
  bool is_persistent, is_active;
  struct twin *next;
};

static void *base_of(const struct twin *twin) {
  return twin->block ? twin->block - twin->lowest : twin->original;
}

// Copies the data, and none of the gaps.
static void copy_data(const struct twin *twin, void *to, const void *from) {
  int size = 0, position = 0;
  PMPI_Pack_size(twin->count, twin->type, MPI_COMM_SELF, &size);
  void *packed = malloc(size);
  PMPI_Pack(from, twin->count, twin->type, packed, size, &position, MPI_COMM_SELF);
  PMPI_Unpack(packed, size, &(int){0}, to, twin->count, twin->type, MPI_COMM_SELF);
  free(packed);
}

static char *image_of_original(const struct twin *twin) {
  char *image = memset(malloc(twin->size), GAP, twin->size);
  copy_data(twin, image - twin->lowest, twin->original);
  return image;
}

static void upload(struct twin *twin) {
  twin->is_active = true;
  if (!twin->block) return;
  char *image = image_of_original(twin);
  copy_with(twin->memory, twin->block, image, twin->size);
  free(image);
}

static void download(struct twin *twin) {
  if (twin->block && twin->receives && twin->is_active) {
    char *received = malloc(twin->size);
    copy_with(twin->memory, received, twin->block, twin->size);
    copy_data(twin, twin->original, received - twin->lowest);
    char *image = image_of_original(twin);
    if (memcmp(image, received, twin->size) != 0) FAIL("a gap of a datatype has been written");
    free(image);
    free(received);
  }
  twin->is_active = false;
}

static struct twin *make_twin(const void *original, int count, MPI_Datatype type, bool receives) {
  struct twin *twin = malloc(sizeof *twin);
  *twin = (struct twin){.original = (void *)original, .count = count, .receives = receives};
  MPI_Count size = 0;
  if (count > 0 && original && type != MPI_DATATYPE_NULL) PMPI_Type_size_c(type, &size);
  if (size > 0 && size <= LARGEST_TWIN / count) {
    MPI_Aint lower = 0, extent = 0;
    PMPI_Type_get_extent(type, &lower, &extent);
    PMPI_Type_get_true_extent(type, &twin->lowest, &twin->size);
    twin->size += labs(extent) * (count - 1);
    twin->lowest += extent < 0 ? extent * (count - 1) : 0;
  }
  if (twin->size > 0 && twin->size <= LARGEST_TWIN) {
    PMPI_Type_contiguous(1, type, &twin->type); // The program may free its own.
    PMPI_Type_commit(&twin->type);
    twin->memory = next_kind_of_memory();
    twin->block = allocate_in(twin->memory, twin->size);
  }
  upload(twin);
  return twin;
}

static int retire(struct twin *twin, int result) {
  download(twin);
  if (twin->block) free_in(twin->memory, twin->block), PMPI_Type_free(&twin->type);
  free(twin);
  return result;
}

// ---- Requests ----

static struct twin *twins_of_requests;

static int follow(struct twin *twin, int result, const MPI_Request *request, bool is_persistent) {
  if (result != MPI_SUCCESS) return retire(twin, result);
  twin->request = *request;
  twin->is_persistent = is_persistent;
  twin->is_active = !is_persistent;
  twin->next = twins_of_requests;
  twins_of_requests = twin;
  return result;
}

static struct twin **link_to_twin_of(MPI_Request request) {
  struct twin **link = &twins_of_requests;
  while (*link && (*link)->request != request) link = &(*link)->next;
  return link;
}

// Looks after a request that a call may have completed. That call has left `now` in its place.
static void settle(MPI_Request before, MPI_Request now, bool is_complete) {
  if (before == MPI_REQUEST_NULL || (now != MPI_REQUEST_NULL && !is_complete)) return;
  struct twin **link = link_to_twin_of(before), *twin = *link;
  if (!twin) return;
  if (now != MPI_REQUEST_NULL) return download(twin);
  *link = twin->next;
  retire(twin, MPI_SUCCESS);
}

static MPI_Request *copy_of(int count, const MPI_Request *requests) {
  if (count <= 0 || !requests) return NULL;
  return memcpy(malloc(count * sizeof(MPI_Request)), requests, count * sizeof(MPI_Request));
}

static int settle_all(int result, int count, MPI_Request *before, const MPI_Request *now) {
  for (int index = 0; before && index < count; ++index) {
    const struct twin *twin = now[index] == MPI_REQUEST_NULL ? NULL : *link_to_twin_of(now[index]);
    int is_complete = false;
    if (twin && twin->is_persistent)
      PMPI_Request_get_status(now[index], &is_complete, MPI_STATUS_IGNORE);
    settle(before[index], now[index], is_complete);
  }
  free(before);
  return result;
}

// ---- The procedures ----

#define DATA int count, MPI_Datatype type
#define ADDRESS int rank, int tag, MPI_Comm comm
#define BLOCKING_SEND(name)                                                                        \
  int MPI_##name(const void *base, DATA, ADDRESS) {                                                \
    struct twin *twin = make_twin(base, count, type, false);                                       \
    return retire(twin, PMPI_##name(base_of(twin), count, type, rank, tag, comm));                 \
  }
#define WITH_REQUEST(name, pointer, receives, is_persistent)                                       \
  int MPI_##name(pointer base, DATA, ADDRESS, MPI_Request *request) {                              \
    struct twin *twin = make_twin(base, count, type, receives);                                    \
    const int result = PMPI_##name(base_of(twin), count, type, rank, tag, comm, request);          \
    return follow(twin, result, request, is_persistent);                                           \
  }
#define SENDS(name, lower_case)                                                                    \
  BLOCKING_SEND(name)                                                                              \
  WITH_REQUEST(I##lower_case, const void *, false, false)                                          \
  WITH_REQUEST(name##_init, const void *, false, true)
#define COMPLETION(name, count, parameters, ...)                                                   \
  int MPI_##name parameters {                                                                      \
    MPI_Request *before = copy_of(count, requests);                                                \
    return settle_all(PMPI_##name(__VA_ARGS__), count, before, requests);                          \
  }

SENDS(Send, send)
SENDS(Ssend, ssend)
SENDS(Bsend, bsend)
SENDS(Rsend, rsend)
WITH_REQUEST(Irecv, void *, true, false)
WITH_REQUEST(Recv_init, void *, true, true)

// clang-format off
COMPLETION(Wait, 1, (MPI_Request *requests, MPI_Status *status), requests, status)
COMPLETION(Test, 1, (MPI_Request *requests, int *flag, MPI_Status *status), requests, flag, status)
COMPLETION(Waitall, count, (int count, MPI_Request *requests, MPI_Status *statuses),
           count, requests, statuses)
COMPLETION(Testall, count, (int count, MPI_Request *requests, int *flag, MPI_Status *statuses),
           count, requests, flag, statuses)
COMPLETION(Waitany, count, (int count, MPI_Request *requests, int *index, MPI_Status *status),
           count, requests, index, status)
COMPLETION(Testany, count,
           (int count, MPI_Request *requests, int *index, int *flag, MPI_Status *status),
           count, requests, index, flag, status)
COMPLETION(Waitsome, count,
           (int count, MPI_Request *requests, int *done, int *indices, MPI_Status *statuses),
           count, requests, done, indices, statuses)
COMPLETION(Testsome, count,
           (int count, MPI_Request *requests, int *done, int *indices, MPI_Status *statuses),
           count, requests, done, indices, statuses)
// clang-format on

int MPI_Request_get_status(MPI_Request request, int *flag, MPI_Status *status) {
  const int result = PMPI_Request_get_status(request, flag, status);
  settle(request, request, *flag);
  return result;
}

// The twin of a request that is still active stays for good.
int MPI_Request_free(MPI_Request *request) {
  struct twin **link = link_to_twin_of(*request), *twin = *link;
  if (twin) *link = twin->next;
  if (twin && !twin->is_active) retire(twin, MPI_SUCCESS);
  return PMPI_Request_free(request);
}

int MPI_Startall(int count, MPI_Request *requests) {
  for (int index = 0; index < count; ++index) {
    struct twin *twin = *link_to_twin_of(requests[index]);
    if (twin && !twin->is_active) upload(twin);
  }
  return PMPI_Startall(count, requests);
}

int MPI_Start(MPI_Request *request) { return MPI_Startall(1, request); }

int MPI_Recv(void *base, DATA, ADDRESS, MPI_Status *status) {
  struct twin *twin = make_twin(base, count, type, true);
  return retire(twin, PMPI_Recv(base_of(twin), count, type, rank, tag, comm, status));
}

int MPI_Mrecv(void *base, DATA, MPI_Message *message, MPI_Status *status) {
  struct twin *twin = make_twin(base, count, type, true);
  return retire(twin, PMPI_Mrecv(base_of(twin), count, type, message, status));
}

int MPI_Imrecv(void *base, DATA, MPI_Message *message, MPI_Request *request) {
  struct twin *twin = make_twin(base, count, type, true);
  return follow(twin, PMPI_Imrecv(base_of(twin), count, type, message, request), request, false);
}

int MPI_Sendrecv(const void *from, int out_count, MPI_Datatype out_type, int dest, int out_tag,
                 void *to, DATA, ADDRESS, MPI_Status *status) {
  struct twin *out = make_twin(from, out_count, out_type, false);
  struct twin *in = make_twin(to, count, type, true);
  return retire(out, retire(in, PMPI_Sendrecv(base_of(out), out_count, out_type, dest, out_tag,
                                              base_of(in), count, type, rank, tag, comm, status)));
}

int MPI_Sendrecv_replace(void *base, DATA, int dest, int out_tag, ADDRESS, MPI_Status *status) {
  struct twin *twin = make_twin(base, count, type, true);
  return retire(twin, PMPI_Sendrecv_replace(base_of(twin), count, type, dest, out_tag, rank, tag,
                                            comm, status));
}

int MPI_Pack(const void *from, DATA, void *to, int size, int *position, MPI_Comm comm) {
  struct twin *in = make_twin(from, count, type, false);
  struct twin *out = make_twin(to, size, MPI_BYTE, true);
  return retire(
      in, retire(out, PMPI_Pack(base_of(in), count, type, base_of(out), size, position, comm)));
}

int MPI_Unpack(const void *from, int size, int *position, void *to, DATA, MPI_Comm comm) {
  struct twin *in = make_twin(from, size, MPI_BYTE, false);
  struct twin *out = make_twin(to, count, type, true);
  return retire(
      in, retire(out, PMPI_Unpack(base_of(in), size, position, base_of(out), count, type, comm)));
}

#undef DATA
#undef ADDRESS
