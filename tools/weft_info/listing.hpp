// What weft_info has been asked to show.
#pragma once

#include "framework/base/instruments.hpp"
#include "framework/base/loader/loader.hpp"
#include "framework/base/params/params.hpp"
#include "tools/weft_info/options.hpp"

namespace weft::info {

struct Listing {
  std::vector<const loader::Component *> components;
  std::vector<const params::Parameter *> parameters; // Weft's own, then each component's.
  std::vector<const instruments::Meter *> meters;
  std::vector<const instruments::EventType *> events;
};

// Loads and queries every component. Throws std::runtime_error if the filter names a kind or
// component that does not exist.
Listing make_listing(const Filter &filter);

// A fact about the installation.
struct Fact {
  std::string label, parsable_key, text;
};
std::vector<Fact> installation_facts();

// Empty if the component has not loaded, or does not say.
std::string version_of(const loader::Component &component);
std::string summary_of(const loader::Component &component);

// "run.yaml:4", or "default".
std::string source_of(const params::Parameter &parameter);

} // namespace weft::info
