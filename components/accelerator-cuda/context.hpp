// What Weft keeps in one of the program's CUDA contexts: a stream, events and kernels.
//
// None of that is ever freed. The program may destroy or reset the context at any time, after which
// the handles must not be touched. So contexts are told apart by their ids, which are never reused.
#pragma once

#include "kernels.hpp"
#include "pointers.hpp"

#include <weft/params.hpp>

#include <optional>
#include <vector>

namespace weft::cuda {

extern const Param<bool> follows_default_stream;

class Context {
public:
  // Makes a context the calling thread's current one, for its own lifetime.
  class Current {
  public:
    explicit Current(ContextHandle handle) { driver().push_context(handle); }
    ~Current() {
      ContextHandle popped = nullptr;
      driver().pop_context.attempt(&popped);
    }
    Current(const Current &) = delete;
    Current &operator=(const Current &) = delete;
  };

  // The context in which to work on an allocation.
  static Context &of(const Allocation &allocation);
  // As weft_accelerator::pin.
  static void pin(void *base, std::size_t size);

  Context(ContextHandle handle, unsigned long long id) : handle_(handle), id_(id) {}
  ContextHandle handle() const { return handle_; }
  unsigned long long id() const { return id_; }

  // Returns an event that happens when the copy has ended.
  Event start_copy(const weft_device_copy &copy);
  void finish_copy(Event event);

private:
  Result pin_staging();
  void start_work(const weft_device_copy &copy);

  ContextHandle handle_;
  unsigned long long id_;
  Stream stream_ = nullptr;
  std::vector<Event> spare_events_;
  std::optional<Kernels> kernels_;
  bool has_tried_to_pin_ = false;
};

} // namespace weft::cuda
