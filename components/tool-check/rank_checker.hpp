// The checker's half on every rank: it watches the calls, finds what one rank can, and logs the
// rest.
#pragma once

#include "transfers.hpp"
#include "wildcard_pause.hpp"
#include "windows.hpp"

#include <pthread.h>

namespace weft::check {

class RankChecker {
public:
  explicit RankChecker(EventLog &log) : log_(log) {}

  // These are as in weft_tool.
  void enter(const weft_call &call);
  void collective(const weft_call &call, const weft_collective &collective);
  void leave(const weft_call &call);
  void finish();
  weft_remark remark(const weft_transfer &awaited) const;

private:
  void count_objects(const weft_call &call, const Procedure &procedure);

  EventLog &log_;
  PendingBuffers buffers_{log_};
  Races races_{log_};
  WildcardPause wildcard_pause_;
  Transfers transfers_{log_, buffers_, races_};
  CollectiveDescriber describer_{log_};
  Windows windows_{log_, buffers_};
  std::unordered_map<const weft_call *, CollectiveCall> collectives_; // Of the calls under way.

  struct Object {
    const char *kind;
    CallId made_by;
  };
  std::unordered_multimap<weft_object_id, Object> objects_; // A call may return the same one again.
  // Of the first call. In a program of sessions, another thread has opened this component.
  std::optional<pthread_t> first_thread_;
  bool is_threaded_ = false;
};

} // namespace weft::check
