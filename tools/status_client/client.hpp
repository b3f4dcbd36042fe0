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

struct JobAddresses {
  std::vector<RankAddress> ranks; // In order.
  // That of its mpiexec, if that runs here and has handed the job to a launch engine.
  std::optional<RankAddress> launcher;
};

// By job key.
std::map<std::string, JobAddresses> find_jobs();

struct Reply {
  RankAddress contact;
  // Empty if the rank gave none in time: it is stopped, or in a long copy or reduction.
  std::optional<Snapshot> snapshot;
  std::string host;
};
std::vector<Reply> ask(std::span<const RankAddress> contacts, std::chrono::nanoseconds timeout);

// Has the job's mpiexec ask its ranks on all hosts. It answers with a file of packed replies, and
// leaves out the hosts that take longer than this.
constexpr std::chrono::seconds longest_survey{10};
std::vector<Reply> ask_launcher(const RankAddress &launcher);

// Replies as bytes, for another process of the same version. They lose their addresses.
std::string pack(const Reply &reply);
std::vector<Reply> unpack(std::string_view bytes);

std::string in_words(const std::vector<Reply> &replies);

} // namespace weft::status
