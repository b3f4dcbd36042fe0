/* An accelerator component for a device that any machine has: a range of addresses that the program
 * maps with PROT_NONE. As with a GPU's memory, a load or store there crashes. The "driver" that can
 * copy those bytes is the file /proc/self/mem.
 *
 *   cc -shared -fPIC vault.c -o weft_accelerator_vault.so $(pkg-config --cflags --libs weft-sdk)
 *   mpiexec -n 2 --mca component_path . --mca accelerator_vault_base 32TiB ./app
 */
#define _GNU_SOURCE
#include <weft/accelerator.h>
#include <weft/component.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static weft_param base = {.struct_size = sizeof base,
                          .name = "base",
                          .help = "The address at which the device's memory begins; 0 for none.",
                          .type = WEFT_PARAM_BYTES};
static weft_param length = {.struct_size = sizeof length,
                            .name = "size",
                            .help = "How much memory the device has.",
                            .type = WEFT_PARAM_BYTES,
                            .number = 1 << 30};
static int driver = -1;

/* Weft asks about every buffer of the program, so this must be quick. */
static bool owns(const void *address) {
  return (uintptr_t)address - (uintptr_t)base.number < (uintptr_t)length.number;
}

/* Either side may be on the device. */
static bool copy_run(uintptr_t to, uintptr_t from, size_t size) {
  char piece[16384];
  for (size_t done = 0; done < size; done += sizeof piece) {
    const size_t count = size - done < sizeof piece ? size - done : sizeof piece;
    if (pread(driver, piece, count, (off_t)(from + done)) != (ssize_t)count ||
        pwrite(driver, piece, count, (off_t)(to + done)) != (ssize_t)count)
      return false;
  }
  return true;
}

/* A real device would only queue the copy here, and leave its event in `pending`. */
static weft_result start_copy(const weft_device_copy *copy, void **pending) {
  uintptr_t packed = (uintptr_t)copy->packed;
  for (const weft_device_runs *runs = copy->runs; runs != copy->runs + copy->list_length; ++runs)
    for (size_t run = 0; run < runs->count; ++run, packed += runs->size) {
      const uintptr_t address = runs->address + (uintptr_t)((ptrdiff_t)run * runs->stride);
      if (!(copy->to_runs ? copy_run(address, packed, runs->size)
                          : copy_run(packed, address, runs->size)))
        return weft_because(WEFT_FAILED, "/proc/self/mem: %s", strerror(errno));
    }
  *pending = NULL;
  return WEFT_OK;
}

static weft_result finish_copy(void *pending) {
  (void)pending;
  return WEFT_OK;
}

/* This driver reaches all host memory equally fast. */
static void pin(void *memory, size_t size) { (void)memory, (void)size; }

static void declare(weft_scope *scope) {
  weft_declare_param(scope, &base);
  weft_declare_param(scope, &length);
}

static weft_result query(void) {
  return base.number != 0 ? WEFT_OK : weft_because(WEFT_DECLINED, "accelerator_vault_base is 0");
}

static weft_result open_driver(void) {
  driver = open("/proc/self/mem", O_RDWR | O_CLOEXEC);
  return driver >= 0 ? WEFT_OK : weft_because(WEFT_FAILED, "/proc/self/mem: %s", strerror(errno));
}

static const weft_accelerator accelerator = {.struct_size = sizeof accelerator,
                                             .restrictors = "device",
                                             .owns = owns,
                                             .start_copy = start_copy,
                                             .finish_copy = finish_copy,
                                             .pin = pin};

const weft_component *weft_component_v1(void) {
  static const weft_component component = {.struct_size = sizeof component,
                                           .kind = "accelerator",
                                           .name = "vault",
                                           .version = "1.0",
                                           .summary =
                                               "An example: memory that the CPU cannot touch",
                                           .interface = &accelerator,
                                           .declare = declare,
                                           .query = query,
                                           .open = open_driver};
  return &component;
}
