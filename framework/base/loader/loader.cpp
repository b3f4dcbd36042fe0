#include "framework/base/loader/loader.hpp"

#include "framework/base/loader/kinds.hpp"
#include "framework/base/loader/loaded_libraries.hpp"
#include "framework/base/loader/selection.hpp"
#include "framework/base/params/params.hpp"

#include <weft/report.h>

#include <fmt/core.h>

#include <cstdlib>
#include <stdexcept>

namespace weft::loader {
namespace {

// In the order of opening. Never destroyed, since programs call MPI from their exit handlers.
std::vector<const Component *> &open_components() {
  static auto &all = *new std::vector<const Component *>;
  return all;
}

bool is_open(const Component *component) {
  return std::ranges::count(open_components(), component) != 0;
}

template <class Pointer> void sort_by_priority(std::vector<Pointer> &components) {
  std::ranges::stable_sort(components, std::greater(), &Component::priority);
}

// Why the job need not load the component. Empty if one of its WEFT_LOAD_ONLY_IF conditions holds.
// An unknown condition, from a later Weft, is taken to hold.
std::string why_not_needed(const Candidate &candidate, Circumstances circumstances) {
  constexpr std::string_view variable_prefix = "env:", library_prefix = "library:";
  params::Texts unmet;
  for (const std::string &condition : candidate.marks().only_if) {
    if (condition == "many-hosts" && !circumstances.many_hosts)
      unmet.emplace_back("the job spans hosts");
    else if (condition.starts_with(variable_prefix) &&
             std::getenv(&condition[variable_prefix.size()]) == nullptr)
      unmet.push_back(condition.substr(variable_prefix.size()) + " is set");
    else if (condition.starts_with(library_prefix) && !circumstances.needs_any_library &&
             !loaded_libraries::include(condition.substr(library_prefix.size())))
      unmet.push_back("the program loads " + condition.substr(library_prefix.size()));
    else
      return {};
  }
  if (unmet.empty()) return {};
  return fmt::format("loaded only if {}, or if {} names it", params::join(unmet, " or "),
                     candidate.kind);
}

struct Verdict {
  weft_result result;
  std::string remark;
};

Verdict run_step(weft_result (*step)()) {
  weft_because(WEFT_OK, "%s", "");
  const weft_result result = step == nullptr ? WEFT_OK : step();
  const std::string remark = weft_last_error();
  return {result, result != WEFT_OK && remark.empty() ? "it gave no reason" : remark};
}

weft_result query(Candidate &candidate) {
  const Verdict verdict = run_step(candidate.description.query);
  candidate.usable = verdict.result == WEFT_OK;
  candidate.reason = verdict.result == WEFT_FAILED
                         ? fmt::format("{}: {}", candidate.path, verdict.remark)
                         : verdict.remark;
  return verdict.result;
}

bool open(Candidate &candidate) {
  const Verdict verdict = run_step(candidate.description.open);
  candidate.usable = verdict.result == WEFT_OK;
  if (candidate.usable)
    open_components().push_back(&candidate);
  else
    candidate.reason = fmt::format("{}: it failed to open: {}", candidate.path, verdict.remark);
  return candidate.usable;
}

[[noreturn]] void refuse(const Candidate &candidate, const Selection &selection) {
  throw std::runtime_error(fmt::format("{} {} was asked for ({}), but cannot be used: {}",
                                       candidate.kind, candidate.name, selection.description(),
                                       candidate.reason));
}

void warn_of_skipping(const std::string &fault) {
  weft_warn("skipping the component %s", fault.c_str());
}

bool has_priority_setting(std::string_view kind) {
  const auto is_priority = [kind](const auto &each) {
    return each.name.ends_with("_priority") && each.name.starts_with(std::string(kind) + '_');
  };
  // A value that a tool has written shows only in the parameter, not among the settings.
  for (const auto &[name, parameter] : params::parameters())
    if (!parameter.origin.empty() && is_priority(parameter)) return true;
  return std::ranges::any_of(params::settings(), is_priority);
}

// Whether to load a component whose conditions do not hold. WEFT_LOAD_ONLY_IF presumes that the
// other components serve. That no longer holds if the user has left one of them out, or ranked this
// one above it.
bool is_needed_after_all(Candidate &candidate, const Selection &selection) {
  const bool reranked = has_priority_setting(candidate.kind) && candidate.load();
  return std::ranges::any_of(candidates(candidate.kind), [&](const Candidate *other) {
    if (!other->marks().only_if.empty()) return false;
    if (!selection.allows(*other)) return true;
    return reranked && other->is_loaded() && candidate.priority > other->priority;
  });
}

// Loads the components that are selected, needed and not open yet. Returns them with the highest
// priority first.
std::vector<Candidate *> load_contenders(std::string_view kind, const Selection &selection,
                                         Circumstances circumstances) {
  std::vector<Candidate *> contenders;
  const auto admit = [&](Candidate &candidate) {
    params::note_contender(candidate.kind + '_' + candidate.name);
    if (candidate.load())
      contenders.push_back(&candidate);
    else if (selection.insists_on(candidate))
      refuse(candidate, selection);
    for (const std::string &fault : candidate.faults()) warn_of_skipping(fault);
  };
  std::vector<Candidate *> conditional;
  for (Candidate *candidate : candidates(kind)) {
    if (is_open(candidate)) continue;
    if (!selection.allows(*candidate)) {
      candidate->reason = "left out by " + selection.description();
      continue;
    }
    candidate->reason =
        selection.asks_for(*candidate) ? "" : why_not_needed(*candidate, circumstances);
    if (candidate->reason.empty())
      admit(*candidate);
    else
      conditional.push_back(candidate);
  }
  for (Candidate *candidate : conditional)
    if (is_needed_after_all(*candidate, selection)) admit(*candidate);
  sort_by_priority(contenders);
  return contenders;
}

void log_choices(std::string_view kind) {
  for (const Component *each : in_use(kind))
    weft_log(each->kind.c_str(), 1, "using %s, priority %d, from %s", each->name.c_str(),
             each->priority, each->path.c_str());
  for (const Component *each : passed_over(kind))
    weft_log(each->kind.c_str(), 1, "not using %s: %s", each->name.c_str(), each->reason.c_str());
}

} // namespace

std::vector<const Component *> open_all(std::string_view kind, Circumstances circumstances) {
  const Selection selection(kind);
  for (Candidate *candidate : load_contenders(kind, selection, circumstances)) {
    const weft_result answer = query(*candidate);
    if (answer == WEFT_OK && open(*candidate)) continue;
    if (selection.insists_on(*candidate)) refuse(*candidate, selection);
    if (answer == WEFT_OK || answer == WEFT_FAILED) warn_of_skipping(candidate->reason);
  }
  log_choices(kind);
  return in_use(kind);
}

const Component &open_best(std::string_view kind) {
  const Selection selection(kind);
  const Component *best = in_use(kind).empty() ? nullptr : in_use(kind).front();
  for (Candidate *candidate : load_contenders(kind, selection, {})) {
    if (best != nullptr) {
      candidate->reason = fmt::format("{} has a higher priority", best->name);
    } else if (const weft_result answer = query(*candidate); answer == WEFT_OK) {
      if (!open(*candidate)) throw std::runtime_error(candidate->reason);
      best = candidate;
    } else if (answer == WEFT_FAILED) {
      warn_of_skipping(candidate->reason);
    }
  }
  log_choices(kind);
  if (best != nullptr) return *best;

  params::Texts reasons;
  for (const Component *each : passed_over(kind))
    reasons.push_back(each->name + ": " + each->reason);
  if (reasons.empty()) reasons.push_back("there is none in " + params::join(search_path(), ", "));
  throw std::runtime_error(
      fmt::format("no {} component can be used: {}", kind, params::join(reasons, "; ")));
}

void close_all(std::string_view kind) {
  auto &all = open_components();
  for (std::size_t index = all.size(); index-- > 0;) {
    const Component *component = all[index];
    if (component->kind != kind) continue;
    if (component->description.close != nullptr) component->description.close();
    all.erase(all.begin() + static_cast<std::ptrdiff_t>(index));
  }
}

std::vector<const Component *> passed_over(std::string_view kind) {
  std::vector<const Component *> found;
  for (const Candidate *candidate : candidates(kind))
    if (!is_open(candidate)) found.push_back(candidate);
  return found;
}

std::vector<const Component *> in_use(std::string_view kind) {
  std::vector<const Component *> found;
  for (const Component *component : open_components())
    if (component->kind == kind) found.push_back(component);
  sort_by_priority(found);
  return found;
}

std::vector<const Component *> survey() {
  warn_of_misnamed_files();
  std::vector<const Component *> found;
  for (Candidate *candidate : candidates()) {
    found.push_back(candidate);
    if (!candidate->load()) continue;
    for (const std::string &fault : candidate->faults()) warn_of_skipping(fault);
    const Selection selection(candidate->kind);
    if (!selection.allows(*candidate))
      candidate->reason = "left out by " + selection.description();
    else if (query(*candidate) == WEFT_OK && !selection.asks_for(*candidate) &&
             candidate->reason.empty() && !is_needed_after_all(*candidate, selection))
      candidate->reason = why_not_needed(*candidate, {});
  }
  sort_by_priority(found);
  std::ranges::stable_sort(found, {}, &Component::kind);
  return found;
}

} // namespace weft::loader

bool weft_component_is_named(const char *kind, const char *name) {
  using namespace weft::loader;
  return std::ranges::any_of(candidates(kind), [=](const Candidate *candidate) {
    return candidate->name == name && Selection(kind).asks_for(*candidate);
  });
}
