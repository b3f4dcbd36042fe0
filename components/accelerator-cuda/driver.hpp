// The part of CUDA's driver API that Weft uses, declared here so that building needs no toolkit.
#pragma once

#include <cstddef>
#include <stdexcept>

namespace weft::cuda {

using Result = int;
using Device = int;
using DevicePointer = unsigned long long;
using ContextHandle = struct CUctx_st *;
using Stream = struct CUstream_st *;
using Event = struct CUevent_st *;
using Module = struct CUmod_st *;
using Function = struct CUfunc_st *;
struct IpcHandle {
  char reserved[64];
};

constexpr Result success = 0, not_initialised = 3, deinitialised = 4, already_registered = 712;
constexpr unsigned memory_type_device = 2;
constexpr unsigned event_without_timing = 2;
constexpr unsigned register_portable = 1, register_mapped = 2, allocate_mapped = 2;
constexpr unsigned stream_non_blocking = 1;
constexpr unsigned enable_peer_access = 1;

enum class Attribute : int {
  context = 1,
  memory_type = 2,
  buffer_id = 7,
  is_managed = 8,
  device = 9,
  can_be_exported = 10,
  range_start = 11,
  range_size = 12
};

// Names the call and its error.
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

[[noreturn]] void fail(const char *call, Result result);
void *find_symbol(void *library, const char *name, const char *version);

// One function of the driver. `version` ends its symbol's name, where it has been replaced.
template <class... Arguments> class Call {
public:
  Call(void *library, const char *name, const char *version = "")
      : name_(name), function_(reinterpret_cast<Signature>(find_symbol(library, name, version))) {}

  // Throws a Failure.
  void operator()(Arguments... arguments) const { check(attempt(arguments...)); }
  Result attempt(Arguments... arguments) const { return function_(arguments...); }
  void check(Result result) const {
    if (result != success) fail(name_, result);
  }

private:
  using Signature = Result (*)(Arguments...);
  const char *name_;
  Signature function_;
};

struct Driver {
  void *library;
  Call<Result, const char **> error_name{library, "cuGetErrorName"};
  Call<unsigned, const Attribute *, void **, DevicePointer> pointer_attributes{
      library, "cuPointerGetAttributes"};

  Call<unsigned> initialise{library, "cuInit"};
  Call<int *> count_devices{library, "cuDeviceGetCount"};

  Call<ContextHandle *> current_context{library, "cuCtxGetCurrent"};
  Call<Device *> current_device{library, "cuCtxGetDevice"};
  Call<ContextHandle, unsigned long long *> context_id{library, "cuCtxGetId"};
  Call<ContextHandle> push_context{library, "cuCtxPushCurrent", "_v2"};
  Call<ContextHandle *> pop_context{library, "cuCtxPopCurrent", "_v2"};
  Call<ContextHandle *, Device> retain_primary_context{library, "cuDevicePrimaryCtxRetain"};
  Call<Device, unsigned *, int *> primary_context_state{library, "cuDevicePrimaryCtxGetState"};

  Call<Stream *, unsigned> create_stream{library, "cuStreamCreate"};
  Call<Stream> synchronize_stream{library, "cuStreamSynchronize"};
  Call<Event *, unsigned> create_event{library, "cuEventCreate"};
  Call<Event, Stream> record_event{library, "cuEventRecord"};
  Call<Event> synchronize_event{library, "cuEventSynchronize"};

  Call<DevicePointer, DevicePointer, std::size_t, Stream> copy{library, "cuMemcpyAsync"};
  Call<void *, std::size_t, unsigned> register_host{library, "cuMemHostRegister", "_v2"};
  Call<void **, std::size_t, unsigned> allocate_host{library, "cuMemHostAlloc"};
  Call<DevicePointer *, void *, unsigned> device_view{library, "cuMemHostGetDevicePointer", "_v2"};

  Call<Module *, const void *> load_module{library, "cuModuleLoadData"};
  Call<Function *, Module, const char *> find_function{library, "cuModuleGetFunction"};
  // The three sizes of the grid, the three of a block, and the bytes of shared memory.
  Call<Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Stream,
       void **, void **>
      launch{library, "cuLaunchKernel"};

  Call<IpcHandle *, DevicePointer> export_memory{library, "cuIpcGetMemHandle"};
  Call<DevicePointer *, IpcHandle, unsigned> map_memory{library, "cuIpcOpenMemHandle", "_v2"};
  Call<DevicePointer> unmap_memory{library, "cuIpcCloseMemHandle"};
};

// Loads the library, but does not initialise it. Returns false if the host has none, and throws a
// Failure if it is too old.
bool load_driver();
const Driver &driver();

} // namespace weft::cuda
