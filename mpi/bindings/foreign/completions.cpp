#include "mpi/bindings/foreign/completions.hpp"

namespace weft::mpi::abi {

void fields::write_some(Status &to, const MPI_Status &from) {
  if (from.MPI_SOURCE != untouched) to.MPI_SOURCE = outward(family::rank, from.MPI_SOURCE);
  if (from.MPI_TAG != untouched) to.MPI_TAG = outward(family::tag, from.MPI_TAG);
  if (from.MPI_ERROR != untouched) to.MPI_ERROR = outward_code(from.MPI_ERROR);
  if (detail_of(from).size_bytes != untouched_size) store_detail(to, detail_of(from));
}

StatusUpdate::StatusUpdate(Status *outer) : StatusInput(outer), outer_(outer) {
  inner_.MPI_SOURCE = inner_.MPI_TAG = inner_.MPI_ERROR = fields::untouched;
}

StatusUpdate::~StatusUpdate() {
  if (!given_) return;
  fields::write_some(*outer_, inner_);
  store_detail(*outer_, detail_of(inner_));
}

} // namespace weft::mpi::abi
