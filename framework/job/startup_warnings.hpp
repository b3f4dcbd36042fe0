// A problem at start-up usually affects many ranks, and few launchers drop repeated lines. So each
// rank holds its warnings back and puts them on its card, and the lowest rank that has a warning
// prints it.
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

  // Call publish() before the exchange of cards, and leave_to_lower_ranks() after it.
  void publish();
  void leave_to_lower_ranks();

private:
  std::vector<std::string> published_, left_to_others_;
};

} // namespace weft::job
