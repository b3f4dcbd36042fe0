// Follows this rank's sends, receives and collectives, and their requests, from start to
// completion.
#pragma once

#include "collectives.hpp"
#include "pending_buffers.hpp"
#include "procedures.hpp"
#include "races.hpp"
#include "receive_order.hpp"

namespace weft::check {

class Transfers {
public:
  Transfers(EventLog &log, PendingBuffers &buffers, Races &races)
      : log_(log), buffers_(buffers), races_(races) {}

  // For a call that has returned. `collective` is that of the call, if any. The buffers of an
  // access to a window are pending already, as `access`.
  void leave(const weft_call &call, const Procedure &procedure,
             std::optional<CollectiveCall> collective, PendingBuffers::Id access);
  void finish();

private:
  using TypeReference = std::unique_ptr<weft_type, Deleter<weft_type_release>>;
  struct Receive {
    ReceiveOrder::Pattern pattern;
    // A request keeps its communicator alive only until it is complete, so wildcards need a copy.
    std::shared_ptr<const std::vector<weft_peer>> peers;
    bool is_nondeterministic;
    TypeReference type;
    std::int64_t count;
    Position position;
  };
  // All that one call has started, or that one request stands for.
  struct Operation {
    CallId call;
    std::optional<Sent> send;
    std::optional<Receive> receive;
    std::optional<Position> collective;
    BufferUses uses;
    PendingBuffers::Id buffers = 0;
    bool is_persistent = false, is_buffered = false, is_active = false, is_cancelled = false;
  };

  Operation describe(const weft_call &call, const Procedure &procedure);
  Receive receive_of(const weft_call &call);
  void note_probe(const weft_call &call, const Procedure &procedure);
  void start(Operation &operation, bool is_nonblocking);
  void complete(Operation &operation, const weft_completion &completion, CallId call,
                bool has_waited);
  void abandon(Operation &operation);
  void update_requests(const weft_call &call, const Procedure &procedure);

  EventLog &log_;
  PendingBuffers &buffers_;
  Races &races_;
  ReceiveOrder order_{log_};
  Position next_position_ = 0;
  std::unordered_map<weft_object_id, Operation> requests_;
  std::unordered_map<weft_object_id, Receive> probed_; // By message, until that is received.
  std::unordered_map<std::uint64_t, std::shared_ptr<const std::vector<weft_peer>>> peers_;
  // Since its last blocking collective, the rank has learned something that depends on timing, such
  // as which message came first. In another run it might have gone on differently.
  bool is_nondeterministic_ = false;
};

} // namespace weft::check
