#include "exposures.hpp"

#include <weft/params.hpp>

namespace weft::btl_openib {
namespace {

const Param<Bytes> rdma_from{
    "rdma_from", 64_KiB,
    "Shortest blocking send of this rank that goes by RDMA. A shorter one is copied through the "
    "buffers, which costs less than registering it."};
const Param<bool> split{
    "split", true,
    "Whether this rank writes part of each blocking send. If not, the receiver reads it all."};

bool holds(const void *base, std::size_t size, const Order &order) {
  const std::uint64_t offset = order.source - reinterpret_cast<std::uintptr_t>(base);
  return offset < size && order.size != 0 && order.size <= size - offset;
}

} // namespace

weft_result Exposures::expose(std::span<std::byte> memory, unsigned access, weft_key &key) {
  if (!sends_.is_open() || memory.empty()) return WEFT_DECLINED;
  Adapter &adapter = sends_.adapter();
  if (access == WEFT_ACCESS_READ && adapter.limits().reads_served == 0) return WEFT_DECLINED;
  const unsigned readable = (access & WEFT_ACCESS_READ) != 0 ? IBV_ACCESS_REMOTE_READ : 0;
  const unsigned writable =
      (access & WEFT_ACCESS_WRITE) != 0 ? IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_LOCAL_WRITE : 0;
  Registration registration =
      adapter.register_memory(memory.data(), memory.size(), readable | writable);
  if (!registration) return WEFT_DECLINED;
  const std::uint32_t remote_key = registration->rkey;
  exposed_[remote_key] = {std::move(registration)};
  key = Key{remote_key}.packed();
  weft_stay_awake();
  return WEFT_OK;
}

weft_result Exposures::expose_attended(std::span<std::byte> memory, weft_key &key) {
  if (memory.size() < *rdma_from) return WEFT_DECLINED;
  if (!*split) return expose(memory, WEFT_ACCESS_READ, key);
  const std::span head = memory.first(std::min(memory.size(), segment_size_));
  if (expose(head, WEFT_ACCESS_READ, key) != WEFT_OK) return WEFT_DECLINED;
  const std::uint32_t remote_key = Key::of(key).remote_key;
  exposed_[remote_key].attended = memory;
  key = Key{remote_key, static_cast<std::uint32_t>(head.size())}.packed();
  return WEFT_OK;
}

bool Exposures::fill_orders() {
  bool busy = false;
  while (started_fills_ != 0 && fills_.front().in_flight == 0 && sends_.can_send(sizeof(Receipt))) {
    sends_.send(Receipt{.written = !fills_.front().declined});
    fills_.pop_front();
    --started_fills_;
    is_starved_ = false;
    busy = true;
  }
  while (started_fills_ != fills_.size() && !is_starved_ && sends_.has_room()) {
    is_starved_ = !start(fills_[started_fills_]);
    started_fills_ += is_starved_ ? 0 : 1;
    busy = true;
  }
  return busy;
}

// Returns false if it must wait.
bool Exposures::start(Fill &fill) {
  const Order &order = fill.order;
  const auto found = exposed_.find(order.source_key);
  if (found == exposed_.end() ||
      !holds(found->second.attended.data(), found->second.attended.size(), order)) {
    failure_.report("it ordered a copy of memory that is not on offer");
    return false;
  }

  auto *source = reinterpret_cast<std::byte *>(order.source);
  const ibv_mr *registration = found->second.registration.get();
  if (!holds(registration->addr, registration->length, order)) {
    const bool can_wait = started_fills_ != 0;
    fill.registration = can_wait ? sends_.adapter().try_to_register(source, order.size, 0)
                                 : sends_.adapter().register_memory(source, order.size, 0);
    if (!fill.registration) {
      fill.declined = !can_wait;
      return fill.declined;
    }
    registration = fill.registration.get();
  }
  sends_.copy(IBV_WR_RDMA_WRITE,
              {.local = source,
               .remote = order.destination,
               .size = static_cast<std::uint32_t>(order.size),
               .local_key = registration->lkey,
               .remote_key = order.destination_key},
              fill.in_flight);
  return true;
}

} // namespace weft::btl_openib
