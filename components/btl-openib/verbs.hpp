// Owners of verbs and rdma_cm objects.
#pragma once

#include <weft/progress.hpp>

#include <rdma/rdma_cma.h>

#include <fcntl.h>
#include <sys/resource.h>

#include <cerrno>
#include <memory>
#include <string>
#include <system_error>

namespace weft::btl_openib {

using DeviceList = std::unique_ptr<ibv_device *[], Deleter<ibv_free_device_list>>;
using DeviceContext = std::unique_ptr<ibv_context, Deleter<ibv_close_device>>;
using ProtectionDomain = std::unique_ptr<ibv_pd, Deleter<ibv_dealloc_pd>>;
using CompletionChannel = std::unique_ptr<ibv_comp_channel, Deleter<ibv_destroy_comp_channel>>;
using CompletionQueue = std::unique_ptr<ibv_cq, Deleter<ibv_destroy_cq>>;
using SharedReceiveQueue = std::unique_ptr<ibv_srq, Deleter<ibv_destroy_srq>>;
using Registration = std::unique_ptr<ibv_mr, Deleter<ibv_dereg_mr>>;

inline void destroy_cm_id(rdma_cm_id *id) {
  if (id->qp != nullptr) {
    rdma_disconnect(id);
    rdma_destroy_qp(id);
  }
  rdma_destroy_id(id);
}
using CmId = std::unique_ptr<rdma_cm_id, Deleter<destroy_cm_id>>;

inline std::string in_words(int error) { return std::generic_category().message(error); }

// The same, with advice if the limit on locked memory may be the cause.
inline std::string explain_lack_of_memory(int error) {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  if (limit.rlim_cur == RLIM_INFINITY || error == EFAULT) return in_words(error);
  return in_words(error) + ". Locked memory is limited to " +
         std::to_string(limit.rlim_cur >> 10U) +
         " KiB; raise that with ulimit -l unlimited, or memlock in /etc/security/limits.conf";
}

inline void make_nonblocking(int fd) { fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK); }

} // namespace weft::btl_openib
