#include "adapter.hpp"

#include <weft/params.hpp>
#include <weft/peers.h>
#include <weft/report.h>

#include <sys/epoll.h>
#include <unistd.h>

#include <cstring>
#include <stdexcept>

namespace weft::btl_openib {
namespace {

const Param<bool> relaxed_ordering{
    "relaxed_ordering", true,
    "Whether PCI Express may reorder the device's writes of messages to memory. Some processors "
    "reach full bandwidth only then."};

void warn_of_copying(int error) {
  weft_warn("openib cannot register memory, and copies messages through what buffers it can: %s",
            explain_lack_of_memory(error).c_str());
}

} // namespace

template <class T> T *Adapter::require(T *object, const char *what) const {
  if (object != nullptr) return object;
  const std::string cause = explain_lack_of_memory(errno);
  throw std::runtime_error(std::string("cannot make ") + what + ": " + cause);
}

Adapter::Adapter(ibv_context *device, const Limits &wanted, std::uint32_t buffer_size,
                 Client &client)
    : device_(device), client_(client), limits_(wanted), buffer_size_(buffer_size) {
  make_nonblocking(device->async_fd);
  discard_events();
  errno = ibv_query_device(device, &attributes_);
  limits_ = wanted.within(*require(errno == 0 ? &attributes_ : nullptr, "a query"));
  domain_.reset(require(ibv_alloc_pd(device), "a protection domain"));
  channel_.reset(require(ibv_create_comp_channel(device), "a completion channel"));
  completions_.reset(require(
      ibv_create_cq(device, static_cast<int>(limits_.completions()), nullptr, channel_.get(), 0),
      "a completion queue"));
  ibv_srq_init_attr queue{.attr = {.max_wr = limits_.receive_buffers, .max_sge = 1}};
  receives_.reset(require(ibv_create_srq(domain_.get(), &queue), "a shared receive queue"));
  allocate_buffers();
  watch_receive_level();

  make_nonblocking(channel_->fd);
  weft_wake_on(channel_->fd);
  arm(); // A thread that is already asleep has not armed this new adapter.
  watch_ = watch<&Adapter::take_events>(*this, device->async_fd, EPOLLIN);
}

Adapter::~Adapter() { weft_wake_off(channel_->fd); }

// Under a low limit on locked memory, fewer buffers are better than none. The buffers then take
// only half of what would fit, since hardware locks memory for each queue pair too.
void Adapter::allocate_buffers() {
  const auto page_size = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const auto allocate = [&] {
    const std::size_t count = limits_.receive_buffers + limits_.send_buffers;
    const std::size_t size = (count * buffer_size_ + page_size - 1) / page_size * page_size;
    registration_.reset();
    buffers_.reset(static_cast<std::byte *>(std::aligned_alloc(page_size, size)));
    if (!buffers_)
      weft_fatal("rank %d on %s has no memory for %zu MiB of buffers; lower btl_openib_eager_limit "
                 "or btl_openib_receive_buffers",
                 weft_peer_rank(weft_self()), weft_peer_hostname(weft_self()), size >> 20U);
    std::memset(buffers_.get(), 0, size); // Valgrind does not see the device fill them.
    registration_ = try_to_register(buffers_.get(), size, IBV_ACCESS_LOCAL_WRITE);
    return registration_ != nullptr;
  };
  if (!allocate()) {
    const int error = errno;
    while (limits_.halve_buffers() && !allocate()) continue;
    if (limits_.halve_buffers()) allocate();
    require(registration_.get(), "registered buffers");
    warn_of_copying(error);
  }

  std::byte *buffer = buffers_.get();
  for (std::uint32_t index = 0; index < limits_.receive_buffers; ++index, buffer += buffer_size_)
    repost(buffer);
  refill();
  for (std::uint32_t index = 0; index < limits_.send_buffers; ++index, buffer += buffer_size_)
    give_send_buffer(buffer);
}

// No attribute tells how much a device can send inline, so it is found by trying. Some devices
// refuse too much; others, such as Omni-Path, succeed and grant less.
std::optional<std::uint32_t> Adapter::create_queue_pair(rdma_cm_id *id, std::uint32_t inline_size,
                                                        Link &link) {
  for (;; inline_size /= 2) {
    ibv_qp_init_attr attributes{.send_cq = completions_.get(),
                                .recv_cq = completions_.get(),
                                .srq = receives_.get(),
                                .cap = {.max_send_wr = limits_.send_depth,
                                        .max_send_sge = 1,
                                        .max_inline_data = inline_size},
                                .qp_type = IBV_QPT_RC};
    if (rdma_create_qp(id, domain_.get(), &attributes) == 0) {
      links_.emplace(id->qp->qp_num, &link);
      return std::min(inline_size, attributes.cap.max_inline_data);
    }
    if (inline_size == 0) return std::nullopt;
  }
}

// A device may drop the completions of a queue pair that is destroyed, or keep them until its
// number is used again. So they are reaped before and after.
void Adapter::destroy_queue_pair(rdma_cm_id *id) {
  reap();
  links_.erase(id->qp->qp_num);
  rdma_disconnect(id);
  rdma_destroy_qp(id);
  reap();
}

Registration Adapter::try_to_register(void *base, std::size_t size, unsigned access,
                                      Ordering ordering) {
  errno = EMSGSIZE;
  if (size > attributes_.max_mr_size) return nullptr;
  if (ordering == Ordering::relaxed && *relaxed_ordering) access |= IBV_ACCESS_RELAXED_ORDERING;
  return Registration(ibv_reg_mr(domain_.get(), base, size, access));
}

Registration Adapter::register_memory(void *base, std::size_t size, unsigned access,
                                      Ordering ordering) {
  Registration registration = try_to_register(base, size, access, ordering);
  if (!registration) warn_of_copying(errno);
  return registration;
}

std::byte *Adapter::take_send_buffer() {
  std::byte *buffer = free_send_buffers_.back();
  free_send_buffers_.pop_back();
#ifdef __SANITIZE_ADDRESS__
  __asan_unpoison_memory_region(buffer, buffer_size_);
#endif
  return buffer;
}

void Adapter::refill() {
  if (spent_buffers_.empty()) return;
  std::array<ibv_sge, 2 * longest_refill_batch> pieces{};
  std::array<ibv_recv_wr, pieces.size()> requests{};
  for (std::size_t index = 0; index < spent_buffers_.size(); ++index) {
    pieces[index] = {reinterpret_cast<std::uintptr_t>(spent_buffers_[index]), buffer_size_,
                     buffer_key()};
    requests[index] = {.wr_id = pieces[index].addr, .sg_list = &pieces[index], .num_sge = 1};
    if (index != 0) requests[index - 1].next = &requests[index];
  }
  spent_buffers_.clear();
  ibv_recv_wr *refused = nullptr;
  if (const int error = ibv_post_srq_recv(receives_.get(), requests.data(), &refused))
    weft_fatal("rank %d cannot post a receive on %s: %s", weft_peer_rank(weft_self()), name(),
               in_words(error).c_str());
}

void Adapter::fail_to_poll() const {
  weft_fatal("rank %d cannot poll the completion queue of %s", weft_peer_rank(weft_self()), name());
}

void Adapter::arm() { ibv_req_notify_cq(completions_.get(), 0); }

void Adapter::disarm() {
  ibv_cq *queue = nullptr;
  void *context = nullptr;
  while (ibv_get_cq_event(channel_.get(), &queue, &context) == 0) ibv_ack_cq_events(queue, 1);
}

// Asks for one event when the receive queue runs low. On a device without such events, senders
// retry until this process polls.
void Adapter::watch_receive_level() {
  ibv_srq_attr level{.srq_limit = std::max(limits_.receive_buffers / 4, 1U)};
  ibv_modify_srq(receives_.get(), &level, IBV_SRQ_LIMIT);
}

// Drops the events since start-up: a port that went down and came back meanwhile is sound.
void Adapter::discard_events() {
  for (ibv_async_event event{}; ibv_get_async_event(device_, &event) == 0;)
    ibv_ack_async_event(&event);
}

void Adapter::take_events(std::uint32_t /*events*/) {
  for (ibv_async_event event{}; ibv_get_async_event(device_, &event) == 0;) {
    ibv_ack_async_event(&event);
    switch (event.event_type) {
    case IBV_EVENT_SRQ_LIMIT_REACHED: client_.on_receives_low(*this); break;
    case IBV_EVENT_COMM_EST:
    case IBV_EVENT_PORT_ERR:
    case IBV_EVENT_DEVICE_FATAL:
    case IBV_EVENT_CQ_ERR:
    case IBV_EVENT_SRQ_ERR:
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR: client_.on_event(*this, event); break;
    default: break;
    }
  }
}

} // namespace weft::btl_openib
