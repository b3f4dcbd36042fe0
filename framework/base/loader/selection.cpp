#include "framework/base/loader/selection.hpp"

#include "framework/base/loader/kinds.hpp"
#include "framework/base/params/configured.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace weft::loader {
namespace {

// Names that a selection may exclude without a warning, even if no such component is installed: the
// components of Weft that a build can lack, and Open MPI's.
constexpr std::string_view optional_components = WEFT_OPTIONAL_COMPONENTS;
constexpr std::string_view open_mpi_components =
    "accelerator,acoll,adapt,bfo,cm,crcpw,cuda,fca,ftagree,han,hcoll,hierarch,inter,libnbc,ml,"
    "monitoring,mx,null,ob1,portals4,psm,psm2,rocm,scif,self,smcuda,ubcl,ucc,uct,ucx,udapl,ugni,"
    "usnic,v,xhc,yalla,ze";

const params::Parameter &parameter_of(std::string_view kind) {
  params::load();
  return params::parameters().at(std::string(kind));
}

params::Texts installed(std::string_view kind) {
  params::Texts names;
  for (const Candidate *candidate : candidates(kind)) names.push_back(candidate->name);
  return names;
}

bool exists(std::string_view kind, const std::string &name) {
  return std::ranges::any_of(candidates(kind), [&](const Candidate *candidate) {
    return params::contains(candidate->names(), name) ||
           params::contains(candidate->marks().replaces, name);
  });
}

} // namespace

Selection::Selection(std::string_view kind) : Selection(parameter_of(kind)) {
  params::Texts found = faults();
  if (is_advisory() && kind == "btl" && !leaves_a_transport())
    found.push_back(description() + " would leave ranks no way to reach each other");
  if (found.empty()) return;
  if (!params::disregard_if_advisory(parameter_->name, found.front()))
    throw std::runtime_error(found.front());
  *this = Selection(*parameter_);
}

Selection::Selection(const params::Parameter &parameter)
    : parameter_(&parameter), names_(params::split(parameter.value.text, ",^ ")),
      excludes_(parameter.value.text.starts_with('^')) {}

params::Texts Selection::faults() const {
  const std::string &kind = parameter_->name;
  const auto refusal = [&](std::string_view cause) {
    return fmt::format("{}: {} cannot be \"{}\"; {}", parameter_->origin, kind,
                       params::excerpt(parameter_->value.text), cause);
  };
  if (excludes_) {
    const std::vector<Candidate *> all = candidates(kind);
    const auto is_left = [this](const Candidate *candidate) { return allows(*candidate); };
    if (all.empty() || find_kind(kind)->is_optional() || std::ranges::any_of(all, is_left))
      return {};
    return {refusal("that leaves no component, and a job needs one")};
  }
  if (parameter_->value.text.find('^') != std::string::npos)
    return {refusal("it takes either the components to use, or ^ and then those to leave out")};

  params::Texts found;
  for (const std::string &name : names_)
    if (!exists(kind, name))
      found.push_back(fmt::format(
          "{0}: {1} names \"{2}\", but there is no weft_{1}_{2}.so in {3}; it takes any of {4}",
          parameter_->origin, kind, params::excerpt(name), params::join(search_path(), ", "),
          params::join(installed(kind), ", ")));
  return found;
}

params::Texts Selection::warnings() const {
  const std::string &kind = parameter_->name;
  params::Texts found;
  for (const std::string &name : excluded_names()) {
    const params::Texts optional = params::split(optional_components);
    if (exists(kind, name) || params::contains(optional, name) ||
        params::contains(params::split(open_mpi_components), name))
      continue;
    std::string hint = params::did_you_mean(name, installed(kind));
    if (hint.empty()) hint = params::did_you_mean(name, optional);
    if (hint.empty()) hint = "; there are " + params::join(installed(kind), ", ");
    found.push_back(fmt::format("{}: {} leaves out \"{}\", which is no component{}",
                                parameter_->origin, kind, params::excerpt(name), hint));
  }
  return found;
}

std::string Selection::description() const {
  return fmt::format("{}={} from {}", parameter_->name, params::excerpt(parameter_->value.text),
                     parameter_->origin);
}

bool Selection::lists_any(const params::Texts &names) const {
  return std::ranges::find_first_of(names, names_) != names.end();
}

bool Selection::asks_for(const Candidate &candidate) const {
  return !excludes_ && (lists_any(candidate.names()) || lists_any(candidate.marks().replaces));
}

bool Selection::is_advisory() const {
  return parameter_->setting != nullptr && parameter_->setting->is_advisory;
}

// A transport for special adapters counts only if it is asked for, since a host may have none.
bool Selection::leaves_a_transport() const {
  return std::ranges::any_of(candidates("btl"), [this](const Candidate *each) {
    const Marks &marks = each->marks();
    return allows(*each) && !marks.always_selected && !(excludes_ && marks.stands_for_ucx);
  });
}

bool Selection::insists_on(const Candidate &candidate) const {
  return asks_for(candidate) && !is_advisory();
}

bool Selection::allows(const Candidate &candidate) const {
  if (excludes_)
    return !lists_any(candidate.names()) || (is_advisory() && candidate.marks().stands_for_ucx);
  return names_.empty() || asks_for(candidate) || candidate.marks().always_selected;
}

} // namespace weft::loader
