#include "context.hpp"

#include <map>

namespace weft::cuda {

// A cudaMemcpy or cudaMemset can return before it has ended, and programs send its result at once.
const Param<bool> follows_default_stream{
    "follow_default_stream", true,
    "Queue Weft's copies behind the work on CUDA's legacy default stream. Without that, transfers "
    "overlap with kernels there, but the program must synchronise even after cudaMemcpy."};

namespace {

// These are never destroyed, since a program may use MPI as it exits.
auto &contexts_by_id = *new std::map<unsigned long long, Context>;
auto &primary_contexts = *new std::map<Device, ContextHandle>;

std::span<std::byte> staging;

// Chooses a context for memory that belongs to a device but to no context: the current one if it is
// on that device, and otherwise the primary one, which CUDA's runtime uses too.
ContextHandle context_on(Device device) {
  ContextHandle current = nullptr;
  Device current_device = -1;
  driver().current_context(&current);
  if (current != nullptr && driver().current_device.attempt(&current_device) == success &&
      current_device == device)
    return current;
  unsigned flags = 0;
  int is_active = 0;
  driver().primary_context_state(device, &flags, &is_active);
  ContextHandle &primary = primary_contexts[device];
  if (primary == nullptr || is_active == 0) driver().retain_primary_context(&primary, device);
  return primary;
}

} // namespace

Context &Context::of(const Allocation &allocation) {
  ContextHandle handle =
      allocation.context != nullptr ? allocation.context : context_on(allocation.device);
  unsigned long long id = 0;
  driver().context_id(handle, &id);
  return contexts_by_id.try_emplace(id, handle, id).first->second;
}

void Context::pin(void *base, std::size_t size) {
  staging = {static_cast<std::byte *>(base), size};
}

// Pins the staging memory for all contexts. That lasts only as long as this context does, so
// another may have to pin it again.
Result Context::pin_staging() {
  has_tried_to_pin_ = true;
  return driver().register_host.attempt(staging.data(), staging.size(),
                                        register_portable | register_mapped);
}

void Context::start_work(const weft_device_copy &copy) {
  // A plain copy works on unpinned memory too, so a failure matters only to the kernels below.
  if (!has_tried_to_pin_ && !staging.empty()) pin_staging();
  const weft_device_runs &first = *copy.runs;
  if (copy.list_length == 1 && first.count == 1) {
    const auto packed = reinterpret_cast<DevicePointer>(copy.packed);
    return driver().copy(copy.to_runs ? first.address : packed,
                         copy.to_runs ? packed : first.address, first.size, stream_);
  }
  DevicePointer packed = 0;
  if (driver().device_view.attempt(&packed, copy.packed, 0) != success) {
    if (const Result result = pin_staging(); result != already_registered)
      driver().register_host.check(result);
    driver().device_view(&packed, copy.packed, 0);
  }
  if (!kernels_) kernels_.emplace();
  kernels_->copy({copy.runs, copy.list_length}, packed, copy.to_runs, stream_);
}

Event Context::start_copy(const weft_device_copy &copy) {
  const Current current(handle_);
  if (stream_ == nullptr)
    driver().create_stream(&stream_, *follows_default_stream ? 0 : stream_non_blocking);
  if (spare_events_.empty()) {
    Event made = nullptr;
    driver().create_event(&made, event_without_timing);
    spare_events_.push_back(made);
  }
  try {
    start_work(copy);
    driver().record_event(spare_events_.back(), stream_);
  } catch (const Failure &) {
    driver().synchronize_stream.attempt(stream_); // A part that has started must not go on unseen.
    throw;
  }
  Event event = spare_events_.back();
  spare_events_.pop_back();
  return event;
}

void Context::finish_copy(Event event) {
  const Current current(handle_);
  spare_events_.push_back(event);
  driver().synchronize_event(event);
}

} // namespace weft::cuda
