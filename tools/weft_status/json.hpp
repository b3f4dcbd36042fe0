// weft_status --json. Scripts rely on these fields: add to them, and never change one.
#pragma once

#include "tools/status_client/client.hpp"

namespace weft::status {

struct Job {
  std::string id;
  std::vector<Reply> ranks; // Those on this host, or all if its mpiexec runs here.
  std::size_t ranks_here;
  bool has_launcher_here;

  // Null if no rank has answered.
  const Snapshot *any_snapshot() const {
    for (const Reply &rank : ranks)
      if (rank.snapshot) return &*rank.snapshot;
    return nullptr;
  }
};

std::string as_json(const std::vector<Job> &jobs);

} // namespace weft::status
