// What is worth trying in this job: which parameters, at which values, under which traffic.
#pragma once

#include "framework/base/params/text.hpp"
#include "tools/weft_tune/workloads.hpp"

namespace weft::tune {

struct Experiment {
  std::string parameter;
  std::string traffic; // In words.
  Workload workload;
  std::vector<std::size_t> sizes;
  params::Texts candidates;
  bool prepends = false; // A candidate is a rule, to go before the present ones.
  bool was_set = false;  // Before any experiment, by the user or the site.
};

// A collective; all ranks get the same list.
std::vector<Experiment> plan_experiments();

std::string value_of(const std::string &parameter);
// Takes effect at once. All ranks call it together.
void set(const std::string &parameter, const std::string &value);

} // namespace weft::tune
