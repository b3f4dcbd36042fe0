#include "hints.hpp"

#include <weft/params.hpp>

#include <array>
#include <charconv>

namespace weft::posix {
namespace {

constexpr std::int64_t largest_buffer = 1_GiB;

const Param<Bytes> buffer_size{
    "buffer_size",
    512_KiB,
    "How much of a file is aggregated, sieved or packed at once, unless a hint says otherwise.",
    {.minimum = 1, .maximum = largest_buffer}};

struct NumberKey {
  const char *name;
  std::int64_t Hints::*member;
};

struct ChoiceKey {
  const char *name;
  Choice Hints::*member;
};

constexpr NumberKey number_keys[] = {{"cb_buffer_size", &Hints::chunk_size},
                                     {"cb_nodes", &Hints::aggregators},
                                     {"ind_rd_buffer_size", &Hints::read_buffer_size},
                                     {"ind_wr_buffer_size", &Hints::write_buffer_size}};
constexpr ChoiceKey choice_keys[] = {{"romio_cb_read", &Hints::aggregate_reads},
                                     {"romio_cb_write", &Hints::aggregate_writes},
                                     {"romio_ds_read", &Hints::sieve_reads}};
constexpr std::array choice_names{"automatic", "enable", "disable"};

// Negative unless the whole text is a number.
std::int64_t number_in(std::string_view text, int base) {
  std::int64_t number = -1;
  return std::from_chars(text.begin(), text.end(), number, base).ptr == text.end() ? number : -1;
}

void take_one(Hints &hints, std::string_view key, std::string_view value) {
  const std::int64_t number = number_in(value, 10), octal = number_in(value, 8);
  for (const auto [name, member] : number_keys)
    if (key == name && number > 0) hints.*member = std::min(number, largest_buffer);

  const auto choice = std::find(choice_names.begin(), choice_names.end(), value);
  for (const auto [name, member] : choice_keys)
    if (key == name && choice != choice_names.end())
      hints.*member = static_cast<Choice>(choice - choice_names.begin());

  if (key == "striping_unit" && number > 0) hints.striping.unit = number;
  if (key == "striping_factor" && number > 0) hints.striping.count = number;
  if (key == "file_perm" && octal >= 0 && octal <= 0777) hints.permissions = octal;
}

// The number of aggregators, up to `most`, for a file on this many storage targets. A divisor of
// that gives each aggregator targets of its own, but is not worth losing half of the aggregators.
std::int64_t aggregators_for(std::int64_t targets, std::int64_t most) {
  most = std::min(most, targets);
  for (std::int64_t count = most; 2 * count > most; --count)
    if (targets % count == 0) return count;
  return most;
}

} // namespace

Hints::Hints()
    : read_buffer_size(static_cast<std::int64_t>(*buffer_size)),
      write_buffer_size(read_buffer_size) {}

void Hints::take(std::span<const weft_hint> hints) {
  // First, so that the keys for one direction can refine it.
  for (const auto [key, value] : hints) {
    if (std::string_view(key) != "collective_buffering") continue;
    for (Choice *choice : {&aggregate_reads, &aggregate_writes}) {
      if (std::string_view(value) == "false") *choice = Choice::disable;
      if (std::string_view(value) == "true" && *choice == Choice::disable)
        *choice = Choice::automatic;
    }
  }
  for (const auto [key, value] : hints) take_one(*this, key, value);
}

void Hints::complete(std::int64_t block_size, std::int64_t default_aggregators, int team_size) {
  constexpr std::int64_t largest_default = 32_MiB;
  default_aggregators = std::min<std::int64_t>(default_aggregators, team_size);
  if (striping.count != 0)
    default_aggregators = aggregators_for(striping.count, default_aggregators);
  if (chunk_size == 0) chunk_size = std::min(striping.unit, largest_default);
  if (chunk_size == 0) {
    // Aggregators that shared a block would fight over its lock.
    constexpr std::int64_t page_bytes = 4096;
    const std::int64_t unit = block_size > page_bytes ? std::min(block_size, largest_buffer) : 1;
    chunk_size = (static_cast<std::int64_t>(*buffer_size) + unit - 1) / unit * unit;
  }
  aggregators =
      std::min<std::int64_t>(aggregators != 0 ? aggregators : default_aggregators, team_size);
}

void Hints::list(void (*visit)(void *context, weft_hint hint), void *context) const {
  const bool aggregates = aggregate_reads != Choice::disable || aggregate_writes != Choice::disable;
  visit(context, {"collective_buffering", aggregates ? "true" : "false"});
  for (const auto [name, member] : number_keys)
    visit(context, {name, std::to_string(this->*member).c_str()});
  for (const auto [name, member] : choice_keys)
    visit(context, {name, choice_names[static_cast<int>(this->*member)]});
  if (striping.unit != 0) visit(context, {"striping_unit", std::to_string(striping.unit).c_str()});
  if (striping.count != 0)
    visit(context, {"striping_factor", std::to_string(striping.count).c_str()});
  if (permissions) {
    std::array<char, 8> octal{'0'};
    std::to_chars(&octal[1], &octal.back(), *permissions, 8);
    visit(context, {"file_perm", octal.data()});
  }
}

} // namespace weft::posix
