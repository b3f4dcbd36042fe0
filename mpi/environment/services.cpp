// Clocks, names and memory.
#include "framework/host/shared_heap.hpp"
#include "mpi/environment/api.hpp"

#include <weft/progress.h>

#include <bit>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <unordered_set>

#include <sys/utsname.h>

namespace weft::mpi {
namespace {

constexpr std::size_t cache_line_bytes = 64;

// What MPI_Alloc_mem has handed out.
auto &allocations = *new std::unordered_set<void *>;

double in_seconds(std::chrono::duration<double> time) { return time.count(); }

} // namespace

double wtime() { return in_seconds(std::chrono::nanoseconds(weft_now())); }

double wtick() {
  timespec resolution{};
  clock_getres(CLOCK_MONOTONIC, &resolution);
  return in_seconds(std::chrono::seconds(resolution.tv_sec) +
                    std::chrono::nanoseconds(resolution.tv_nsec));
}

std::string get_processor_name() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

std::string get_library_version() {
  return fmt::format("Weft {}, MPI {}.{}, standard ABI {}.{}", PACKAGE_VERSION, MPI_VERSION,
                     MPI_SUBVERSION, MPI_ABI_VERSION, MPI_ABI_SUBVERSION);
}

std::size_t alignment_bytes(const Info *info) {
  const auto text = hint(info, "mpi_minimum_memory_alignment");
  if (!text) return cache_line_bytes;
  std::size_t wanted = 0;
  const char *end = text->data() + text->size();
  if (std::from_chars(text->data(), end, wanted).ptr != end || !std::has_single_bit(wanted))
    fail(MPI_ERR_INFO_VALUE, "mpi_minimum_memory_alignment is \"{}\", which is no power of two",
         *text);
  return std::max(wanted, cache_line_bytes);
}

void *alloc_mem(Count size, Info *info) {
  not_negative(size, "size", MPI_ERR_ARG);
  const std::size_t alignment = alignment_bytes(info);
  void *memory = host::shared_heap::allocate(size, alignment);
  if (memory == nullptr && posix_memalign(&memory, alignment, size) != 0)
    fail(MPI_ERR_NO_MEM, "size is {}, which is more memory than is left", size);
  allocations.insert(memory);
  return memory;
}

void free_mem(void *base) {
  if (allocations.erase(base) == 0 && base != nullptr)
    fail(MPI_ERR_BASE, "base is not from MPI_Alloc_mem, or was freed already");
  if (!host::shared_heap::release(base)) std::free(base);
}

} // namespace weft::mpi
