// Lists that say where each rank runs: Open MPI's rank files and sequences, and Hydra's rank maps.
#pragma once

#include "tools/mpiexec/options.hpp"

namespace weft::mpiexec {

// Some CPUs, by their places in the hardware's order. An empty list stands for all.
struct Slot {
  std::optional<std::vector<int>> sockets; // If given, the CPUs count within each of these.
  std::vector<int> cpus;
};

// Such as "0-3", "1:0,2" or "0:*;1:0-1".
std::vector<Slot> parse_slots(const std::string &text);

struct ListedRanks {
  // HOST, USER@HOST or +nNUMBER. A rank that a rank file leaves out is empty, and last.
  Words hosts;
  Words slots; // Only from a rank file.
};

ListedRanks read_rank_list(const Options &options);

} // namespace weft::mpiexec
