// accelerator-cuda: the memory of NVIDIA's GPUs, through a driver that is found at run time.
#include "context.hpp"

#include <weft/component.h>
#include <weft/report.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <memory>

namespace weft::cuda {
namespace {

// No exception may leave the component.
template <class Work> weft_result guarded(Work work) try {
  work();
  return WEFT_OK;
} catch (const std::exception &failure) {
  weft_log("accelerator", 1, "cuda: %s", failure.what());
  return weft_because(WEFT_FAILED, "%s", failure.what());
}

// Whether the host has a GPU. Counting devices needs CUDA initialised, which Weft must not do for
// the program. The driver's device file usually tells, but it may be created only at first use; so
// if it is missing, a child process initialises CUDA and reports back.
bool has_device() {
  int count = 0;
  if (access("/dev/nvidiactl", F_OK) == 0 || driver().count_devices.attempt(&count) == success)
    return true;
  std::array<int, 2> answer{};
  if (pipe2(answer.data(), O_CLOEXEC) != 0) return true;
  const pid_t child = fork();
  if (child == 0)
    _exit(driver().initialise.attempt(0) == success && write(answer[1], "y", 1) == 1 ? 0 : 1);
  close(answer[1]);
  const bool has_answered = TEMP_FAILURE_RETRY(read(answer[0], &count, 1)) == 1;
  close(answer[0]);
  if (child > 0) TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  return has_answered || child < 0;
}

weft_result query() {
  bool has_driver = false;
  if (guarded([&] { has_driver = load_driver(); }) != WEFT_OK) return WEFT_FAILED;
  if (!has_driver)
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps that text for each thread.
    return weft_because(WEFT_DECLINED, "this host has no CUDA driver: %s", dlerror());
  if (has_device()) return WEFT_OK;
  return weft_because(WEFT_DECLINED, "this host has a CUDA driver, but no device");
}

Context &context_for(const void *address) {
  return Context::of(allocation_at(reinterpret_cast<std::uintptr_t>(address)));
}

struct PendingCopy {
  Context *context;
  Event end;
};

weft_result start_copy(const weft_device_copy *copy, void **pending) {
  return guarded([=] {
    auto started = std::make_unique<PendingCopy>(
        PendingCopy{&Context::of(allocation_at(copy->runs->address))});
    started->end = started->context->start_copy(*copy);
    *pending = started.release();
  });
}

weft_result finish_copy(void *pending) {
  const std::unique_ptr<PendingCopy> copy(static_cast<PendingCopy *>(pending));
  return guarded([&] { copy->context->finish_copy(copy->end); });
}

weft_result allocation_of(const void *address, weft_device_allocation *allocation) {
  return guarded([=] {
    const Allocation found = allocation_at(reinterpret_cast<std::uintptr_t>(address));
    *allocation = {found.base, found.size, found.id, Context::of(found).id()};
  });
}

// Declines memory that has no IPC handle: managed, or from cudaMallocAsync or cuMemCreate.
weft_result export_allocation(const weft_device_allocation *allocation,
                              weft_device_handle *handle) {
  bool can_be_exported = false;
  const weft_result result = guarded([&] {
    const Allocation found = allocation_at(allocation->base);
    can_be_exported = found.can_be_exported;
    if (!can_be_exported) return;
    const Context::Current current(Context::of(found).handle());
    // Waits for the default stream, since the other process's copy cannot queue behind it.
    if (*follows_default_stream) driver().synchronize_stream(nullptr);
    IpcHandle exported{};
    driver().export_memory(&exported, found.base);
    *handle = std::bit_cast<weft_device_handle>(exported);
  });
  return can_be_exported ? result : WEFT_DECLINED;
}

weft_result map(const weft_device_handle *handle, const void *own, void **base) {
  return guarded([=] {
    const Context::Current current(context_for(own).handle());
    DevicePointer mapped = 0;
    driver().map_memory(&mapped, std::bit_cast<IpcHandle>(*handle), enable_peer_access);
    *base = reinterpret_cast<void *>(mapped);
  });
}

void unmap(void *base) {
  guarded([=] {
    const Context::Current current(context_for(base).handle());
    driver().unmap_memory(reinterpret_cast<DevicePointer>(base));
  });
}

const weft_accelerator accelerator{.struct_size = sizeof(weft_accelerator),
                                   .restrictors = "device,host,managed",
                                   .owns = is_device_memory,
                                   .start_copy = start_copy,
                                   .finish_copy = finish_copy,
                                   .pin = Context::pin,
                                   .allocation_of = allocation_of,
                                   .export_allocation = export_allocation,
                                   .map = map,
                                   .unmap = unmap};

const weft_component component{.struct_size = sizeof(weft_component),
                               .kind = "accelerator",
                               .name = "cuda",
                               .version = PACKAGE_VERSION,
                               .summary = "Buffers in the memory of NVIDIA's GPUs",
                               .priority = 50,
                               .interface = &accelerator,
                               .declare = declare_all,
                               .query = query};

} // namespace
} // namespace weft::cuda

WEFT_LOAD_ONLY_IF("library:libcuda.so");

const weft_component *weft_component_v1() { return &weft::cuda::component; }
