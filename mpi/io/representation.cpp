#include "mpi/io/representation.hpp"

#include "mpi/datatypes/bottom_up.hpp"
#include "mpi/io/api.hpp"

#include <list>

namespace weft::mpi {
namespace {

using Form = Representation::Form;

std::list<Representation> &representations() {
  static auto &all = *new std::list<Representation>{
      {"native", Form::native}, {"internal", Form::native}, {"external32", Form::external32}};
  return all;
}

Representation *find_representation(std::string_view name) {
  for (Representation &each : representations())
    if (each.name() == name) return &each;
  return nullptr;
}

} // namespace

Representation &Representation::named(std::string_view name) {
  Representation *found = find_representation(name);
  if (found == nullptr)
    fail(MPI_ERR_UNSUPPORTED_DATAREP,
         "datarep is \"{}\", which is not native, internal or external32, and was not registered",
         name);
  return *found;
}

bool Representation::converts(bool writes) const {
  return form_ == Form::external32 ||
         static_cast<bool>(writes ? functions_.write : functions_.read);
}

Count Representation::size_of(const BasicType &scalar) {
  if (form_ == Form::native) return scalar.size;
  if (form_ == Form::external32) return scalar.external_size;
  if (const auto known = known_sizes_.find(&scalar); known != known_sizes_.end())
    return known->second;

  Count size = 0;
  if (const int code = functions_.extent(mpi::named(scalar.handle), size, functions_.extra_state))
    fail(MPI_ERR_CONVERSION, "the extent function of datarep \"{}\" returned {} for {}", name_,
         code, scalar.name);
  if (size <= 0)
    fail(size == MPI_UNDEFINED ? MPI_ERR_VALUE_TOO_LARGE : MPI_ERR_CONVERSION,
         "the extent function of datarep \"{}\" gave {} an extent of {}", name_, scalar.name, size);
  return known_sizes_[&scalar] = size;
}

Count Representation::size_of(const Datatype &type) {
  if (form_ == Form::native || type.size() == 0) return type.size();
  if (form_ == Form::external32) return type.external_size();
  return bottom_up<Count>(
      type,
      [](const Datatype &each, auto visit) {
        for (const Member &member : each.members()) visit(*member.type);
      },
      [this](const Datatype &each, const auto &sizes) {
        Count total = each.members().empty() ? size_of(*each.basic()) : 0;
        for (const Member &member : each.members())
          total = layout::checked_add(
              total, layout::checked_multiply(member.count, sizes.at(member.type)));
        return total;
      });
}

void register_datarep(std::string_view name, DatarepConversion read, DatarepConversion write,
                      DatarepExtent extent, void *extra_state) {
  if (name.empty() || name.size() >= MPI_MAX_DATAREP_STRING)
    fail(MPI_ERR_ARG, "datarep has {} characters, but must have 1 to {}", name.size(),
         MPI_MAX_DATAREP_STRING - 1);
  if (find_representation(name) != nullptr)
    fail(MPI_ERR_DUP_DATAREP, "datarep is \"{}\", which exists already", name);
  representations().push_back(
      {std::string(name), Form::programs, {read, write, extent, extra_state}});
}

} // namespace weft::mpi
