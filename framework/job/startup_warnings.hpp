// What is amiss at start-up is mostly amiss on many ranks, and few launchers drop repeated lines.
// So warnings are held back and put on the rank's card, and the lowest rank that has one prints it.
#pragma once

#include <string>
#include <vector>

namespace weft::job {

// Holds warnings for as long as it lives, and then prints those that are not another rank's to
// print.
class StartupWarnings {
public:
  StartupWarnings();
  ~StartupWarnings();
  StartupWarnings(const StartupWarnings &) = delete;
  StartupWarnings &operator=(const StartupWarnings &) = delete;

  // Before and after the exchange of cards.
  void publish();
  void leave_to_lower_ranks();

private:
  std::vector<std::string> published_, left_to_others_;
};

} // namespace weft::job
