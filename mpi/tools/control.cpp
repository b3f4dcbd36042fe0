// Control variables: the parameters.
#include "framework/base/loader/kinds.hpp"
#include "framework/base/loader/selection.hpp"
#include "mpi/tools/api.hpp"
#include "mpi/tools/catalog.hpp"
#include "mpi/tools/lifetime.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace weft::mpi::tools {
namespace {

using params::Parameter;

constexpr const char *origin = "MPI_T_cvar_write";

// The limit includes the terminator. A handle's count must cover whatever is written later.
constexpr std::size_t longest_written_text = 4096;

struct Control {
  const ControlVariable *variable;
  int count;
};
using Controls = HandleTable<MPI_T_cvar_handle, Control>;

// Sizes are in bytes, and durations in nanoseconds.
MPI_Datatype datatype_of(const ControlVariable &variable) {
  const params::Domain &domain = variable.declared->domain;
  if (variable.enumeration != MPI_T_ENUM_NULL) return MPI_INT;
  if (domain.is_textual()) return MPI_CHAR;
  if (domain.type() != WEFT_PARAM_INTEGER) return MPI_UNSIGNED_LONG_LONG;
  return domain.fits_int() ? MPI_INT : MPI_COUNT;
}

std::string description_of(const Parameter &parameter) {
  const weft_param_type type = parameter.domain.type();
  const char *unit = "";
  if (type == WEFT_PARAM_BYTES) unit = ", in bytes";
  if (type == WEFT_PARAM_DURATION) unit = ", in nanoseconds";
  if (type == WEFT_PARAM_LIST) unit = ", with commas";
  return fmt::format("{} ({}{})", parameter.help, parameter.domain.summary(), unit);
}

const params::Texts &items_of(const ControlVariable &variable) {
  return the<Catalog>().enumerations[variable.enumeration].items;
}

int as_int(const ControlVariable &variable) {
  const Parameter &parameter = *variable.declared;
  if (!parameter.domain.is_textual()) return static_cast<int>(parameter.value.number);
  const params::Texts &items = items_of(variable);
  return static_cast<int>(std::find(items.begin(), items.end(), parameter.value.text) -
                          items.begin());
}

// The program's value as a user would write it, so that one parser judges both.
std::string as_written(const Control &control, const void *buffer) {
  const ControlVariable &variable = *control.variable;
  const Parameter &parameter = *variable.declared;
  if (datatype_of(variable) == MPI_CHAR) {
    const auto *text = static_cast<const char *>(required(buffer));
    std::string written(text, strnlen(text, control.count));
    if (written.size() >= longest_written_text && written != parameter.value.text)
      throw std::runtime_error(fmt::format("{}: {} takes at most {} characters", origin,
                                           parameter.name, longest_written_text - 1));
    return written;
  }
  if (datatype_of(variable) != MPI_INT)
    return fmt::format("{}{}", load_value<std::int64_t>(buffer),
                       parameter.domain.type() == WEFT_PARAM_DURATION ? "ns" : "");
  const int number = load_value<int>(buffer);
  const bool is_item = variable.enumeration != MPI_T_ENUM_NULL && number >= 0 &&
                       std::cmp_less(number, items_of(variable).size());
  return is_item ? items_of(variable)[number] : std::to_string(number);
}

// Refuses a bad list of components now. Otherwise a misspelt name would end the job at start-up.
void check_selection(Parameter proposed, const std::string &text) {
  if (loader::find_kind(proposed.name) == nullptr) return;
  proposed.value = proposed.domain.parse(text).value();
  proposed.origin = origin;
  const params::Texts faults = loader::Selection(proposed).faults();
  if (!faults.empty()) throw std::runtime_error(faults.front());
}

} // namespace

void cvar_get_num(int *num_cvar) { set_output(required(num_cvar), the<Catalog>().controls.size()); }

void cvar_get_info(int cvar_index, char *name, int *name_len, int *verbosity,
                   MPI_Datatype *datatype, MPI_T_enum *enumtype, char *desc, int *desc_len,
                   int *bind, int *scope) {
  const ControlVariable &variable = at(the<Catalog>().controls, cvar_index);
  set_text_output(name, name_len, variable.declared->name);
  set_text_output(desc, desc_len, description_of(*variable.declared));
  set_output(verbosity, verbosity_of(*variable.declared));
  set_output(datatype, datatype_of(variable));
  set_output(enumtype, variable.enumeration);
  set_output(bind, MPI_T_BIND_NO_OBJECT);
  set_output(scope, variable.scope);
}

void cvar_get_index(const char *name, int *cvar_index) {
  std::string own_name = required(name);
  for (const auto &[other_name, parameter] : params::parameters())
    if (params::contains(parameter.aliases, name)) own_name = other_name;
  *required(cvar_index) = index_of(the<Catalog>().controls, own_name);
}

void cvar_handle_alloc(int cvar_index, void * /*obj_handle*/, MPI_T_cvar_handle *handle,
                       int *count) {
  const ControlVariable &variable = at(the<Catalog>().controls, cvar_index);
  const std::size_t text_size =
      std::max(variable.declared->value.text.size() + 1, longest_written_text);
  *required(count) = datatype_of(variable) == MPI_CHAR ? static_cast<int>(text_size) : 1;
  required(handle);
  *handle = the<Controls>().add(Control{&variable, *count});
}

void cvar_handle_free(MPI_T_cvar_handle *handle) { the<Controls>().free(*required(handle)); }

void cvar_read(MPI_T_cvar_handle handle, void *buf) {
  Control control = the<Controls>()[handle];
  const ControlVariable &variable = *control.variable;
  const params::Value &value = variable.declared->value;
  if (datatype_of(variable) == MPI_CHAR)
    set_text_output(static_cast<char *>(required(buf)), &control.count, value.text);
  else if (datatype_of(variable) == MPI_INT)
    store_value(buf, as_int(variable));
  else
    store_value(buf, value.number);
}

void cvar_write(MPI_T_cvar_handle handle, const void *buf) {
  const Control &control = the<Controls>()[handle];
  const Parameter &parameter = *control.variable->declared;
  if (!can_change(parameter)) refuse(MPI_T_ERR_CVAR_SET_NEVER);
  const std::string text = as_written(control, buf);
  check_selection(parameter, text);
  params::change(parameter.name, text, origin);
}

void free_control_handles() { the<Controls>().clear(); }

} // namespace weft::mpi::tools
