// Copies between any list of runs and consecutive bytes, with one kernel for the whole list. The
// kernels are PTX text, which the driver compiles for whatever device it has.
#pragma once

#include "driver.hpp"

#include <weft/accelerator.h>

#include <array>
#include <cstdint>
#include <span>

namespace weft::cuda {

// The kernels of one context, which must be current during every call.
class Kernels {
public:
  Kernels();

  // Only starts the work, on the stream. `packed` is as the device sees it.
  void copy(std::span<const weft_device_runs> list, DevicePointer packed, bool to_runs,
            Stream stream);

private:
  // What one block of threads copies. The kernels read it, so its layout is fixed.
  struct Tile {
    std::uint64_t address;
    std::int64_t stride;
    std::uint64_t packed;
    std::uint32_t words_per_run, words;
  };
  static constexpr std::array<unsigned, 3> word_sizes{8, 4, 1};
  static constexpr std::size_t most_tiles = 32768;

  void launch(std::size_t kernel, bool to_runs, Stream stream);

  std::array<Function, word_sizes.size()> functions_{};
  // In pinned memory. Those up to `launched_` may still be read by a kernel.
  Tile *tiles_ = nullptr;
  DevicePointer tiles_on_device_ = 0;
  std::size_t launched_ = 0, filled_ = 0;
};

} // namespace weft::cuda
