#pragma once

#include "work_buffer.hpp"

#include <weft/io.h>

#include <algorithm>
#include <bit>
#include <span>

namespace weft::posix {

// Which bytes of a range some runs cover, as a bit for each. Adding up their sizes would not tell,
// since the runs of different members may overlap.
class Coverage {
public:
  void reset(std::int64_t low, std::int64_t high) {
    low_ = low;
    high_ = high;
    const std::int64_t count = (high - low) / word_bits + 1; // The bit past the end stays clear.
    words_ = {reinterpret_cast<Word *>(memory_.reserve(count * std::int64_t{sizeof(Word)})),
              static_cast<std::size_t>(count)};
    std::fill(words_.begin(), words_.end(), 0);
  }

  void add(std::span<const weft_runs> all) {
    for (const auto [offset, size, count, stride] : all) {
      if (stride % word_bits == 0 && size <= word_bits) {
        set_in_columns(offset - low_, size, count, stride / word_bits);
        continue;
      }
      for (std::int64_t index = 0; index < count; ++index)
        set(offset - low_ + index * stride, size);
    }
  }

  // The first offset from `offset` on that is covered, or is not; or the end of the range.
  std::int64_t next(bool covered, std::int64_t offset) const {
    const Word unwanted = covered ? 0 : ones;
    const auto bit = static_cast<std::uint64_t>(offset - low_);
    auto word = words_.begin() + bit / word_bits;
    Word wanted = (*word ^ unwanted) & ones << bit % word_bits;
    if (wanted == 0) {
      word = std::find_if(word + 1, words_.end(), [=](Word each) { return each != unwanted; });
      if (word == words_.end()) return high_;
      wanted = *word ^ unwanted;
    }
    return low_ + (word - words_.begin()) * word_bits + std::countr_zero(wanted);
  }

private:
  using Word = std::uint64_t;
  static constexpr int word_bits = 64;
  static constexpr Word ones = ~Word{0};

  void set(std::uint64_t first_bit, std::uint64_t count) const {
    const std::uint64_t last_bit = first_bit + count - 1;
    Word *first = &words_[first_bit / word_bits], *last = &words_[last_bit / word_bits];
    const Word head = ones << first_bit % word_bits, tail = ones >> ~last_bit % word_bits;
    if (first == last) {
      *first |= head & tail;
    } else {
      *first |= head;
      std::fill(first + 1, last, ones);
      *last |= tail;
    }
  }

  // For runs of at most a word, a whole number of words apart. All have the same bits.
  void set_in_columns(std::uint64_t first_bit, std::uint64_t size, std::int64_t count,
                      std::int64_t stride_words) const {
    const Word run = ones >> (word_bits - size), shift = first_bit % word_bits;
    const Word head = run << shift, tail = run >> 1U >> (word_bits - 1 - shift);
    Word *first = &words_[first_bit / word_bits];
    for (std::int64_t index = 0; index < count; ++index) first[index * stride_words] |= head;
    for (std::int64_t index = 0; tail != 0 && index < count; ++index)
      first[index * stride_words + 1] |= tail;
  }

  WorkBuffer memory_;
  std::span<Word> words_;
  std::int64_t low_ = 0, high_ = 0;
};

} // namespace weft::posix
