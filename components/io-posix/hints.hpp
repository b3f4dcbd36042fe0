// A file's settings: the parameters, as far as hints have not overruled them.
#pragma once

#include "striping.hpp"

#include <weft/io.h>

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>

namespace weft::posix {

enum class Choice : std::uint8_t { automatic, enable, disable };

struct Hints {
  Hints();

  // Ignores keys that it does not know, and values that make no sense.
  void take(std::span<const weft_hint> hints);
  // Gives what is still unset the values that suit the file.
  void complete(std::int64_t block_size, std::int64_t default_aggregators, int team_size);
  void list(void (*visit)(void *context, weft_hint hint), void *context) const;

  std::int64_t chunk_size = 0; // What an aggregator handles at once.
  std::int64_t aggregators = 0;
  std::int64_t read_buffer_size, write_buffer_size;
  Choice aggregate_reads = Choice::automatic, aggregate_writes = Choice::automatic;
  Choice sieve_reads = Choice::automatic;
  // These two apply when the file is created. From then on, the striping is the one that it has.
  std::optional<mode_t> permissions;
  Striping striping;
};

} // namespace weft::posix
