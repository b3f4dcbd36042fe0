// Which program each rank runs, and on which host.
#pragma once

#include "tools/mpiexec/options.hpp"

namespace weft::mpiexec {

// The shortest period of a list: the length of the start that, repeated, gives all of it. The
// failure table of Knuth, Morris and Pratt's search yields that in linear time.
template <class Item> std::size_t length_of_cycle(const std::vector<Item> &items) {
  std::vector<std::size_t> repeated(items.size()); // How much of the start ends there again.
  for (std::size_t index = 1, length = 0; index < items.size(); ++index) {
    while (length > 0 && items[length] != items[index]) length = repeated[length - 1];
    if (items[length] == items[index]) ++length;
    repeated[index] = length;
  }
  return items.size() - repeated.back();
}

class Placement {
public:
  struct Rank {
    int program;
    int host;
    int local_rank;
  };
  struct UsedHost {
    std::string name;
    int ranks = 0;
  };

  // Consecutive ranks on one host.
  struct Run {
    int host, ranks;
    bool operator==(const Run &) const = default;
  };

  // Deals the ranks to the hosts that the options name, else to the allocation's, else to this one.
  static Placement plan(const Options &options);

  // Appends a rank.
  void add(int program, const std::string &host);

  int size() const { return static_cast<int>(ranks_.size()); }
  const std::vector<Rank> &ranks() const { return ranks_; }
  // In the order of their first ranks.
  const std::vector<UsedHost> &hosts() const { return hosts_; }
  const UsedHost &host_of(int rank) const { return hosts_[ranks_[rank].host]; }

  bool is_local() const;

  // The fewest runs that, repeated, give the whole placement.
  std::vector<Run> shortest_cycle() const;

private:
  std::vector<Rank> ranks_;
  std::vector<UsedHost> hosts_;
  std::map<std::string, int> host_numbers_;
};

} // namespace weft::mpiexec
