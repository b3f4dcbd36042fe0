#include "framework/loader/check.hpp"

#include "framework/loader/kinds.hpp"
#include "framework/loader/selection.hpp"
#include "framework/params/params.hpp"

#include <weft/report.h>

#include <set>

namespace weft::loader {
namespace {

using params::Setting;

bool is_open_question(const Setting &setting) { return !setting.claimed && !setting.checked; }

bool has_prefix(const Setting &setting, std::string_view kind, const params::Texts &names) {
  return std::any_of(names.begin(), names.end(), [&](const std::string &name) {
    return setting.name.starts_with(std::string(kind) + '_' + name + '_');
  });
}

bool is_addressed(const Candidate &candidate) {
  const auto &settings = params::settings();
  return std::any_of(settings.begin(), settings.end(), [&](const Setting &setting) {
    return is_open_question(setting) && has_prefix(setting, candidate.kind, candidate.names());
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
    if (is_open_question(setting) && !setting.blank) unknown.push_back(&setting);

  for (const Kind &kind : kinds()) {
    params::Texts absent = Selection(kind.name).excluded_names();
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
  for (const auto &[name, parameter] : params::parameters()) {
    names.push_back(name);
    names.insert(names.end(), parameter.aliases.begin(), parameter.aliases.end());
  }
  return names;
}

} // namespace

std::size_t check_settings() {
  params::load();
  const auto &settings = params::settings();
  if (std::all_of(settings.begin(), settings.end(),
                  [](const Setting &each) { return each.checked; }))
    return 0;

  load_selected(is_addressed);
  // Any component may have an alias for a stray name, or the name that was meant.
  if (!unknown_settings().empty()) load_selected([](const Candidate &) { return true; });

  const params::Texts known = known_names();
  std::set<std::string_view> warned;
  for (const Setting *setting : unknown_settings())
    if (warned.insert(setting->name).second)
      weft_warn("%s: unknown parameter %s%s", setting->origin.c_str(),
                params::excerpt(setting->name).c_str(),
                params::suggest(setting->name, known).c_str());
  for (const Setting &setting : settings)
    if (!setting.checked && setting.name.ends_with("component_path")) warn_of_missing_folders();
  return warned.size();
}

std::vector<params::Variable> prepare_job(const params::CommandLine &command_line) {
  params::load(command_line);
  check_settings();
  return params::carry(params::settings());
}

} // namespace weft::loader

void weft::params::warn_of_unknown_names() { loader::check_settings(); }
