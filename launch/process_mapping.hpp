// The value of PMI_process_mapping, which says on which host each rank runs:
//
//   mapping = "(vector," items ")"
//   items   = item { "," item }
//   item    = HOST | "(" FIRST_HOST "," HOSTS "," RANKS_EACH ")" | "[" items "]x" TIMES
//
// The hosts that it lists repeat until all ranks have one.
#pragma once

#include <charconv>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

namespace weft::pmi {

// Holds such a value from Weft's mpiexec, for a job that it has handed to a launch engine.
inline constexpr const char *mapping_variable = "WEFT_PROCESS_MAPPING";

// Lists no more hosts than the job has ranks, whatever counts the text holds.
class MappingParser {
public:
  MappingParser(std::string_view text, std::size_t job_size) : rest_(text), job_size_(job_size) {}

  // Each rank's host, numbered in order of appearance. Empty if the text is not understood.
  std::vector<std::int32_t> host_of_rank() {
    if (!take("(vector,") || !items() || !take(")") || hosts_.empty()) return {};
    std::map<std::uint64_t, std::int32_t> numbers;
    std::vector<std::int32_t> result;
    for (std::size_t rank = 0; rank < job_size_; ++rank) {
      const auto unused = static_cast<std::int32_t>(numbers.size());
      result.push_back(numbers.try_emplace(hosts_[rank % hosts_.size()], unused).first->second);
    }
    return result;
  }

private:
  bool items() {
    while (take("(") ? block() : take("[") ? repetition() : single_host())
      if (!take(",")) return true;
    return false;
  }

  bool single_host() {
    std::uint32_t host = 0;
    if (!take(host)) return false;
    hosts_.push_back(host);
    return true;
  }

  bool block() {
    std::uint32_t first = 0;
    std::uint32_t hosts = 0;
    std::uint32_t ranks_each = 0;
    if (!(take(first) && take(",") && take(hosts) && take(",") && take(ranks_each) && take(")")))
      return false;
    for (std::uint64_t i = 0; i < std::uint64_t{hosts} * ranks_each && !full(); ++i)
      hosts_.push_back(first + i / ranks_each);
    return true;
  }

  bool repetition() {
    const std::size_t start = hosts_.size();
    std::uint32_t times = 0;
    if (!(++depth_ <= deepest && items() && take("]x") && take(times) && times > 0)) return false;
    --depth_;
    const std::size_t copies = (hosts_.size() - start) * (times - 1);
    for (std::size_t i = 0; i < copies && !full(); ++i) hosts_.push_back(hosts_[start + i]);
    return true;
  }

  bool take(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  bool take(std::uint32_t &number) {
    const auto [stop, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
    rest_.remove_prefix(static_cast<std::size_t>(stop - rest_.data()));
    return error == std::errc{};
  }

  bool full() const { return hosts_.size() >= job_size_; }

  static constexpr int deepest = 64;

  std::string_view rest_;
  int depth_ = 0;
  std::size_t job_size_;
  std::vector<std::uint64_t> hosts_;
};

} // namespace weft::pmi
