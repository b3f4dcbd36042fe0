// What a program can ask about the binary interface.
#include "mpi/datatypes/datatype.hpp"
#include "mpi/environment/api.hpp"

#include <bit>
#include <cstring>

namespace weft::mpi {
namespace {

struct FortranType {
  const char *name;
  MPI_Datatype handle;
};

[[noreturn]] void fail_fortran_is_fixed() {
  fail(MPI_ERR_ABI, "Fortran's types are fixed when Weft is built; MPI_Abi_get_fortran_info and "
                    "MPI_Abi_get_fortran_booleans describe them");
}

} // namespace

Ref<Info> abi_get_info() {
  Ref<Info> info = make<Info>();
  info->set("mpi_aint_size", std::to_string(sizeof(MPI_Aint)));
  info->set("mpi_count_size", std::to_string(sizeof(MPI_Count)));
  info->set("mpi_offset_size", std::to_string(sizeof(MPI_Offset)));
  return info;
}

Ref<Info> abi_get_fortran_info() {
  const FortranType always[] = {{"logical", MPI_LOGICAL},
                                {"integer", MPI_INTEGER},
                                {"real", MPI_REAL},
                                {"double_precision", MPI_DOUBLE_PRECISION}};
  const FortranType optional[] = {{"logical1", MPI_LOGICAL1},
                                  {"logical2", MPI_LOGICAL2},
                                  {"logical4", MPI_LOGICAL4},
                                  {"logical8", MPI_LOGICAL8},
                                  {"logical16", MPI_LOGICAL16},
                                  {"integer1", MPI_INTEGER1},
                                  {"integer2", MPI_INTEGER2},
                                  {"integer4", MPI_INTEGER4},
                                  {"integer8", MPI_INTEGER8},
                                  {"integer16", MPI_INTEGER16},
                                  {"real2", MPI_REAL2},
                                  {"real4", MPI_REAL4},
                                  {"real8", MPI_REAL8},
                                  {"real16", MPI_REAL16},
                                  {"complex4", MPI_COMPLEX4},
                                  {"complex8", MPI_COMPLEX8},
                                  {"complex16", MPI_COMPLEX16},
                                  {"complex32", MPI_COMPLEX32},
                                  {"double_complex", MPI_DOUBLE_COMPLEX}};

  Ref<Info> info = make<Info>();
  for (const auto &[name, handle] : always)
    info->set(fmt::format("mpi_{}_size", name),
              std::to_string(checked<Datatype>(handle, name).layout().size));
  for (const auto &[name, handle] : optional)
    info->set(fmt::format("mpi_{}_supported", name),
              find<Datatype>(handle) != nullptr ? "true" : "false");
  return info;
}

// Fortran's true and false are the integers 1 and 0, as in C.
bool abi_get_fortran_booleans(int logical_size, void *logical_true, void *logical_false) {
  constexpr int largest_size = 16;
  if (logical_size > largest_size || !std::has_single_bit(static_cast<unsigned>(logical_size)))
    fail(MPI_ERR_ARG, "logical_size is {}, but must be 1, 2, 4, 8 or 16", logical_size);
  std::memset(not_null(logical_false, "logical_false"), 0, logical_size);
  std::memset(not_null(logical_true, "logical_true"), 0, logical_size);
  const int lowest_byte = std::endian::native == std::endian::little ? 0 : logical_size - 1;
  static_cast<char *>(logical_true)[lowest_byte] = 1;
  return true;
}

void abi_set_fortran_info(Info & /*info*/) { fail_fortran_is_fixed(); }

void abi_set_fortran_booleans(int /*logical_size*/, void * /*logical_true*/,
                              void * /*logical_false*/) {
  fail_fortran_is_fixed();
}

} // namespace weft::mpi
