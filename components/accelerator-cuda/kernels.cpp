#include "kernels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <utility>

namespace weft::cuda {
namespace {

constexpr unsigned threads_per_block = 64, most_words_per_block = 32 * threads_per_block;

// Block b copies tiles[b], and its threads take the words in turn:
//
//   for (word = thread; word < tile.words; word += threads) {
//     in_run = tile.address + word / words_per_run * stride + word % words_per_run * size;
//     in_packed = tile.packed + word * size;
//     to_runs ? *in_run = *in_packed : *in_packed = *in_run;
//   }
constexpr std::string_view kernel_text = R"(
.visible .entry copy_{size}(.param .u64 tiles, .param .u32 to_runs)
{{
  .reg .pred %is_done, %goes_to_runs;
  .reg .u32 %block, %word, %threads, %words, %words_per_run, %run, %column, %direction;
  .reg .u64 %tile, %address, %stride, %packed, %wide_run, %in_run, %in_packed, %from, %to, %value;

  ld.param.u64 %tile, [tiles];
  ld.param.u32 %direction, [to_runs];
  mov.u32 %block, %ctaid.x;
  mov.u32 %word, %tid.x;
  mov.u32 %threads, %ntid.x;
  mad.wide.u32 %tile, %block, 32, %tile;
  ld.u64 %address, [%tile];
  ld.u64 %stride, [%tile+8];
  ld.u64 %packed, [%tile+16];
  ld.u32 %words_per_run, [%tile+24];
  ld.u32 %words, [%tile+28];
  setp.ne.u32 %goes_to_runs, %direction, 0;
NEXT:
  setp.ge.u32 %is_done, %word, %words;
  @%is_done ret;
  div.u32 %run, %word, %words_per_run;
  rem.u32 %column, %word, %words_per_run;
  cvt.u64.u32 %wide_run, %run;
  mad.lo.u64 %in_run, %wide_run, %stride, %address;
  mad.wide.u32 %in_run, %column, {size}, %in_run;
  mad.wide.u32 %in_packed, %word, {size}, %packed;
  selp.u64 %from, %in_packed, %in_run, %goes_to_runs;
  selp.u64 %to, %in_run, %in_packed, %goes_to_runs;
  ld.u{bits} %value, [%from];
  st.u{bits} [%to], %value;
  add.u32 %word, %word, %threads;
  bra NEXT;
}}
)";

} // namespace

Kernels::Kernels() {
  std::string text = ".version 6.0\n.target sm_50\n.address_size 64\n";
  for (const unsigned size : word_sizes)
    text += fmt::format(kernel_text, fmt::arg("size", size), fmt::arg("bits", 8 * size));
  Module module = nullptr;
  driver().load_module(&module, text.c_str());
  for (std::size_t kernel = 0; kernel < word_sizes.size(); ++kernel)
    driver().find_function(&functions_[kernel], module,
                           fmt::format("copy_{}", word_sizes[kernel]).c_str());
  void *memory = nullptr;
  driver().allocate_host(&memory, most_tiles * sizeof(Tile), allocate_mapped);
  driver().device_view(&tiles_on_device_, memory, 0);
  tiles_ = static_cast<Tile *>(memory);
}

void Kernels::copy(std::span<const weft_device_runs> list, DevicePointer packed, bool to_runs,
                   Stream stream) {
  std::uint64_t all_bits = packed;
  for (const weft_device_runs &runs : list)
    all_bits |= runs.address | runs.size | static_cast<std::uint64_t>(runs.stride);
  std::size_t kernel = 0;
  while (all_bits % word_sizes[kernel] != 0) ++kernel;
  const std::size_t word = word_sizes[kernel], most_bytes = most_words_per_block * word;

  const auto add = [&](std::uint64_t address, std::size_t size, std::ptrdiff_t stride,
                       std::size_t count) {
    if (filled_ == most_tiles) {
      launch(kernel, to_runs, stream);
      driver().synchronize_stream(stream);
      launched_ = filled_ = 0;
    }
    tiles_[filled_++] = {address, stride, packed, static_cast<std::uint32_t>(size / word),
                         static_cast<std::uint32_t>(size * count / word)};
    packed += size * count;
  };
  for (const weft_device_runs &runs : list) {
    const std::size_t runs_per_tile = std::max<std::size_t>(most_bytes / runs.size, 1);
    for (std::size_t run = 0; run < runs.count; run += runs_per_tile)
      for (std::size_t offset = 0; offset < runs.size; offset += most_bytes)
        add(runs.address + run * runs.stride + offset, std::min(most_bytes, runs.size - offset),
            runs.stride, std::min(runs_per_tile, runs.count - run));
  }
  launch(kernel, to_runs, stream);
}

void Kernels::launch(std::size_t kernel, bool to_runs, Stream stream) {
  const std::size_t first = std::exchange(launched_, filled_);
  if (first == filled_) return;
  DevicePointer tiles = tiles_on_device_ + first * sizeof(Tile);
  unsigned direction = to_runs ? 1 : 0;
  std::array<void *, 2> parameters{&tiles, &direction};
  driver().launch(functions_[kernel], filled_ - first, 1, 1, threads_per_block, 1, 1, 0, stream,
                  parameters.data(), nullptr);
}

} // namespace weft::cuda
