#pragma once

#include "tools/mpiexec/remote/children.hpp"
#include "tools/mpiexec/remote/engines.hpp"

#include <set>

namespace weft::mpiexec {

// Finds out what is wrong with a host, by running a few commands there. Engines tell that poorly:
// each in its own words, often without the host's name, and Hydra may simply wait.
class HostProbe {
public:
  struct Finding {
    int host;
    bool was_reached;
    std::string message;
  };

  // Runs `on_finding` for each host that has a fault, and `on_done` after the last host.
  HostProbe(Children &children, const EnginePlan &plan, const Placement &placement,
            std::function<void(const Finding &)> on_finding, std::function<void()> on_done)
      : children_(children), plan_(plan), placement_(placement), on_finding_(std::move(on_finding)),
        on_done_(std::move(on_done)) {}

  // Adds the hosts to those that are being probed.
  void start(const std::vector<int> &hosts);

  // A host whose probe has been started, and has not ended.
  std::optional<int> unanswered_host() const;

private:
  void start_more();
  std::optional<Finding> judge(int host, const Children::Result &result) const;

  Children &children_;
  const EnginePlan &plan_;
  const Placement &placement_;
  std::function<void(const Finding &)> on_finding_;
  std::function<void()> on_done_;
  std::set<int> waiting_, running_;
};

} // namespace weft::mpiexec
