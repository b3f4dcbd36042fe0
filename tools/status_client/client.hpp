// Finds this user's ranks on this host, and asks them what they are doing.
#pragma once

#include "framework/status/snapshot.hpp"

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace weft::status {

struct RankAddress {
  std::int32_t rank, pid;
  std::string address;
};

// By job key, each in order of rank.
std::map<std::string, std::vector<RankAddress>> find_jobs();

struct Reply {
  RankAddress contact;
  // Empty if the rank gave none in time: it is stopped, or in a long copy or reduction.
  std::optional<Snapshot> snapshot;
};
std::vector<Reply> ask(std::span<const RankAddress> contacts, std::chrono::nanoseconds patience);

std::string in_words(const std::vector<Reply> &replies);

} // namespace weft::status
