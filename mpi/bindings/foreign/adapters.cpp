#include "mpi/bindings/foreign/adapters.hpp"

namespace weft::mpi::abi::adapted {
namespace {

void translate_in_place(Family family, int *numbers, Count size) {
  for (int &number : std::span(numbers, size)) number = outward(family, number);
}

// Does MPI_Type_get_contents through `call`, which takes the array for the datatypes, and
// translates the constants among the integers.
int contents(MPI_Datatype type, int *integers, Datatype *types, Count type_room, auto call) {
  Count size = 0, type_count = 0, unused = 0;
  int combiner = MPI_COMBINER_NAMED;
  if (find(Kind::datatype, type) != nullptr)
    calls::Type_get_envelope_c(type, &size, &unused, &unused, &type_count, &combiner);
  const int code = call(Results<AsHandle<Kind::datatype>>(types, std::min(type_room, type_count)));
  if (code != MPI_SUCCESS) return code;

  // The array's order is the last integer. In a distributed array, the distributions, their
  // arguments and the process grid come before it.
  if (combiner == MPI_COMBINER_SUBARRAY || combiner == MPI_COMBINER_DARRAY)
    translate_in_place(family::order, integers + size - 1, 1);
  if (combiner == MPI_COMBINER_DARRAY) {
    const Count dimensions = integers[2];
    translate_in_place(family::distribution, integers + size - 1 - 3 * dimensions, dimensions);
    translate_in_place(family::darg, integers + size - 1 - 2 * dimensions, dimensions);
  }
  return code;
}

} // namespace

std::string whole_key(MPI_Info info, const char *key) {
  if (key == nullptr || std::strlen(key) != max_info_key - 1) return {};
  int count = 0;
  if (find(Kind::info, info) != nullptr) calls::Info_get_nkeys(info, &count);
  std::string whole;
  for (int index = 0; index < count; ++index) {
    char other[MPI_MAX_INFO_KEY];
    calls::Info_get_nthkey(info, index, other);
    if (std::strcmp(other, key) == 0) return {};
    if (whole.empty() && std::string_view(other).starts_with(key)) whole = other;
  }
  return whole;
}

int split_type(decltype(calls::Comm_split_type) call, MPI_Comm comm, int type, int key,
               MPI_Info info, MPI_Comm *made) {
  // From OMPI_COMM_TYPE_HWTHREAD, which is 1, to OMPI_COMM_TYPE_HOST.
  static constexpr std::array parts{"PU",      "Core",     "L1Cache", "L2Cache", "L3Cache",
                                    "Package", "NUMANode", "Machine", "Machine"};
  if (!is_open_mpi || type < 1 || type > std::ssize(parts))
    return call(comm, type, key, info, made);
  MPI_Info guide = MPI_INFO_NULL;
  int code = info == MPI_INFO_NULL ? calls::Info_create(&guide) : calls::Info_dup(info, &guide);
  if (code != MPI_SUCCESS) return code;
  calls::Info_set(guide, "mpi_hw_resource_type", parts[type - 1]);
  code = call(comm, MPI_COMM_TYPE_HW_GUIDED, key, guide, made);
  calls::Info_free(&guide);
  return code;
}

int neighbors(decltype(calls::Dist_graph_neighbors) call, MPI_Comm comm, int source_room,
              int *sources, int *source_weights, int destination_room, int *destinations,
              int *destination_weights) {
  const int code = call(comm, source_room, sources, source_weights, destination_room, destinations,
                        destination_weights);
  if (code != MPI_SUCCESS) return code;
  int in_degree = 0, out_degree = 0, weighted = 0;
  calls::Dist_graph_neighbors_count(comm, &in_degree, &out_degree, &weighted);
  translate_in_place(family::rank, sources, std::min(source_room, in_degree));
  translate_in_place(family::rank, destinations, std::min(destination_room, out_degree));
  return code;
}

int type_contents(decltype(calls::Type_get_contents) call, MPI_Datatype type, int integer_room,
                  int address_room, int type_room, int *integers, MPI_Aint *addresses,
                  Datatype *types) {
  return contents(type, integers, types, type_room, [&](MPI_Datatype *standard) {
    return call(type, integer_room, address_room, type_room, integers, addresses, standard);
  });
}

int type_contents(decltype(calls::Type_get_contents_c) call, MPI_Datatype type, Count integer_room,
                  Count address_room, Count count_room, Count type_room, int *integers,
                  MPI_Aint *addresses, Count *counts, Datatype *types) {
  return contents(type, integers, types, type_room, [&](MPI_Datatype *standard) {
    return call(type, integer_room, address_room, count_room, type_room, integers, addresses,
                counts, standard);
  });
}

} // namespace weft::mpi::abi::adapted
