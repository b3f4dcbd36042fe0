#include "framework/base/params/params.hpp"

#include "framework/base/params/change_count.hpp"
#include "framework/base/params/declarations.hpp"

#include <weft/params.hpp>

#include <fmt/core.h>

#include <deque>
#include <stdexcept>

namespace weft::params {
namespace {

struct Registry {
  bool loaded = false;
  bool only_judging = false;
  std::vector<Setting> settings;
  std::map<std::string, Parameter, std::less<>> parameters;
  Texts contenders{""};                  // Weft's own parameters have no owner.
  std::deque<std::string> changed_texts; // Each has an address of its own.
};

// Never destroyed: declarations point into it, and programs call MPI from their exit handlers.
Registry &registry() {
  static Registry &only = *new Registry;
  return only;
}

Texts full_names(const weft_scope &scope, const char *name) {
  if (scope.owners.empty()) return {name};
  Texts names;
  for (const std::string &owner : scope.owners) names.push_back(owner + '_' + name);
  return names;
}

// Throws std::runtime_error with the cause.
Value value_of(const Setting &setting, const Parameter &parameter, const weft_param &declaration) {
  const Setting *previous = parameter.setting;
  if (previous != nullptr && !setting.file.empty() && setting.file == previous->file &&
      setting.name != previous->name)
    throw std::runtime_error(
        fmt::format("is set twice, first as {} at {}; keep one", previous->name, previous->origin));
  const std::optional<Value> value = parameter.domain.parse(setting.value);
  if (!value)
    throw std::runtime_error(fmt::format(
        "{}; it takes {}",
        setting.value.empty() ? "has no value" : "cannot be \"" + excerpt(setting.value) + '"',
        parameter.domain.expectation()));
  if (declaration.check != nullptr && parameter.domain.is_textual() &&
      declaration.check(&declaration, value->text.c_str()) != WEFT_OK)
    throw std::runtime_error(
        fmt::format("cannot be \"{}\"; {}", excerpt(setting.value), weft_last_error()));
  return *value;
}

// Even a setting that a later one overrides must be valid.
void apply_settings(weft_scope &scope, Parameter &parameter, const weft_param &declaration) {
  for (Setting &setting : registry().settings) {
    if (setting.name != parameter.name && !contains(parameter.aliases, setting.name)) continue;
    setting.claimed = true;
    if (setting.blank && parameter.domain.is_textual()) continue;
    try {
      parameter.value = value_of(setting, parameter, declaration);
      parameter.origin = setting.origin;
      parameter.setting = &setting;
    } catch (const std::runtime_error &error) {
      setting.fault = fmt::format("{}: {} {}", setting.origin, setting.name, error.what());
      if (!setting.is_advisory && !registry().only_judging && scope.bad_setting.empty())
        scope.bad_setting = setting.fault;
    }
  }
}

void declare(weft_scope &scope, weft_param &declaration) {
  const weft_param whole = extended(declaration);
  if (whole.struct_size < offsetof(weft_param, minimum) || whole.name == nullptr) {
    scope.bad_declaration = "it declares a parameter that lacks its struct_size or name";
    return;
  }

  Texts aliases = full_names(scope, whole.name);
  const std::string name = aliases.front();
  aliases.erase(aliases.begin());
  for (const std::string &alias : split(or_empty(whole.aliases))) aliases.push_back(alias);
  const Domain domain(whole);
  const Value initial =
      domain.is_textual() ? Value{.text = or_empty(whole.text)} : Value{.number = whole.number};
  const auto [place, fresh] = registry().parameters.emplace(
      name, Parameter{.name = name,
                      .aliases = aliases,
                      .owner = scope.owner(),
                      .help = or_empty(whole.help),
                      .domain = domain,
                      .unanimous = (whole.flags & WEFT_PARAM_UNANIMOUS) != 0,
                      .live = (whole.flags & WEFT_PARAM_LIVE) != 0,
                      .initial = initial,
                      .value = initial,
                      .declaration = &declaration});
  if (!fresh) {
    scope.bad_declaration = fmt::format("it declares {}, which is declared already", name);
    return;
  }

  Parameter &parameter = place->second;
  apply_settings(scope, parameter, whole);
  if (domain.is_textual())
    declaration.text = parameter.value.text.c_str();
  else
    declaration.number = parameter.value.number;
}

} // namespace

void load(const CommandLine &command_line) {
  // A program may try again after an error, and must meet the same one.
  static auto &scope = *new weft_scope;
  if (!registry().loaded) {
    registry().settings = read_sources(command_line);
    registry().loaded = true;
    registry().only_judging = command_line.only_file.has_value();
    declare_all(&scope);
  }
  if (!scope.bad_setting.empty()) throw std::runtime_error(scope.bad_setting);
  if (!scope.bad_declaration.empty())
    throw std::runtime_error("libweft is faulty: " + scope.bad_declaration);
}

void change(const std::string &name, std::string_view value, const std::string &origin) {
  Parameter &parameter = registry().parameters.at(name);
  try {
    parameter.value =
        value_of({.value = std::string(value)}, parameter, extended(*parameter.declaration));
  } catch (const std::runtime_error &error) {
    throw std::runtime_error(fmt::format("{}: {} {}", origin, name, error.what()));
  }
  ++change_count;
  parameter.origin = origin;
  parameter.setting = nullptr;
  if (parameter.domain.is_textual())
    parameter.declaration->text =
        registry().changed_texts.emplace_back(parameter.value.text).c_str();
  else
    parameter.declaration->number = parameter.value.number;
}

bool disregard_if_advisory(const std::string &name, const std::string &fault) {
  Parameter &parameter = registry().parameters.at(name);
  if (parameter.setting == nullptr || !parameter.setting->is_advisory) return false;
  registry().settings[parameter.setting - registry().settings.data()].fault = fault;
  change(name, parameter.domain.format(parameter.initial), "");
  return true;
}

void note_contender(const std::string &owner) { registry().contenders.push_back(owner); }

std::string unanimous_values() {
  std::string lines;
  for (const auto &[name, parameter] : parameters())
    if (parameter.unanimous && parameter.value != parameter.initial &&
        contains(registry().contenders, parameter.owner))
      lines += fmt::format("{}={}\n", name, parameter.domain.format(parameter.value));
  return lines;
}

Texts remarks_on_open_mpi_variables() {
  Texts remarks;
  for (const Setting &setting : settings())
    if (setting.is_advisory && !setting.fault.empty())
      remarks.push_back("passed over: " + setting.fault);
  return remarks;
}

const std::map<std::string, Parameter, std::less<>> &parameters() { return registry().parameters; }
const std::vector<Setting> &settings() { return registry().settings; }

} // namespace weft::params

using namespace weft::params;

void weft_declare_param(weft_scope *scope, weft_param *param) { declare(*scope, *param); }
