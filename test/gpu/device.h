// Memory of every kind that CUDA has, through whichever driver is found: the real one or the
// stand-in.
#pragma once

#include "../mpi/harness.h"

#include <dlfcn.h>

enum memory { HOST, DEVICE, MANAGED, POOL, PINNED, MEMORY_KINDS };

static void *cuda_library, *cuda_context;

// Null if the driver lacks it.
static inline void *cuda_symbol(const char *name) {
  if (!cuda_library) cuda_library = dlopen("libcuda.so.1", RTLD_LAZY);
  CHECK(cuda_library);
  return dlsym(cuda_library, name);
}

// `types` are those of the function's parameters, in brackets.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define CUDA(name, types, ...) CHECK_EQ(((int(*) types)cuda_symbol(#name))(__VA_ARGS__), 0)

// Ranks take the devices in turn. Any thread may call this.
static inline int use_device(int number) {
  int count = 0;
  CUDA(cuInit, (unsigned), 0);
  CUDA(cuDeviceGetCount, (int *), &count);
  CUDA(cuDevicePrimaryCtxRetain, (void **, int), &cuda_context, number % count);
  CUDA(cuCtxSetCurrent, (void *), cuda_context);
  return number % count;
}

static inline void *allocate_in(enum memory memory, size_t size) {
  void *base = NULL;
  if (memory == HOST) return malloc(size);
  if (!cuda_context) use_device(world_rank);
  if (memory == DEVICE) CUDA(cuMemAlloc_v2, (void **, size_t), &base, size);
  if (memory == MANAGED) CUDA(cuMemAllocManaged, (void **, size_t, unsigned), &base, size, 1);
  if (memory == PINNED) CUDA(cuMemHostAlloc, (void **, size_t, unsigned), &base, size, 0);
  if (memory == POOL) CUDA(cuMemAllocAsync, (void **, size_t, void *), &base, size, NULL);
  if (memory == POOL) CUDA(cuStreamSynchronize, (void *), NULL);
  return base;
}

static inline void free_in(enum memory memory, void *base) {
  if (memory == HOST)
    free(base);
  else if (memory == PINNED)
    CUDA(cuMemFreeHost, (void *), base);
  else
    CUDA(cuMemFree_v2, (void *), base);
}

// As with cudaMemcpy, a copy to a device may still be under way on return.
static inline void copy_with(enum memory memory, void *to, const void *from, size_t size) {
  if (memory == HOST)
    memcpy(to, from, size);
  else
    CUDA(cuMemcpy, (void *, const void *, size_t), to, from, size);
}

// Half of all buffers are plain device memory. Ranks go through the kinds at different paces.
static inline enum memory next_kind_of_memory(void) {
  static const enum memory kinds[] = {DEVICE, POOL, DEVICE, HOST, DEVICE, MANAGED, PINNED};
  static unsigned turn = 0;
  turn += 1 + world_rank % 6;
  return kinds[turn % (sizeof kinds / sizeof *kinds)];
}
