// Follows this rank's calls, and accounts for their time.
//
// Every moment counts once in the timeline. A call's time is also charged to its site, less that
// of calls which its callbacks make. The calls of several threads may overlap, so the sites' times
// can add up to more than the rank's.
#pragma once

#include "clock.hpp"
#include "ledger.hpp"

#include <optional>

namespace weft::profile {

class Recorder {
public:
  // With no `trace_records`, there is no trace.
  Recorder(std::size_t trace_records, bool is_paused);

  // Calls that come before this one count, but are no part of the rank's time.
  void begin(std::int64_t origin_ns);

  // These are the functions of weft_tool.
  void enter(const weft_call &call);
  void collective(const weft_call &call, const weft_collective &collective);
  void waiting(weft_waiter &waiter, bool was_idle);
  void leave(const weft_call &call);
  void set_paused(bool is_paused);

  // Includes what unfinished calls have taken so far.
  Snapshot take_snapshot();

private:
  // What a waiting call lacked when that was last looked at.
  struct Need {
    enum class Kind : std::uint8_t { none, copy, other, send, rendezvous } kind = Kind::none;
    weft_peer peer = anyone;

    // Otherwise it waits only for bytes that are under way, or for no rank at all.
    bool is_for_a_rank() const { return kind >= Kind::other; }
  };

  struct OpenCall {
    OpenCall(const weft_call &call, CallSite &site, std::int64_t now_ns)
        : call(&call), site(&site), start_ns(now_ns), charged_ns(now_ns) {}

    const weft_call *call;
    CallSite *site;
    pthread_t thread = pthread_self();
    std::int64_t start_ns;
    std::int64_t charged_ns; // The site has been charged the call's time up to here.
    std::int64_t next_look_ns = 0;
    std::int64_t wildcard_idle_ns = 0; // For any source; the call's end tells which it was.
    Need need;
    bool is_outer = false; // Its thread is in a nested call.
  };

  Sample activity() const;
  OpenCall *innermost_call();
  void charge(OpenCall &open, std::int64_t now_ns, Need need);
  int look_at_needs(OpenCall &open, weft_waiter &waiter);
  Need need_of(const weft_need &need, const CallSite &site);
  void enter_beside_others(std::int64_t now_ns);
  void leave_beside_others(OpenCall &open, std::int64_t now_ns);

  Clock clock_;
  Timeline timeline_;
  Sites sites_;
  std::optional<Tracer> tracer_;
  Ledger ledger_;
  std::vector<OpenCall> open_; // Those that are recorded.
  bool is_paused_, has_overlapping_calls_ = false;

  // The latest call, if it was a test that found nothing.
  CallSite *empty_test_site_ = nullptr;
  weft_peer empty_test_peer_ = anyone;
  std::int64_t testing_since_ns_ = 0; // The start of the first such test in a row.

  std::int64_t origin_ns_ = 0, copy_wait_ns_ = 0;
  std::uint64_t largest_rendezvous_ = 0;
  const char *rendezvous_transport_ = "";
};

} // namespace weft::profile
