// The process's parameters: every declaration, joined to the settings that name it. Callers hold
// the lock, or have only one thread.
#pragma once

#include "framework/base/params/sources.hpp"
#include "framework/base/params/value.hpp"

#include <functional>
#include <map>

// Whose declarations are being made. Those inside libweft have no owner and carry full names.
struct weft_scope {
  weft::params::Texts owners; // "btl_x", and then the component's other names.
  std::string bad_setting;    // The first, since no exception may cross the component.
  std::string bad_declaration;

  std::string owner() const { return owners.empty() ? "" : owners.front(); }
};

#pragma GCC visibility push(default)
namespace weft::params {

struct Parameter {
  std::string name;
  Texts aliases;
  std::string owner; // "btl_x", or empty.
  std::string help;
  Domain domain;
  bool unanimous = false;
  bool live = false;
  Value initial;
  Value value;
  std::string origin;               // Of the value; empty for the default.
  const Setting *setting = nullptr; // That gave the value, if any.
  weft_param *declaration = nullptr;
};

// Reads every source and gives the framework's own Params, which carry their full names, their
// values. Does nothing the second time. Throws std::runtime_error naming file, line and cause.
void load(const CommandLine &command_line = {});

// Sets a parameter for a tool. The caller makes sure that the parameter's owner has yet to read it
// or reads it at each use, and that a unanimous parameter stays the same on all ranks. Throws
// std::runtime_error with the cause if the value is bad.
void change(const std::string &name, std::string_view value, const std::string &origin = "a tool");

// Records a contender: a component, such as "btl_x", that the job has loaded in order to use it.
// That tells it from the components that were loaded only so that a tool could list them.
void note_contender(const std::string &owner);

// The unanimous parameters of Weft and of the contenders that differ from their defaults, as sorted
// lines of "name=value".
std::string unanimous_values();

// If an advisory setting has given the parameter its value, restores the default, notes the fault
// and returns true. It is for faults that only the parameter's reader can find.
bool disregard_if_advisory(const std::string &name, const std::string &fault);

// A sentence for each advisory setting that names a parameter declared so far, and whose value
// Weft has passed over.
Texts remarks_on_open_mpi_variables();

// These stay in place until the process ends.
const std::map<std::string, Parameter, std::less<>> &parameters();
const std::vector<Setting> &settings();

} // namespace weft::params
#pragma GCC visibility pop
