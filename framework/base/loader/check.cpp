#include "framework/base/loader/check.hpp"

#include "framework/base/loader/kinds.hpp"
#include "framework/base/loader/selection.hpp"
#include "framework/base/params/params.hpp"

#include <weft/report.h>

#include <fmt/core.h>

#include <map>
#include <set>

namespace weft::loader {
namespace {

using params::Setting;

// Messages, in the order of the settings that they are about.
using Findings = std::multimap<const Setting *, std::string>;

const params::Parameter &parameter(std::string_view name) {
  return params::parameters().at(std::string(name));
}

void add(Findings &findings, const params::Parameter &about, const params::Texts &messages) {
  if (about.setting == nullptr || about.setting->checked) return;
  for (const std::string &message : messages) findings.emplace(about.setting, message);
}

bool needs_checking(const Setting &setting) { return !setting.claimed && !setting.checked; }

bool has_prefix(const Setting &setting, std::string_view kind, const params::Texts &names) {
  return std::ranges::any_of(names, [&](const std::string &name) {
    return setting.name.starts_with(std::string(kind) + '_' + name + '_');
  });
}

bool is_addressed(const Candidate &candidate) {
  return std::ranges::any_of(params::settings(), [&](const Setting &setting) {
    return needs_checking(setting) && has_prefix(setting, candidate.kind, candidate.names());
  });
}

template <class Predicate> void load_selected(Predicate wanted) {
  for (const Kind &kind : kinds()) {
    const Selection selection(kind.name);
    for (Candidate *candidate : candidates(kind.name))
      if (selection.allows(*candidate) && wanted(*candidate)) candidate->load();
  }
}

// The settings that no parameter has claimed, except those for a component that is excluded or does
// not load here: nobody can say what its parameters are.
std::vector<const Setting *> unknown_settings() {
  std::vector<const Setting *> unknown;
  for (const Setting &setting : params::settings())
    if (needs_checking(setting) && !setting.blank) unknown.push_back(&setting);

  for (const Kind &kind : kinds()) {
    params::Texts absent = Selection(parameter(kind.name)).excluded_names();
    for (const Candidate *candidate : candidates(kind.name))
      for (const std::string &name : candidate->names())
        if (candidate->is_loaded())
          std::erase(absent, name);
        else
          absent.push_back(name);
    std::erase_if(unknown,
                  [&](const Setting *each) { return has_prefix(*each, kind.name, absent); });
  }
  return unknown;
}

params::Texts known_names() {
  params::Texts names;
  for (const auto &[name, each] : params::parameters()) {
    names.push_back(name);
    names.insert(names.end(), each.aliases.begin(), each.aliases.end());
  }
  return names;
}

// The findings that are only warnings.
Findings warnings() {
  Findings findings;
  std::set<std::string_view> seen;
  const params::Texts known = known_names();
  for (const Setting *setting : unknown_settings())
    if (seen.insert(setting->name).second)
      findings.emplace(setting, fmt::format("{}: unknown parameter {}{}", setting->origin,
                                            params::excerpt(setting->name),
                                            params::suggest(setting->name, known)));
  for (const Kind &kind : kinds())
    add(findings, parameter(kind.name), Selection(parameter(kind.name)).warnings());
  add(findings, parameter("component_path"), missing_folders());
  return findings;
}

} // namespace

void check_settings() {
  params::load();
  if (std::ranges::all_of(params::settings(), &Setting::checked)) return;

  load_selected(is_addressed);
  // Any component may have an alias for a stray name, or the name that was meant.
  if (!unknown_settings().empty()) load_selected([](const Candidate &) { return true; });

  for (const auto &[setting, message] : warnings()) weft_warn("%s", message.c_str());
}

params::Texts audit(const params::CommandLine &command_line) {
  params::load(command_line);
  for (Candidate *candidate : candidates()) candidate->load();

  Findings findings = warnings();
  for (const Setting &setting : params::settings())
    if (!setting.fault.empty()) findings.emplace(&setting, setting.fault);
  for (const Kind &kind : kinds())
    add(findings, parameter(kind.name), Selection(parameter(kind.name)).faults());

  params::Texts messages;
  for (const auto &[setting, message] : findings) messages.push_back(message);
  return messages;
}

std::vector<params::Variable> prepare_job(const params::CommandLine &command_line) {
  params::load(command_line);
  check_settings();
  return params::carry(params::settings());
}

} // namespace weft::loader
