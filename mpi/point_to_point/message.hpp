#pragma once

#include "mpi/communicators/comm.hpp"

#pragma GCC visibility push(default)
namespace weft::mpi {

// A message that a matched probe has claimed. Both members are null in MPI_MESSAGE_NO_PROC.
class Message : public Object {
public:
  static constexpr Kind kind = Kind::message;

  Message(Ref<Comm> comm, weft_message *claim)
      : Object(kind), comm(std::move(comm)), claim(claim) {}

  const Ref<Comm> comm;
  weft_message *const claim;
};

} // namespace weft::mpi
#pragma GCC visibility pop
