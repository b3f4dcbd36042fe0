// A tool's callbacks. They run with the lock held, so no two ever run at once.
#pragma once

#include "mpi/callbacks.hpp"

#pragma GCC visibility push(default)
namespace weft::mpi::tools {

template <class Signature> struct ToolCallback;

template <class... Arguments>
struct ToolCallback<void(Arguments...)> : Callback<void(Arguments...), Threads::excluded> {
  using Function = void (*)(Arguments...);
  using Trampoline = void (*)(ProgramFunction, Arguments...);

  // A null function makes an empty callback. Only other ABIs need a trampoline of their own.
  ToolCallback(Trampoline abi_trampoline, ProgramFunction stored) {
    this->trampoline = stored != nullptr ? abi_trampoline : nullptr;
    this->function = stored;
  }
  ToolCallback(Function plain = nullptr)
      : ToolCallback(call_plainly, reinterpret_cast<ProgramFunction>(plain)) {}

private:
  static void call_plainly(ProgramFunction stored, Arguments... arguments) {
    reinterpret_cast<Function>(stored)(arguments...);
  }
};

using EventCallback = ToolCallback<MPI_T_event_cb_function>;
using FreeCallback = ToolCallback<MPI_T_event_free_cb_function>;
using DroppedCallback = ToolCallback<MPI_T_event_dropped_cb_function>;

} // namespace weft::mpi::tools
#pragma GCC visibility pop
