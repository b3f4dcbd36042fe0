// The mistakes that the checker knows, by the names under which users meet them.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace weft::check {

enum class Check : std::uint32_t {
  type_mismatch,
  collective_mismatch,
  unreceived_message,
  incomplete_request,
  changed_buffer,
  overlapping_buffers,
  needs_buffering,
  conflicting_access,
  unfinished_epoch,
  nested_epoch,
  message_race,
  freed_receive,
  leak,
  polling_deadlock,
};

struct CheckInfo {
  std::string_view name;
  bool is_error; // A warning leaves the exit status alone.
  std::string_view advice;
};

constexpr std::array<CheckInfo, 14> checks{{
    {"type-mismatch", true, "Send and receive the same types, in the same order."},
    {"collective-mismatch", true,
     "All ranks must make the same collective calls in the same order, with arguments that agree."},
    {"unreceived-message", true,
     "Receive it before MPI_Finalize, or check its destination, tag and communicator."},
    {"incomplete-request", true, "Complete it with MPI_Wait or MPI_Test before MPI_Finalize."},
    {"changed-buffer", true,
     "Leave the buffer alone until the operation is complete, or send a copy."},
    {"overlapping-buffers", true,
     "Give each operation its own memory, or complete the first before starting the second."},
    {"needs-buffering", true,
     "It may hang with longer messages or another MPI. Post receives first, or use MPI_Sendrecv."},
    {"conflicting-access", true,
     "Put a fence, a flush or an exclusive lock between the two, or make both accumulates."},
    {"unfinished-epoch", true, "End the epoch with MPI_Win_fence before freeing the window."},
    {"nested-epoch", false,
     "Drop the lock, or pass MPI_MODE_NOSUCCEED to that fence, or replace it with MPI_Barrier."},
    {"message-race", false,
     "If it does, the second may wait for ever. Use different tags, or name the first's source."},
    {"freed-receive", false,
     "Wait for it or cancel it, or the program cannot know when its buffer is written."},
    {"leak", false, "Free it before MPI_Finalize."},
    {"polling-deadlock", true, ""}, // mpiexec reports it.
}};

inline const CheckInfo &info_of(Check check) { return checks.at(static_cast<std::size_t>(check)); }

// Whether the user wants it; see component.cpp.
bool is_enabled(Check check);

} // namespace weft::check
