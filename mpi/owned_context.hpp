// A context of the pml that closes with its owner.
#pragma once

#include "framework/job/instance.hpp"

#include <memory>

#pragma GCC visibility push(default)
namespace weft::mpi {

struct CloseContext {
  void operator()(weft_context *context) const { instance::pml().close_context(context); }
};

using OwnedContext = std::unique_ptr<weft_context, CloseContext>;

} // namespace weft::mpi
#pragma GCC visibility pop
