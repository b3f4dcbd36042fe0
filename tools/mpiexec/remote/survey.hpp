// mpiexec cannot reach the ranks on other hosts. To ask them what they are doing, it has the engine
// start one short-lived process on each host.
#pragma once

#include "tools/mpiexec/event_loop.hpp"
#include "tools/mpiexec/remote/children.hpp"
#include "tools/mpiexec/remote/engines.hpp"
#include "tools/mpiexec/remote/roster.hpp"
#include "tools/status_client/client.hpp"

namespace weft::mpiexec {

// Followed by a job's key. Writes the answers of its ranks on this host, in frames.
inline constexpr std::string_view ask_ranks_flag = "--ask-ranks";
void ask_ranks(const Words &arguments);

class Survey {
public:
  using Handler = std::function<void(const std::vector<status::Reply> &)>;

  Survey(EventLoop &loop, Children &children, const EnginePlan &plan, const Roster &roster)
      : loop_(loop), children_(children), plan_(plan), roster_(roster) {}

  // From now on ranks can be asked, and weft_status on this host finds the job. It takes the
  // engine's name for the job.
  void open(std::string_view job_name);

  // The handler gets the replies in order of rank, without those of hosts that do not answer in
  // time. All are taken after this call.
  void ask(Handler on_replies);

private:
  void start();
  void finish(const Children::Result &result);
  void serve_status_tools();

  EventLoop &loop_;
  Children &children_;
  const EnginePlan &plan_;
  const Roster &roster_;
  std::string key_;
  Descriptor listener_;
  pid_t run_ = 0;                                 // Of the engine, while it lasts.
  std::vector<Handler> served_now_, served_next_; // By this run, and by the one after it.
};

} // namespace weft::mpiexec
