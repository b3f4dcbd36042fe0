// The procedures of the point-to-point chapter, and generalized requests.
#pragma once

#include "mpi/data.hpp"
#include "mpi/point_to_point/checks.hpp"
#include "mpi/point_to_point/immediate.hpp"
#include "mpi/point_to_point/message.hpp"
#include "mpi/point_to_point/request.hpp"
#include "mpi/point_to_point/status.hpp"

#pragma GCC visibility push(default)
namespace weft::mpi {

// immediate.hpp has `send` and `isend`, and transfer_request.hpp `irecv`. A ready send is a
// standard one.

// blocking.cpp
void ssend(const Data &data, int dest, int tag, Comm &comm);
void recv(const Data &data, int source, int tag, Comm &comm, MPI_Status *status);
void mrecv(const Data &data, MPI_Message &handle, MPI_Status *status);

// nonblocking.cpp
Request &issend(const Data &data, int dest, int tag, Comm &comm);
Request &imrecv(const Data &data, Message &message);
Ref<Request> send_init(const Data &data, int dest, int tag, Comm &comm);
Ref<Request> ssend_init(const Data &data, int dest, int tag, Comm &comm);
Ref<Request> recv_init(const Data &data, int source, int tag, Comm &comm);

// exchange.cpp
void sendrecv(const Data &out, int dest, int send_tag, const Data &in, int source, int receive_tag,
              Comm &comm, MPI_Status *status);
void sendrecv_replace(const Data &data, int dest, int send_tag, int source, int receive_tag,
                      Comm &comm, MPI_Status *status);
Ref<Request> isendrecv(const Data &out, int dest, int send_tag, const Data &in, int source,
                       int receive_tag, Comm &comm);
Ref<Request> isendrecv_replace(const Data &data, int dest, int send_tag, int source,
                               int receive_tag, Comm &comm);

// probe.cpp
void probe(int source, int tag, Comm &comm, MPI_Status *status);
bool iprobe(int source, int tag, Comm &comm, MPI_Status *status);
Ref<Message> mprobe(int source, int tag, Comm &comm, MPI_Status *status);
std::optional<Ref<Message>> improbe(int source, int tag, Comm &comm, MPI_Status *status);

// buffered.cpp
struct Attachment {
  void *base;
  Count size;
};
void bsend(const Data &data, int dest, int tag, Comm &comm);
Ref<Request> ibsend(const Data &data, int dest, int tag, Comm &comm);
Ref<Request> bsend_init(const Data &data, int dest, int tag, Comm &comm);
void buffer_attach(void *base, Count size);
Attachment buffer_detach();
void buffer_flush();
Ref<Request> buffer_iflush();
void comm_attach_buffer(Comm &comm, void *base, Count size);
Attachment comm_detach_buffer(Comm &comm);
void comm_flush_buffer(Comm &comm);
Ref<Request> comm_iflush_buffer(Comm &comm);

// request.cpp
void start(Request &request);
void startall(Handles<Request> requests);
void cancel(Request &request);
void request_free(Request &request);

// completion.cpp. Results are written through references because they hold despite an error.
using RequestArray = std::span<MPI_Request>;
using ConstRequestArray = std::span<const MPI_Request>;
void wait(MPI_Request &handle, MPI_Status *status);
void waitany(RequestArray handles, int &index, MPI_Status *status);
void waitall(RequestArray handles, MPI_Status *statuses);
void waitsome(RequestArray handles, int &count, int *indices, MPI_Status *statuses);
void test(MPI_Request &handle, int &flag, MPI_Status *status);
void testany(RequestArray handles, int &index, int &flag, MPI_Status *status);
void testall(RequestArray handles, int &flag, MPI_Status *statuses);
void testsome(RequestArray handles, int &count, int *indices, MPI_Status *statuses);

// A shortcut for bindings that would have to translate a test's arguments, or describe them to
// tools. Returns true if it has made the test in the name of `call`, and found nothing. Otherwise
// the call is still to be made, and reports any error.
bool try_vain_test(const char *call, HandleArray handles, int count) noexcept;
inline bool try_vain_test(const char *call, HandleArray handles, int count, int *flag, int *index) {
  if (handles.array == nullptr || flag == nullptr || index == nullptr ||
      !try_vain_test(call, handles, count))
    return false;
  *index = MPI_UNDEFINED;
  *flag = 0;
  return true;
}
inline bool try_vain_test(const char *call, HandleArray handle, int *flag) {
  int index = 0;
  return try_vain_test(call, handle, 1, flag, &index);
}

void request_get_status(MPI_Request handle, int &flag, MPI_Status *status);
void request_get_status_any(ConstRequestArray handles, int &index, int &flag, MPI_Status *status);
void request_get_status_all(ConstRequestArray handles, int &flag, MPI_Status *statuses);
void request_get_status_some(ConstRequestArray handles, int &count, int *indices,
                             MPI_Status *statuses);

// generalized.cpp
Ref<Request> grequest_start(RequestQuery query, RequestFree free, RequestCancel cancel,
                            void *extra_state);
void grequest_complete(Request &request);

inline bool test_cancelled(const MPI_Status &status) { return detail_of(status).cancelled; }
inline int status_get_source(const MPI_Status &status) { return status.MPI_SOURCE; }
inline int status_get_tag(const MPI_Status &status) { return status.MPI_TAG; }
inline int status_get_error(const MPI_Status &status) { return status.MPI_ERROR; }
inline void status_set_source(MPI_Status &status, int source) { status.MPI_SOURCE = source; }
inline void status_set_tag(MPI_Status &status, int tag) { status.MPI_TAG = tag; }
inline void status_set_error(MPI_Status &status, int code) { status.MPI_ERROR = code; }
inline void status_set_cancelled(MPI_Status &status, bool cancelled) {
  set_detail(status, detail_of(status).size_bytes, cancelled);
}

} // namespace weft::mpi
#pragma GCC visibility pop
