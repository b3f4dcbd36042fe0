// A stand-in for libcuda.so.1 with two devices, which is as strict as the driver's manual allows.
//
// - Nothing works before cuInit, and little without a current context.
// - Work on a stream is done only when somebody waits for it, as is a cuMemcpy to a device.
// - A handle is refused in another context than its own, and after a reset of the device.
// - Managed memory and that of cuMemAllocAsync cannot be exported, and the latter has no context.
// - Memory from cuMemAllocAsync cannot be copied in another device's context.
//
// It is more lenient in two ways: an error does not stick to its context, and memory may be freed
// while another process has it mapped.
//
// Tests also get stand_in_calls(), and stand_in_fail_next().
#include "memory.hpp"

#include <array>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <mutex>
#include <set>
#include <utility>

namespace stand_in {

using Kind = Allocation::Kind;
using Address = unsigned long long;

struct Stream {
  std::deque<std::function<void()>> work;
  std::uint64_t done = 0;
  bool follows_default = true;
};

struct Event {
  Stream *stream = nullptr;
  std::uint64_t after = 0;
};

struct Context {
  int device;
  unsigned long long id = 0; // Zero while it is not active.
  Stream default_stream;
  std::set<const void *> handles;
};

namespace {

struct Driver {
  Memory memory;
  std::array<Context, 2> contexts{{{0}, {1}}};
  unsigned long long last_context_id = 0;
};

Driver *driver = nullptr;
std::mutex mutex;
auto &calls = *new std::map<std::string, long>;
auto &doomed_call = *new std::string;
thread_local std::array<Context *, 8> context_stack;
thread_local std::size_t stack_depth = 0;

template <class Work> int call(const char *name, Work work) try {
  const std::lock_guard lock(mutex);
  ++calls[name];
  require(driver != nullptr || std::strcmp(name, "cuInit") == 0, not_initialised);
  if (doomed_call == name) doomed_call.clear(), require(false, launch_failed);
  work();
  return 0;
} catch (const Refusal &refusal) {
  return refusal.result;
}

Context &current() {
  require(stack_depth != 0 && context_stack[stack_depth - 1]->id != 0, invalid_context);
  return *context_stack[stack_depth - 1];
}

Context &primary(int device) {
  require(device == 0 || device == 1, invalid_device);
  return driver->contexts[device];
}

template <class T> T *make(T value) {
  T *made = new T(std::move(value));
  current().handles.insert(made);
  return made;
}

template <class T> T &checked(T *handle) {
  require(current().handles.contains(handle), invalid_handle);
  return *handle;
}

Stream &stream_of(Stream *handle) {
  return handle != nullptr ? checked(handle) : current().default_stream;
}

void run_until(Stream &stream, std::uint64_t count = UINT64_MAX) {
  while (stream.done < count && !stream.work.empty()) {
    const std::function<void()> next = std::move(stream.work.front());
    stream.work.pop_front();
    ++stream.done;
    next();
  }
}

void enqueue(Stream &stream, std::function<void()> work) {
  Stream &first = current().default_stream;
  const std::uint64_t count = stream.follows_default ? first.done + first.work.size() : 0;
  stream.work.emplace_back([&first, count, work = std::move(work)] {
    run_until(first, count);
    work();
  });
}

void copy_now(Address to, Address from, std::size_t size) {
  std::memmove(driver->memory.reach(to, size, true), driver->memory.reach(from, size, true), size);
}

Address allocate(Kind kind, std::size_t size) {
  Context &context = current();
  return driver->memory
      .allocate(kind, size, kind == Kind::pool ? nullptr : &context, context.device)
      .base;
}

void free_at(Address base, std::initializer_list<Kind> kinds) {
  run_until(current().default_stream);
  const Allocation *allocation = driver->memory.find(base);
  require(allocation != nullptr && allocation->base == base &&
          std::set(kinds).contains(allocation->kind));
  driver->memory.free(*allocation);
}

void write_attribute(int attribute, void *to, const Allocation *found) {
  const Allocation of = found != nullptr ? *found : Allocation{};
  const auto put = [to](auto value) { std::memcpy(to, &value, sizeof value); };
  switch (attribute) {
  case 1: return put(reinterpret_cast<std::uintptr_t>(of.context));
  case 2: return put(found == nullptr ? 0U : of.is_on_host() ? 1U : 2U);
  case 7: return put(of.id);
  case 8: return put(of.kind == Kind::managed);
  case 9: return put(of.device);
  case 10: return put(found != nullptr && of.kind == Kind::device);
  case 11: return put(of.base);
  case 12: return put(of.size);
  default: require(false);
  }
}

} // namespace
} // namespace stand_in

using namespace stand_in;

// Each function's name and arguments are the driver's.
// NOLINTBEGIN(readability-identifier-naming)
#define CALL(name, parameters, ...)                                                                \
  extern "C" __attribute__((visibility("default"))) int name parameters {                          \
    return call(#name, [&] { __VA_ARGS__; });                                                      \
  }

// clang-format off
CALL(cuInit, (unsigned flags),
  require(flags == 0);
  const char *visible = std::getenv("CUDA_VISIBLE_DEVICES");
  require(visible == nullptr || *visible != 0, no_device);
  if (driver == nullptr) driver = new Driver)
CALL(cuDeviceGetCount, (int *count), *count = 2)
CALL(cuDevicePrimaryCtxRetain, (Context **context, int device),
  *context = &primary(device);
  if ((*context)->id == 0) (*context)->id = ++driver->last_context_id)
CALL(cuDevicePrimaryCtxGetState, (int device, unsigned *flags, int *is_active),
  *flags = 0;
  *is_active = primary(device).id != 0 ? 1 : 0)
CALL(cuDevicePrimaryCtxReset_v2, (int device),
  driver->memory.free_all_of(&primary(device));
  primary(device) = {device})

CALL(cuCtxPushCurrent_v2, (Context *context),
  require(context != nullptr && context->id != 0, invalid_context);
  context_stack.at(stack_depth++) = context)
CALL(cuCtxPopCurrent_v2, (Context **context),
  require(stack_depth != 0, invalid_context);
  *context = context_stack[--stack_depth])
CALL(cuCtxSetCurrent, (Context *context),
  if (stack_depth != 0) --stack_depth;
  if (context != nullptr) context_stack.at(stack_depth++) = context)
CALL(cuCtxGetCurrent, (Context **context),
  *context = stack_depth != 0 ? context_stack[stack_depth - 1] : nullptr)
CALL(cuCtxGetDevice, (int *device), *device = current().device)
CALL(cuCtxGetId, (Context *context, unsigned long long *id),
  *id = (context != nullptr ? *context : current()).id;
  require(*id != 0, invalid_context))

CALL(cuMemAlloc_v2, (Address *base, std::size_t size), *base = allocate(Kind::device, size))
CALL(cuMemAllocManaged, (Address *base, std::size_t size, unsigned flags),
  require(flags == 1);
  *base = allocate(Kind::managed, size))
CALL(cuMemAllocAsync, (Address *base, std::size_t size, Stream *stream),
  stream_of(stream);
  *base = allocate(Kind::pool, size))
CALL(cuMemHostAlloc, (Address *base, std::size_t size, unsigned flags),
  require(flags < 8);
  *base = allocate(Kind::pinned, size))
CALL(cuMemFree_v2, (Address base), free_at(base, {Kind::device, Kind::pool, Kind::managed}))
CALL(cuMemFreeHost, (Address base), free_at(base, {Kind::pinned}))
CALL(cuMemHostRegister_v2, (void *base, std::size_t size, unsigned flags),
  require(flags < 16 && size != 0);
  driver->memory.enrol(base, size, &current(), current().device))
CALL(cuMemHostGetDevicePointer_v2, (Address *view, Address host, unsigned flags),
  current();
  const Allocation *allocation = driver->memory.find(host);
  require(flags == 0 && allocation != nullptr && allocation->is_on_host());
  *view = host)
CALL(cuPointerGetAttributes, (unsigned count, const int *attributes, void **values, Address at),
  for (unsigned index = 0; index < count; ++index)
    write_attribute(attributes[index], values[index], driver->memory.find(at)))

CALL(cuStreamCreate, (Stream **stream, unsigned flags),
  *stream = make(Stream{.follows_default = flags == 0}))
CALL(cuStreamSynchronize, (Stream *stream), run_until(stream_of(stream)))
CALL(cuEventCreate, (Event **event, unsigned flags),
  require(flags < 8);
  *event = make(Event{}))
CALL(cuEventRecord, (Event *event, Stream *handle),
  Stream &stream = stream_of(handle);
  checked(event) = {&stream, stream.done + stream.work.size()})
CALL(cuEventSynchronize, (Event *event),
  if (checked(event).stream != nullptr) run_until(*event->stream, event->after))

CALL(cuMemcpyAsync, (Address to, Address from, std::size_t size, Stream *stream),
  driver->memory.reach(to, size, true);
  driver->memory.reach(from, size, true);
  for (const Allocation *side : {driver->memory.find(to), driver->memory.find(from)})
    require(side == nullptr || side->kind != Kind::pool || side->device == current().device);
  enqueue(stream_of(stream), [=] { copy_now(to, from, size); }))
CALL(cuMemcpy, (Address to, Address from, std::size_t size),
  run_until(current().default_stream);
  const Allocation *destination = driver->memory.find(to);
  if (destination == nullptr || destination->is_on_host() || destination->kind == Kind::managed)
    return copy_now(to, from, size);
  const std::string staged(driver->memory.reach(from, size, true), size);
  enqueue(current().default_stream,
          [=] { copy_now(to, reinterpret_cast<Address>(staged.data()), size); }))

using Module = std::map<std::string, Kernel>;
CALL(cuModuleLoadData, (Module **module, const char *text), *module = make(Kernel::parse(text)))
CALL(cuModuleGetFunction, (Kernel **kernel, Module *module, const char *name),
  require(checked(module).contains(name), not_found);
  *kernel = make(module->at(name)))
CALL(cuLaunchKernel, (Kernel *kernel, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                      unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared,
                      Stream *stream, void **arguments, void **extra),
  require(blocks != 0 && threads != 0 && threads <= 1024 && shared == 0 && extra == nullptr &&
          blocks_y * blocks_z * threads_y * threads_z == 1);
  const int device = current().device;
  enqueue(stream_of(stream), [=, values = checked(kernel).arguments(arguments)] {
    kernel->run(values, blocks, threads, [device](std::uint64_t at, std::size_t size) {
      const Allocation *found = driver->memory.find(at);
      require(found != nullptr && (found->is_on_host() || found->kind == Kind::managed ||
                                   found->device == device), illegal_address);
      return driver->memory.reach(at, size, false);
    });
  }))

CALL(cuIpcGetMemHandle, (Handle *handle, Address base),
  const Allocation *allocation = driver->memory.find(base);
  require(allocation != nullptr && allocation->base == base);
  require(allocation->kind != Kind::device || allocation->context == &current(), invalid_context);
  *handle = driver->memory.export_of(*allocation))
CALL(cuIpcOpenMemHandle_v2, (Address *base, Handle handle, unsigned flags),
  require(flags == 1);
  *base = driver->memory.import(handle, &current(), current().device).base)
CALL(cuIpcCloseMemHandle, (Address base), free_at(base, {Kind::imported}))
// clang-format on

#pragma GCC visibility push(default)
extern "C" {

int cuGetErrorName(int result, const char **name) {
  static const std::map<int, const char *> names{{invalid_value, "CUDA_ERROR_INVALID_VALUE"},
                                                 {invalid_context, "CUDA_ERROR_INVALID_CONTEXT"},
                                                 {invalid_handle, "CUDA_ERROR_INVALID_HANDLE"},
                                                 {illegal_address, "CUDA_ERROR_ILLEGAL_ADDRESS"},
                                                 {launch_failed, "CUDA_ERROR_LAUNCH_FAILED"}};
  *name = names.contains(result) ? names.at(result) : nullptr;
  return *name != nullptr ? 0 : invalid_value;
}
// NOLINTEND(readability-identifier-naming)

long stand_in_calls(const char *name) {
  const std::lock_guard lock(mutex);
  return calls[name];
}

void stand_in_fail_next(const char *name) {
  const std::lock_guard lock(mutex);
  doomed_call = name;
}
}
#pragma GCC visibility pop
