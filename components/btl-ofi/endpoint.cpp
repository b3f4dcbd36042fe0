#include "endpoint.hpp"

#include <weft/report.h>

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>

#include <algorithm>
#include <array>

namespace weft::btl_ofi {
namespace {

using Kind = Operation::Kind;

// Runs a call that makes an object, and takes ownership of that.
template <class Object, class Call> void make(Owned<Object> &owner, const char *name, Call call) {
  Object *made = nullptr;
  check(call(&made), name);
  owner.reset(made);
}

} // namespace

Endpoint::Endpoint(Info provider, std::size_t buffer_size, int receive_buffers, int send_buffers)
    : provider_(std::move(provider)), buffer_size_(buffer_size), send_count_(send_buffers),
      fabric_(open_fabric(*provider_)) {
  make(domain_, "fi_domain",
       [this](auto made) { return fi_domain(fabric_.get(), provider_.get(), made, nullptr); });
  fi_av_attr table{.type = provider_->domain_attr->av_type};
  make(addresses_, "fi_av_open",
       [&](auto made) { return fi_av_open(domain_.get(), &table, made, nullptr); });
  open_queue();
  make(endpoint_, "fi_endpoint",
       [this](auto made) { return fi_endpoint(domain_.get(), provider_.get(), made, nullptr); });
  check(fi_ep_bind(endpoint_.get(), &addresses_->fid, 0), "fi_ep_bind");
  check(fi_ep_bind(endpoint_.get(), &completions_->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
  check(fi_enable(endpoint_.get()), "fi_enable");

  pooled_.resize(send_count_ + std::min<std::size_t>(receive_buffers, provider_->rx_attr->size));
  buffers_ = std::make_unique_for_overwrite<std::byte[]>(pooled_.size() * buffer_size_);
  check(register_memory({buffers_.get(), pooled_.size() * buffer_size_}, FI_SEND | FI_RECV,
                        registration_),
        "fi_mr_reg, which ulimit -l limits,");
  for (std::size_t index = 0; index < pooled_.size(); ++index) {
    pooled_[index].kind = index < send_count_ ? Kind::send : Kind::receive;
    pooled_[index].bytes = {&buffers_[index * buffer_size_], buffer_size_};
    release(pooled_[index]);
  }
  post_receives();
}

// Opens the completion queue, with a descriptor to wait on if the provider offers one.
void Endpoint::open_queue() {
  fi_cq_attr queue{.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};
  make(completions_, "fi_cq_open", [&](fid_cq **made) {
    if (fi_cq_open(domain_.get(), &queue, made, nullptr) == 0) {
      fi_control(&(*made)->fid, FI_GETWAIT, &wait_descriptor_);
      return 0;
    }
    queue.wait_obj = FI_WAIT_NONE;
    return fi_cq_open(domain_.get(), &queue, made, nullptr);
  });
}

ssize_t Endpoint::register_memory(std::span<std::byte> bytes, std::uint64_t access,
                                  Registration &registration) {
  const int mode = provider_->domain_attr->mr_mode;
  if ((mode & FI_MR_LOCAL) == 0) return 0;
  fid_mr *made = nullptr;
  ssize_t error = fi_mr_reg(domain_.get(), bytes.data(), bytes.size(), access, 0, next_key_++, 0,
                            &made, nullptr);
  if (error != 0) return error;
  registration.reset(made, Close());
  if ((mode & FI_MR_ENDPOINT) == 0) return 0;
  error = fi_mr_bind(made, &endpoint_->fid, 0);
  return error != 0 ? error : fi_mr_enable(made);
}

std::string Endpoint::address() const {
  std::size_t size = 0;
  fi_getname(&endpoint_->fid, nullptr, &size);
  std::string name(size, '\0');
  check(fi_getname(&endpoint_->fid, name.data(), &size), "fi_getname");
  return name;
}

std::optional<fi_addr_t> Endpoint::add_peer(const void *address) {
  fi_addr_t added = FI_ADDR_NOTAVAIL;
  if (fi_av_insert(addresses_.get(), address, 1, &added, 0, nullptr) != 1) return std::nullopt;
  return added;
}

void Endpoint::remove_peer(fi_addr_t address) { fi_av_remove(addresses_.get(), &address, 1, 0); }

Operation *Endpoint::take_send_buffer() {
  if (idle_sends_.empty()) return nullptr;
  Operation *send = idle_sends_.back();
  idle_sends_.pop_back();
  send->bytes = {send->bytes.data(), buffer_size_};
  return send;
}

Operation &Endpoint::keep(Operation bulk) {
  Operation &kept = bulks_.emplace_front(std::move(bulk));
  kept.place = bulks_.begin();
  return kept;
}

void Endpoint::release(Operation &operation) {
  if (operation.kind == Kind::send)
    idle_sends_.push_back(&operation);
  else if (operation.kind != Kind::receive)
    bulks_.erase(operation.place);
  else
    unposted_.push_back(&operation);
}

void Endpoint::post_receives() {
  while (!unposted_.empty() && start(*unposted_.back()) == 0) unposted_.pop_back();
}

ssize_t Endpoint::start(Operation &operation, fi_addr_t to) {
  const Registration &memory = operation.registration ? operation.registration : registration_;
  void *descriptor = memory ? fi_mr_desc(memory.get()) : nullptr;
  fid_ep *own = endpoint_.get();
  void *data = operation.bytes.data();
  const std::size_t size = operation.bytes.size();
  switch (operation.kind) {
  case Kind::receive: return fi_recv(own, data, size, descriptor, to, &operation);
  case Kind::receive_bulk:
    return fi_trecv(own, data, size, descriptor, to, operation.tag, 0, &operation);
  case Kind::send_bulk: return fi_tsend(own, data, size, descriptor, to, operation.tag, &operation);
  case Kind::send: break;
  }
  if (size > provider_->tx_attr->inject_size)
    return fi_send(own, data, size, descriptor, to, &operation);
  const ssize_t result = fi_inject(own, data, size, to);
  if (result == 0) release(operation);
  return result;
}

std::span<Endpoint::Completion> Endpoint::read_completions(std::span<Completion> space) {
  post_receives();
  std::array<fi_cq_msg_entry, 16> entries; // NOLINT(*-member-init): zeroing would cost every poll.
  const ssize_t count =
      fi_cq_read(completions_.get(), entries.data(), std::min(entries.size(), space.size()));
  if (count == -FI_EAGAIN) return {};
  for (ssize_t index = 0; index < count; ++index)
    space[index] = {static_cast<Operation *>(entries[index].op_context), entries[index].len, 0};
  if (count >= 0) return space.first(count);

  fi_cq_err_entry failure{};
  if (count != -FI_EAVAIL || fi_cq_readerr(completions_.get(), &failure, 0) != 1)
    weft_fatal("libfabric's completion queue has failed: %s", error_in_words(count).c_str());
  space[0] = {static_cast<Operation *>(failure.op_context), 0, -std::abs(failure.err)};
  return space.first(1);
}

bool Endpoint::may_wait() {
  post_receives();
  fid *queue = &completions_->fid;
  return fi_trywait(fabric_.get(), &queue, 1) == FI_SUCCESS;
}

} // namespace weft::btl_ofi
