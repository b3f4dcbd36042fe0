#include "framework/job/compatibility.hpp"

#include "framework/base/loader/catalog.hpp"
#include "framework/base/loader/kinds.hpp"
#include "framework/base/params/params.hpp"
#include "framework/job/cards.hpp"
#include "framework/job/fields.hpp"

#include <weft/failures.h>

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

namespace weft::job::compatibility {
namespace {

// What two processes must agree on. A key is `version_key`, the name of a parameter that is not at
// its default, or a kind followed by `components_suffix`. A kind alone is a key too, and holds the
// user's selection. A selection only helps to explain a difference and never counts as one, since
// two selections can open the same components.
using Setup = FieldMap;

constexpr const char *version_key = "Weft";
constexpr const char *components_suffix = " components";
constexpr const char *card_key = "setup";

// Adds the open components of a kind in the order of their priorities, which decides which one
// serves a call.
void add_components(Setup &setup, const std::string &kind, bool for_other_jobs = false) {
  params::Texts components;
  for (const loader::Component *each : loader::in_use(kind))
    if (!for_other_jobs || !depends_on_placement(*each))
      components.push_back(name_and_version(*each));
  setup[kind + components_suffix] = params::join(components, ", ");
  if (const std::string &selection = params::parameters().at(kind).value.text; !selection.empty())
    setup[kind] = selection;
}

// Adds the unanimous parameters whose names begin with `group`, which is a kind, or "mpi" for
// Weft's own.
void add_parameters(Setup &setup, const std::string &group) {
  for (const std::string &line : params::split(params::unanimous_values(), "\n")) {
    const std::size_t equals = line.find('=');
    if (line.starts_with(group + '_')) setup[line.substr(0, equals)] = line.substr(equals + 1);
  }
}

// The osc and io components open later, and are compared by the ranks of each window and file.
Setup setup_for_messages(bool for_other_jobs) {
  Setup setup{{version_key, PACKAGE_VERSION}};
  for (const char *kind : {"pml", "coll"}) add_components(setup, kind, for_other_jobs);
  for (const char *kind : {"pml", "coll", "btl"}) add_parameters(setup, kind);
  if (weft_tolerates_failures()) setup["mpi_ft_enable"] = "true";
  return setup;
}

std::string in_words(const Setup &setup, const std::string &key) {
  const auto found = setup.find(key);
  if (found == setup.end()) return "the default " + key;
  const std::string &value = found->second;
  if (key == version_key) return fmt::format("Weft {}", value);
  if (!key.ends_with(components_suffix)) return fmt::format("{}={}", key, value);

  const std::string components =
      value.empty() ? fmt::format("no {}", key) : fmt::format("the {} [{}]", key, value);
  const auto selection = setup.find(key.substr(0, key.find(' ')));
  if (selection == setup.end()) return components;
  return fmt::format("{}={}, which gives {}", selection->first, selection->second, components);
}

} // namespace

void publish() {
  Setup setup = setup_for_messages(false);
  for (const char *group : {"boot", "mpi"}) add_parameters(setup, group);
  const std::string bytes = pack_map(setup);
  weft_publish(card_key, bytes.data(), bytes.size());
}

void require(weft_peer other) {
  // The lower rank comes first, so that both say the same and the job prints it once.
  const weft_peer lower = std::min(other, weft_self());
  const weft_peer higher = std::max(other, weft_self());
  if (cards::lookup(other, card_key).empty())
    throw std::runtime_error(
        fmt::format("{} runs an older Weft than {}; install the same version on every host",
                    describe(other), describe(weft_self())));
  if (const auto found =
          difference(cards::lookup(lower, card_key), cards::lookup(higher, card_key)))
    throw std::runtime_error(fmt::format(
        "these components or parameters must be the same on every rank, but rank {} has {}, while "
        "rank {} has {}; give all hosts the same installation and settings",
        lower, found->first, higher, found->second));
}

std::string setup_for_other_jobs() { return pack_map(setup_for_messages(true)); }

std::string setup_of_kind(std::string_view kind) {
  Setup setup;
  add_components(setup, std::string(kind));
  add_parameters(setup, std::string(kind));
  return pack_map(setup);
}

std::optional<Difference> difference(std::string_view first, std::string_view second) {
  if (first == second) return {};
  const Setup one = unpack_map(first);
  const Setup other = unpack_map(second);
  Setup both = one;
  both.insert(other.begin(), other.end());

  params::Texts in_one, in_other;
  for (const auto &[key, value] : both) {
    if (loader::find_kind(key) != nullptr) continue;
    if (one.contains(key) && other.contains(key) && one.at(key) == other.at(key)) continue;
    in_one.push_back(in_words(one, key));
    in_other.push_back(in_words(other, key));
  }
  if (in_one.empty()) return {};
  return Difference{params::join(in_one, " and "), params::join(in_other, " and ")};
}

std::string name_and_version(const loader::Component &component) {
  const char *version = component.description.version;
  return version != nullptr ? component.name + ' ' + version : component.name;
}

bool depends_on_placement(const loader::Component &component) {
  return params::contains(static_cast<const loader::Candidate &>(component).marks().only_if,
                          "many-hosts");
}

} // namespace weft::job::compatibility
