/* Kind "accelerator": memory on a device, such as a GPU, which the CPU must not touch.
 *
 * Weft opens a component at the first call with a buffer after the program has loaded the device's
 * library; see WEFT_LOAD_ONLY_IF. It then stays open until the process ends. From then on Weft asks
 * it once about each buffer of the program, and gives one that it owns a layout that is not dense,
 * so that other components reach the bytes only through weft_pack() and weft_unpack().
 *
 * Any thread may call a component, including one that has never used the device. */
#ifndef WEFT_ACCELERATOR_H
#define WEFT_ACCELERATOR_H

#include <weft/layout.h>

/* `count` runs of `size` bytes each, `stride` bytes apart. */
typedef struct weft_device_runs {
  uintptr_t address;
  size_t size;
  ptrdiff_t stride;
  size_t count;
} weft_device_runs;

/* A copy between runs in the memory of one device and as many consecutive bytes elsewhere. */
typedef struct weft_device_copy {
  const weft_device_runs *runs;
  size_t list_length; /* Of `runs`. Not zero. */
  void *packed;
  bool to_runs; /* The direction. */
} weft_device_copy;

/* What the device's library has allocated in one piece. */
typedef struct weft_device_allocation {
  uintptr_t base;
  size_t size;
  uint64_t id; /* No other allocation of this process has it, or ever will. */
  /* Allocations with the same number are on one device, and can use the same mappings. */
  uint64_t context;
} weft_device_allocation;

/* Lets another process of this host map an allocation. */
typedef struct weft_device_handle {
  unsigned char bytes[64];
} weft_device_handle;

/* Where a function fails, it returns weft_because(WEFT_FAILED, the device's call and its error). */
typedef struct weft_accelerator {
  size_t struct_size;

  /* The restrictors that go with the component's name in MPI's "mpi_memory_alloc_kinds", as
   * "device,host" does for "cuda:device" and "cuda:host". */
  const char *restrictors;

  /* Whether the address is in a device's memory. This must be quick, and must not initialise the
   * device's library for a program that has not. */
  bool (*owns)(const void *address);

  /* Starts a copy, behind the work that the program has given the device by default. `packed` is
   * pinned, unless there is only one run: then it may be any memory, also the same device's. The
   * list of runs may be reused on return. */
  weft_result (*start_copy)(const weft_device_copy *copy, void **pending);
  /* Waits for the end of a copy. Called once for each that has started. */
  weft_result (*finish_copy)(void *pending);

  /* Names host memory that stays in place for good, and through which Weft stages its copies. */
  void (*pin)(void *base, size_t size);

  /* These four are all set, or all NULL. They let two processes copy from device to device. Any but
   * the last may decline, and the bytes are then staged. */
  weft_result (*allocation_of)(const void *address, weft_device_allocation *allocation);
  /* Also waits for the work that `start_copy` would. */
  weft_result (*export_allocation)(const weft_device_allocation *allocation,
                                   weft_device_handle *handle);
  /* Maps another process's allocation, for copies to and from the context of the address `own`. */
  weft_result (*map)(const weft_device_handle *handle, const void *own, void **base);
  void (*unmap)(void *base);
} weft_accelerator;

/* ---- For a component that finds memory by its address, as the target of a window does ---- */

WEFT_API bool weft_is_on_device(const void *address);

/* weft_byte_layout(), for bytes on a device. */
WEFT_API const weft_layout *weft_device_byte_layout(void);

/* Does a whole copy, with `packed` in any memory of the host. As with weft_pack(), Weft reports a
 * failure to the program. */
WEFT_API void weft_copy_device_runs(const weft_device_copy *copy);

#endif
