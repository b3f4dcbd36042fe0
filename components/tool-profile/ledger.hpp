// Counts the messages and bytes of this rank's calls, exactly. Bytes sent belong to the call that
// starts the operation. So do bytes received, although only its completion tells how many they are.
#pragma once

#include "sites.hpp"
#include "tracer.hpp"
#include "traffic.hpp"

#include <memory>

namespace weft::profile {

class Ledger {
public:
  // `tracer` may be null.
  explicit Ledger(Tracer *tracer) : tracer_(tracer) {}

  // Calls that are not recorded must be told too, since their requests may outlast the pause.
  void take_collective(const weft_call &call, const weft_collective &collective, CallSite &site,
                       bool is_recorded);
  // For a call that has succeeded. Returns whose data it has moved: a rank, `everyone` or `anyone`.
  weft_peer take_call(const weft_call &call, CallSite &site, bool is_recorded);

  // The rank that a test or probe has looked for in vain.
  weft_peer awaited_by(const weft_call &call);

  void add_to(Snapshot &snapshot) const;

private:
  // For receives from any source, and for persistent collectives.
  struct Extra {
    std::vector<weft_peer> members; // Of the communicator, which the program may free meanwhile.
    CollectiveData collective;
  };

  // A request, or a message that a probe has matched.
  struct Operation {
    Envelope to, from; // With no peer, there is no such side, unless the source is a wildcard.
    std::uint64_t bytes_sent = 0;
    CallSite *site = nullptr; // That started it; null if that was not recorded.
    std::int64_t order = 0;
    bool receives = false, is_active = false, is_persistent = false;
    std::shared_ptr<const Extra> extra;
  };

  static std::uintptr_t hash_of(weft_object_id id) { return id; }

  void describe(Operation &operation, const weft_call &call, const CallSite &site);
  std::shared_ptr<const Extra> members_of(const weft_context &context);
  void start(Operation &operation, CallSite *site);
  weft_peer complete(Operation &operation, const weft_completion &completion, bool is_recorded);
  weft_peer take_requests(const weft_call &call, CallSite &site, bool is_recorded);
  weft_peer take_probe(const weft_call &call);
  weft_peer take_matched_receive(const weft_call &call, CallSite &site, bool is_recorded);
  weft_peer take_blocking(const weft_call &call, CallSite *site);
  weft_peer take_nonblocking(const weft_call &call, CallSite &site, bool is_recorded);
  weft_peer take_other(const weft_call &call, CallSite &site, bool is_recorded);
  void enter_collective(weft_object_id request, const CallSite &site);
  // A null `site` stands for a call that is not recorded.
  void count_send(const Envelope &to, std::uint64_t bytes, CallSite *site);
  void count_receive(std::uint64_t bytes, CallSite *site);
  void count(const CollectiveData &data, CallSite &site);

  Tracer *tracer_;
  Traffic traffic_;
  FlatMap<weft_object_id, Operation, hash_of> operations_;
  std::int64_t receives_posted_ = 0;
  std::uint64_t messages_received_ = 0;
  CollectiveData latest_collective_;
  std::map<std::uint64_t, std::shared_ptr<const Extra>> members_; // By context.
};

} // namespace weft::profile
