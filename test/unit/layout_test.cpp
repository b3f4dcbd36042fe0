// What MPI calls cannot reach: any window of a stream, and the kernels of other processors.
#include "framework/memory/layout.hpp"
#include "framework/memory/reduce.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <deque>
#include <numeric>
#include <random>
#include <utility>

namespace weft::layout {
namespace {

// A layout, and the offset of each byte of its stream.
struct Mapped {
  const Layout *layout;
  std::vector<int64_t> offsets;
};

class RandomLayouts {
public:
  explicit RandomLayouts(unsigned seed) : random_(seed) {}

  Mapped make(int depth) {
    if (depth > 0) return between(0, 1) != 0 ? repeated(make(depth - 1)) : joined(depth - 1);
    Mapped made{keep(run(between(1, 5))), {}};
    made.offsets.resize(made.layout->size);
    std::iota(made.offsets.begin(), made.offsets.end(), 0);
    return made;
  }

  // Each level joins the one before with a few small layouts, on either side of it.
  Mapped chain(int levels) {
    Mapped made = make(0);
    for (; levels > 0; --levels) {
      Sequence &sequence = sequences_.emplace_back();
      const Mapped inner = std::exchange(made, {});
      const int64_t count = between(2, 6);
      const int64_t inner_index = between(0, count - 1);
      for (int64_t index = 0, place = between(-5, 5); index < count; ++index) {
        const Mapped part = index == inner_index ? inner : make(static_cast<int>(between(0, 1)));
        sequence.append(shift(*part.layout, place));
        for (const int64_t offset : part.offsets) made.offsets.push_back(offset + place);
        place += part.layout->extent + between(0, 2);
      }
      made.layout = keep(sequence.finish());
    }
    return made;
  }

private:
  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random_() % (most - least + 1));
  }
  const Layout *keep(const Layout &layout) { return &layouts_.emplace_back(layout); }

  Mapped repeated(const Mapped &element) {
    const int64_t count = between(1, 4);
    const int64_t stride = element.layout->extent * between(-2, 2) + between(0, 2) / 2;
    Mapped made{keep(repeat(*element.layout, count, stride)), {}};
    for (int64_t index = 0; index < count; ++index)
      for (const int64_t offset : element.offsets) made.offsets.push_back(offset + index * stride);
    return made;
  }

  Mapped joined(int depth) {
    Sequence &sequence = sequences_.emplace_back();
    Mapped made{};
    Mapped part = make(depth);
    int64_t place = between(-5, 5);
    for (int64_t left = between(1, 4), gap = between(0, 2); left > 0; --left) {
      sequence.append(shift(*part.layout, place));
      for (const int64_t offset : part.offsets) made.offsets.push_back(offset + place);
      place += part.layout->extent + gap;
      if (between(0, 2) == 0) part = make(depth);
    }
    made.layout = keep(sequence.finish());
    return made;
  }

  std::mt19937 random_;
  std::deque<Layout> layouts_;
  std::deque<Sequence> sequences_;
};

std::vector<char> noise(size_t size) {
  std::vector<char> bytes(size);
  for (size_t index = 0; index < size; ++index)
    bytes[index] = static_cast<char>(index * 2654435761U >> 11U);
  return bytes;
}

// Of two elements. Where bytes overlap, the later one stays.
bool window_is_right(const Mapped &mapped, size_t first, size_t size) {
  const Layout &layout = *mapped.layout;
  std::vector<char> memory = noise(2 * layout.extent);
  const weft_buffer buffer{memory.data() - layout.true_lower, 2, &layout};
  const auto place_of = [&](size_t index) {
    return mapped.offsets[index % layout.size] - layout.true_lower +
           index / layout.size * layout.extent;
  };

  std::vector<char> stream(size + 1);
  weft_pack(&buffer, first, stream.data(), size);
  for (size_t index = 0; index < size; ++index)
    if (stream[index]++ != memory[place_of(first + index)]) return false;

  std::vector<char> expected = memory;
  for (size_t index = 0; index < size; ++index) expected[place_of(first + index)] = stream[index];
  weft_unpack(&buffer, first, stream.data(), size);
  return memory == expected && stream.back() == 0;
}

TEST(Layout, PackingAndUnpackingResumeAtAnyByte) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    RandomLayouts layouts(seed);
    const Mapped mapped = layouts.make(static_cast<int>(1 + seed % 4));
    const size_t total = 2 * mapped.offsets.size();
    for (size_t first = 0; first < total; ++first)
      for (const size_t size : {size_t{1}, 1 + first * 7 % (total - first), total - first})
        ASSERT_TRUE(window_is_right(mapped, first, size))
            << "seed " << seed << ": " << size << " bytes from " << first;
  }
}

TEST(Layout, ManyBlocksKeepTheirPlacesAndTheirOrderAtAnyStride) {
  constexpr int64_t block_size = 8, count = 1001;
  for (const int64_t stride : {24, -24, 9, 3, 0}) {
    const Layout block = run(block_size), blocks = repeat(block, count, stride);
    Mapped mapped{&blocks, {}};
    for (int64_t byte = 0; byte < count * block_size; ++byte)
      mapped.offsets.push_back(byte / block_size * stride + byte % block_size);
    EXPECT_TRUE(window_is_right(mapped, 0, mapped.offsets.size())) << "stride " << stride;
    EXPECT_TRUE(window_is_right(mapped, 5, mapped.offsets.size())) << "stride " << stride;
  }
}

int depth_of(const Piece &piece) {
  int deepest = 0;
  for (const Piece &part : piece.parts) deepest = std::max(deepest, depth_of(part));
  return 1 + deepest;
}

TEST(Layout, ALongChainOfListsStaysShallowAndKeepsItsOrder) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    RandomLayouts layouts(seed);
    const Mapped mapped = layouts.chain(250 * static_cast<int>(1 + seed));
    EXPECT_LE(depth_of(mapped.layout->root), 32);
    const size_t total = 2 * mapped.offsets.size();
    for (size_t first = 0; first < total; first += total / 7)
      ASSERT_TRUE(window_is_right(mapped, first, 1 + (total - first) / 2)) << "seed " << seed;
  }
}

TEST(Layout, EveryInstructionSetReducesToTheSameBits) {
  constexpr int64_t count = 131;
  std::vector<char> operands = noise(2 * count * sizeof(double));
  for (char &byte : operands) byte &= ~0x20; // So that none is a NaN.
  const auto result_of = [&](Kernel kernel) {
    std::vector<char> result(count * sizeof(double));
    kernel(nullptr, operands.data(), &operands[result.size()], result.data(), count);
    return result;
  };
  using enum Scalar;
  for (const Scalar scalar :
       {int8, int16, int32, int64, uint8, uint16, uint32, uint64, float32, float64})
    for (int number = 0; number <= static_cast<int>(Operator::logical_xor); ++number) {
      const auto operation = static_cast<Operator>(number);
      const Kernel portable = find_kernel(operation, scalar, InstructionSet::portable);
      if (portable == nullptr) continue;
      for (const auto wider : {InstructionSet::avx2, InstructionSet::avx512}) {
        const Kernel kernel =
            find_kernel(operation, scalar, std::min(wider, best_instruction_set()));
        EXPECT_TRUE(result_of(kernel) == result_of(portable))
            << "operator " << number << ", scalar " << static_cast<int>(scalar);
      }
    }
}

TEST(Layout, KernelsChooseBetweenNansAlikeAtEveryPosition) {
  constexpr int length = 62; // Whole vectors of each width, and a remainder.
  const std::vector<double> lefts(length, NAN), rights(length, -NAN);
  for (int set = 0; set <= static_cast<int>(best_instruction_set()); ++set)
    for (const Operator operation : {Operator::sum, Operator::product})
      for (const auto &[scalar, count] :
           {std::pair(Scalar::float64, length), {Scalar::complex_float64, length / 2}}) {
        std::vector<double> results(length);
        const Kernel kernel = find_kernel(operation, scalar, static_cast<InstructionSet>(set));
        kernel(nullptr, lefts.data(), rights.data(), results.data(), count);
        for (const double result : results)
          ASSERT_TRUE(std::isnan(result) && !std::signbit(result));
      }
}

} // namespace
} // namespace weft::layout
