#include "framework/loader/selection.hpp"

#include "framework/params/params.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace weft::loader {
namespace {

void require_component(const params::Parameter &selection, const std::string &name) {
  params::Texts installed;
  for (const Candidate *candidate : candidates(selection.name)) {
    if (params::contains(candidate->names(), name) ||
        params::contains(candidate->marks().replaces, name))
      return;
    installed.push_back(candidate->name);
  }
  throw std::runtime_error(
      fmt::format("{}: {} names \"{}\", but there is no such component in {}; it takes any of {}",
                  selection.origin, selection.name, params::excerpt(name),
                  params::join(search_path(), ", "), params::join(installed, ", ")));
}

} // namespace

Selection::Selection(std::string_view kind) {
  params::load();
  const params::Parameter &parameter = params::parameters().at(std::string(kind));
  const std::string &text = parameter.value.text;
  excludes_ = text.starts_with('^');
  description_ = fmt::format("{}={} from {}", kind, params::excerpt(text), parameter.origin);
  if (!excludes_ && text.find('^') != std::string::npos)
    throw std::runtime_error(fmt::format("{}: {} cannot be \"{}\"; it takes either the components "
                                         "to use, or ^ and then those to leave out",
                                         parameter.origin, kind, params::excerpt(text)));
  names_ = params::split(text, ",^ ");
  if (!excludes_)
    for (const std::string &name : names_) require_component(parameter, name);
}

bool Selection::lists_any(const params::Texts &names) const {
  return std::find_first_of(names.begin(), names.end(), names_.begin(), names_.end()) !=
         names.end();
}

bool Selection::asks_for(const Candidate &candidate) const {
  return !excludes_ && (lists_any(candidate.names()) || lists_any(candidate.marks().replaces));
}

bool Selection::allows(const Candidate &candidate) const {
  if (excludes_) return !lists_any(candidate.names());
  return names_.empty() || asks_for(candidate) || candidate.marks().always_selected;
}

} // namespace weft::loader
