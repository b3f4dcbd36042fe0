// Adapters for the procedures whose arguments cannot be translated one by one. An entry point
// passes its call, and the arguments that it has translated, to one of these.
#pragma once

#include "mpi/bindings/calls.hpp"
#include "mpi/bindings/foreign/arguments.hpp"
#include "mpi/bindings/foreign/removed.hpp"

#include <cstdio>
#include <string_view>

namespace weft::mpi::abi::adapted {

inline constexpr bool is_open_mpi = std::string_view(title) == "Open MPI";

// Reports no version, because programs take a library that has one to use the standard ABI.
inline int abi_version(auto call, int *major, int *minor) {
  const int code = call(major, minor);
  if (code == MPI_SUCCESS) *major = *minor = -1;
  return code;
}

// Open MPI's header is that of MPI-3.1. A program that hears of a later version goes on to use
// constants which that header lacks.
inline int version(auto call, int *major, int *minor) {
  const int code = call(major, minor);
  if (code == MPI_SUCCESS && is_open_mpi) {
    *major = 3;
    *minor = 1;
  }
  return code;
}

// Open MPI's ABI gets no information. Which of Fortran's optional types its header names depends on
// how it was configured, which Weft cannot know.
inline int fortran_info(auto call, MPI_Info *info) {
  if (!is_open_mpi || info == nullptr) return call(info);
  *info = MPI_INFO_NULL;
  return MPI_SUCCESS;
}

inline int library_version(auto call, char *version, int *length) {
  const int code = call(version, length);
  if (code == MPI_SUCCESS)
    *length = std::snprintf(version, max_library_version_string, "Weft %s, MPI %d.%d, %s ABI",
                            PACKAGE_VERSION, MPI_VERSION, MPI_SUBVERSION, title);
  return code;
}

// Open MPI 5 lists MPI_ERR_PROC_FAILED, its _PENDING and MPI_ERR_REVOKED among the standard's
// classes. Weft never returns them, but programs go through the whole list.
inline bool is_fault_class(int code) { return is_open_mpi && code >= 75 && code <= 77; }

inline int error_class(auto call, int errorcode, int *its_class) {
  if (!is_fault_class(errorcode) || its_class == nullptr) return call(errorcode, its_class);
  *its_class = errorcode;
  return MPI_SUCCESS;
}

inline int error_string(auto call, int errorcode, char *text, int *length) {
  return call(is_fault_class(errorcode) ? MPI_ERR_PROC_ABORTED : with_latest_detail(errorcode),
              text, length);
}

inline int get_attribute(auto call, auto owner, int keyval, void *value, int *flag) {
  const int code = call(owner, keyval, value, flag);
  auto *address = static_cast<const int **>(value);
  if (code == MPI_SUCCESS && *flag != 0) *address = outward_attribute(keyval, *address);
  return code;
}

// The core allows longer info keys than Open MPI's programs have room for. If `key` is the
// shortened form of a key in `info`, returns that whole key. Otherwise returns an empty string.
std::string whole_key(MPI_Info info, const char *key);

template <class... Rest> int with_key(auto call, MPI_Info info, const char *key, Rest &&...rest) {
  const std::string whole = whole_key(info, key);
  return call(info, whole.empty() ? key : whole.c_str(), rest...);
}

// Also takes Open MPI's own split types, of which there is one for each part of a host.
int split_type(decltype(calls::Comm_split_type) call, MPI_Comm comm, int type, int key,
               MPI_Info info, MPI_Comm *made);

// These three get the program's arrays untranslated, and translate only the entries that the call
// fills. The arrays may be far longer.
int neighbors(decltype(calls::Dist_graph_neighbors) call, MPI_Comm comm, int source_room,
              int *sources, int *source_weights, int destination_room, int *destinations,
              int *destination_weights);
int type_contents(decltype(calls::Type_get_contents) call, MPI_Datatype type, int integer_room,
                  int address_room, int type_room, int *integers, MPI_Aint *addresses,
                  Datatype *types);
int type_contents(decltype(calls::Type_get_contents_c) call, MPI_Datatype type, Count integer_room,
                  Count address_room, Count count_room, Count type_room, int *integers,
                  MPI_Aint *addresses, Count *counts, Datatype *types);

// MPICH still allows MPI_LB and MPI_UB in this constructor.
inline int create_struct(auto call, int count, const int *lengths, const MPI_Aint *displacements,
                         HandleArray types, MPI_Datatype *made) {
  bool marked = false;
  for (int index = 0; index < count && types.array != nullptr; ++index)
    marked |= is_bound_marker(types.at(types.array, index));
  return (marked ? calls::Type_struct : call)(count, lengths, displacements, types, made);
}

// Translates the object's handle only if the event is bound to a communicator. No event is bound to
// anything else, and the handle of an unbound one may hold anything.
template <auto describe, class... Rest>
int event_handle_alloc(auto call, int event, void *handle, Rest &&...rest) {
  int bind = MPI_T_BIND_NO_OBJECT;
  describe(event, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr,
           nullptr, &bind);
  if (bind != MPI_T_BIND_MPI_COMM || handle == nullptr) return call(event, nullptr, rest...);
  MPI_Comm comm = AsHandle<Kind::comm>::inward(*static_cast<Comm *>(handle));
  return call(event, &comm, rest...);
}

} // namespace weft::mpi::abi::adapted
