#include "tools/mpiexec/remote/remote_job.hpp"

#include "framework/status/server.hpp"
#include "launch/supervisor.hpp"
#include "tools/mpiexec/deaths.hpp"
#include "tools/mpiexec/guard.hpp"
#include "tools/mpiexec/last_finding.hpp"
#include "tools/mpiexec/remote/deadlock_watch.hpp"
#include "tools/mpiexec/remote/engine_output.hpp"
#include "tools/mpiexec/remote/engine_process.hpp"
#include "tools/mpiexec/remote/host_probe.hpp"
#include "tools/mpiexec/remote/notes.hpp"
#include "tools/mpiexec/remote/partition_watch.hpp"
#include "tools/mpiexec/remote/roster.hpp"
#include "tools/mpiexec/remote/standard_input.hpp"
#include "tools/mpiexec/remote/survey.hpp"
#include "tools/mpiexec/signals.hpp"
#include "tools/mpiexec/stack_traces.hpp"
#include "tools/mpiexec/text.hpp"

#include <fmt/core.h>

namespace weft::mpiexec {
namespace {

using namespace std::chrono_literals;

constexpr auto tick = 1s;
// For the ranks' own supervisors to end them, and for the engine to notice.
constexpr auto allowance_for_ending = 3s;
// Notes from different hosts can overtake each other by this much.
constexpr auto wait_for_notes = 500ms;
constexpr auto wait_for_probes = 5s;

// The first failure decides the exit status and the message. A job is running, then ending until
// the engine has gone and any fault of a host has been found, then writing its last output.
class RemoteJob final : private Signals::Observer, private EngineOutput::Observer {
public:
  RemoteJob(const Options &options, const Placement &placement, const Origin &origin,
            const EnginePlan &plan, Descriptor signals)
      : options_(options), placement_(placement), origin_(origin), plan_(plan),
        signals_(loop_, std::move(signals), *this) {}

  [[noreturn]] void run() {
    if (options_.verbose) engine_output_.show_messages();
    start_engine();
    output_.start();
    if (tolerates_failures_ && !plan_.survives_its_own_processes)
      tell("weft: under Hydra, this job survives dead ranks and silent hosts, but not the killing "
           "of hydra_pmi_proxy or weft-rank");
    loop_.every(tick, [this] { look(); });
    if (options_.timeout) loop_.after(*options_.timeout, [this] { time_out(); });
    loop_.run();
    _exit(status_); // An output thread may never return.
  }

private:
  void start_engine() {
    Children::StandardStreams streams = engine_output_.open();
    streams[STDIN_FILENO] = input_.start(plan_.input_window);
    engine_.start(streams, [this](int status) { on_engine_exit(status); });
  }

  // ---- Notes ----

  void on_frame_from(int rank) override { roster_.hear_from(rank); }

  void on_note(int rank, const pmi::WireMessage &note) override {
    roster_.take(rank, note);
    const std::string_view command = note.command();
    if (command == "joined") survey_.open(note.decoded("job"));
    if (command == "input") input_.note_taken(note.number("bytes", 0));
    if (command == "tell") tell(note.decoded("text"));
    if (command == "failed")
      judge_rank(rank, notes::failure_in(note), note.number("interrupted", 0) != 0);
    if (command == "lost")
      partition_watch_.note_loss(rank, note.number("rank", 0), note.number("silent", 0) != 0);
    if (command == "left") partition_watch_.note_finalize(rank);
    // An engine kills all guards when a job that it has spawned fails, and says why itself.
    if (command == "orphaned" && !has_spawned_) note_orphan(rank);
    if (command == "joined" || command == "ended") check_first_fence();
    if (command == "ended") {
      output_.note_exit(rank, note.number("status", -1));
      note_end(rank);
    }
    if (command == "stacks") note_stacks(note.decoded("text"));
    // The ranks that an engine spawns have no supervisors, so their output is not in frames.
    if (command == "spawns" && plan_.can_spawn && !tolerates_failures_) {
      has_spawned_ = true;
      engine_output_.show_messages();
    }
  }

  void tell(const std::string &line) {
    if (!is_ending_ && told_.insert(line).second) output_.post(line);
  }

  // A rank that a signal from the engine has ended does not decide the verdict yet: a batch system
  // may have sent it, or the engine itself for a fault elsewhere. The other ranks then have their
  // grace period too.
  void judge(const Failure &failure, bool rank_was_interrupted) {
    if (rank_was_interrupted) {
      if (!first_interrupted_) kill_after_grace_period();
      first_interrupted_ = first_interrupted_.value_or(failure);
    } else if (!undiagnosed_) {
      record(first_interrupted_.value_or(failure));
      if (failure.ends_job && !in_grace_period_) end_job();
    }
  }

  // ---- Deaths that the job tolerates ----

  // Names the death and goes on, if the job may. Any other failure is judged as usual.
  void judge_rank(int rank, const Failure &failure, bool rank_was_interrupted) {
    if (!tolerates_failures_ || !failure.is_death || rank_was_interrupted ||
        !roster_.has_passed_fence(rank))
      return judge(failure, rank_was_interrupted);
    if (const std::optional<std::string> line = deaths_.note(rank, failure); line && !verdict_)
      tell("weft: " + *line);
  }

  // Judges and ends a rank whose supervisor has gone too, and so will send no notes.
  void give_up(int rank, const std::string &fate, bool engine_goes_on = true) {
    judge_rank(rank,
               {status_for_signal(SIGKILL), roster_.name_of(rank) + fate, true, engine_goes_on},
               false);
    if (!deaths_.includes(rank)) return;
    roster_.note_end(rank);
    note_end(rank);
  }

  // While hosts are still starting, the engine has most likely done this for a fault of theirs.
  void note_orphan(int rank) {
    const std::string fate = " has ended, since its parent weft-rank was killed";
    if (roster_.starting_hosts().empty())
      give_up(rank, fate, plan_.survives_its_own_processes);
    else if (!undiagnosed_)
      diagnose({status_for_signal(SIGKILL), roster_.name_of(rank) + fate});
  }

  void give_up_host(int host) {
    has_lost_a_host_ = true;
    for (int rank = 0; rank < placement_.size(); ++rank)
      if (placement_.ranks()[rank].host == host && !roster_.has_ended(rank))
        give_up(rank, " is lost, since its host is down or cut off");
  }

  // ---- Ranks that end ----

  void check_first_fence() {
    if (!roster_.rank_awaited_in_vain() || std::exchange(is_checking_fence_, true)) return;
    loop_.after(wait_for_notes, [this] {
      is_checking_fence_ = false;
      if (const std::optional<int> rank = roster_.rank_awaited_in_vain())
        judge(failure_to_join(roster_.name_of(*rank), deaths_.includes(*rank)), false);
    });
  }

  void note_end(int rank) {
    output_.end_feeds(rank);
    if (!roster_.have_all_ended()) return;
    if (plan_.needs_release)
      has_spawned_ ? engine_.signal_own_ranks(notes::release_signal)
                   : engine_.signal_ranks(notes::release_signal);
    if (!has_spawned_) loop_.after(allowance_for_ending, [this] { engine_.kill(); });
  }

  // ---- Watching the hosts ----

  void look() {
    // Heartbeats cannot come while the output is held up, or while the job is suspended.
    const bool is_deaf = engine_output_.take_pause() || suspended_;
    if (is_ending_ || !engine_.is_running() || is_deaf) return;
    // A lost remote shell counts only if two looks find it, so that an engine that does notice has
    // time to say so.
    const bool has_lost_a_shell = engine_.has_lost_a_shell();
    if (std::exchange(had_lost_a_shell_, has_lost_a_shell) && has_lost_a_shell &&
        (!tolerates_failures_ || !roster_.starting_hosts().empty()))
      return diagnose({1, "the launch engine has lost one of the hosts"});
    if (std::exchange(has_engine_message_, false)) follow_up_message();
    look_for_silence();
    look_for_deadlock();
  }

  void on_engine_message() override { has_engine_message_ = true; }

  // Probes the hosts that have yet to start, after the engine has printed something. The message
  // alone proves nothing, since it may be a login's banner.
  void follow_up_message() {
    const std::vector<int> hosts = roster_.starting_hosts();
    if (hosts.empty())
      engine_output_.forget_messages();
    else if (!std::exchange(has_probed_, true))
      probe_.start(hosts);
  }

  void look_for_silence() {
    const auto limit = std::chrono::ceil<std::chrono::seconds>(launch::host_timeout());
    if (plan_.may_queue && !roster_.has_begun()) return;
    const std::vector<int> hosts = roster_.count_silence(limit);
    if (hosts.empty()) return;
    const std::string &name = placement_.hosts()[hosts.front()].name;
    const std::string others =
        hosts.size() > 1 ? fmt::format(", as have {} other hosts", hosts.size() - 1) : "";
    const std::string limit_in_words =
        fmt::format("{} s (mpi_host_timeout){}", limit.count(), others);
    if (tolerates_failures_ && !roster_.is_starting(hosts.front()))
      return give_up_host(hosts.front());
    if (!roster_.is_starting(hosts.front()))
      return fail({1, fmt::format("{} has been silent for {}: it is down, or cut off from {}", name,
                                  limit_in_words, this_hostname())});
    diagnose({1, fmt::format(
                     "the ranks on {} have not started within {}\n  Check that it can connect back "
                     "to {}, by that name.",
                     name, limit_in_words, this_hostname())});
  }

  void look_for_deadlock() {
    if (!deadlock_watch_.look(roster_.stall())) return;
    survey_.ask([this](const std::vector<status::Reply> &replies) {
      const std::string account = deadlock_watch_.judge(replies);
      if (account.empty()) return;
      if (!options_.checks) return tell("weft: " + account + status::goes_on_waiting);
      record({1, account});
      end_job();
    });
  }

  void time_out() {
    if (is_ending_ || in_grace_period_ || roster_.have_all_ended()) return;
    survey_.ask([this](const std::vector<status::Reply> &replies) {
      const std::string report = status::in_words(replies) + roster_.ranks_outside_mpi();
      if (!report.empty()) tell(report.substr(0, report.size() - 1));
      if (!options_.takes_stack_traces) return end_job();
      engine_.signal_ranks(stack_trace_signal());
      loop_.after(wait_for_stack_traces, [this] { end_job(); });
    });
    record({status::timeout_status, timeout_in_words(*options_.timeout)});
  }

  void note_stacks(const std::string &lines) {
    if (!lines.empty()) tell(lines.substr(0, lines.size() - 1));
    if (++ranks_traced_ == placement_.size()) end_job();
  }

  // ---- Faults of hosts ----

  // Ends the job for a fault of a host that a probe finds, or else for this vaguer failure.
  void diagnose(Failure failure) {
    if (verdict_) return end_job();
    const std::string messages = engine_output_.messages();
    if (!messages.empty())
      failure.message += "\n  The engine has said (--verbose shows all):" + messages;
    undiagnosed_ = failure;
    const std::vector<int> starting = roster_.starting_hosts();
    end_job();
    probe_.start(starting.empty() ? roster_.busy_hosts() : starting);
    loop_.after(wait_for_probes, [this] {
      if (const std::optional<int> host = probe_.unanswered_host()) {
        const std::string &name = placement_.hosts()[*host].name;
        fail({1, fmt::format("cannot reach {}: it does not answer\n  {}", name,
                             plan_.advice_for(name))});
      }
      end_diagnosis();
    });
  }

  // An engine may have its own way to a host, so a failed login alone proves nothing.
  void on_finding(const HostProbe::Finding &finding) {
    if (undiagnosed_ || (finding.was_reached && roster_.is_starting(finding.host)))
      fail({1, finding.message});
    if (verdict_) end_diagnosis();
  }

  void end_diagnosis() {
    if (undiagnosed_) record(*std::exchange(undiagnosed_, std::nullopt));
    write_last_output();
  }

  // ---- Signals ----

  void on_child_exit() override { children_.reap(); }

  void on_interrupt(int signal) override {
    record({status_for_signal(signal), interruption_in_words(signal)});
    if (is_ending_ || !roster_.has_begun()) return on_second_interrupt();
    in_grace_period_ = true;
    engine_.signal_ranks(signal);
    kill_after_grace_period();
  }

  void on_second_interrupt() override {
    is_ending_ = true;
    engine_.kill();
    end_diagnosis();
  }

  void on_guard_killed() override {
    record({status_for_signal(SIGKILL), interruption_in_words(parent_died_signal())});
    on_second_interrupt();
  }

  void on_signal_for_ranks(int signal, bool /*group_has_it*/) override {
    if (signal == SIGTSTP) suspended_ = true;
    if (signal == SIGCONT && !std::exchange(suspended_, false)) return;
    engine_.signal_ranks(signal);
  }

  // There is no warning once the job has failed: Slurm starts nothing in a job that it is
  // cancelling, and has signalled the ranks itself.
  void warn_of_unsent_signal() {
    if (!verdict_)
      tell(fmt::format("weft: a signal may not have reached all ranks: {} has failed to start a "
                       "process on each host",
                       plan_.command.front()));
  }

  // ---- Ending ----

  void record(const Failure &failure) {
    if (!verdict_) verdict_ = failure;
    last_finding_.note(failure);
  }

  void fail(const Failure &failure) {
    record(failure);
    end_job();
  }

  void end_job() {
    is_ending_ = true;
    engine_.terminate();
  }

  void kill_after_grace_period() {
    loop_.after(launch::grace_period() + allowance_for_ending, [this] { engine_.kill(); });
  }

  void on_engine_exit(int wait_status) {
    engine_output_.drain();
    const int status = exit_status(wait_status);
    if (has_spawned_) status_ = status; // The engine has said why.
    const Failure early_end{
        std::max(status, 1),
        fmt::format("the launch engine has ended early, with status {}", status)};
    if (!undiagnosed_ && (first_interrupted_ || (!roster_.have_all_ended() && status_ == 0)))
      diagnose(first_interrupted_.value_or(early_end));
    write_last_output();
  }

  void write_last_output() {
    if (engine_.is_running() || undiagnosed_ || std::exchange(is_writing_, true)) return;
    if (const std::optional<Failure> all_dead = deaths_.extinction(placement_.size());
        all_dead && !origin_.is_spawned())
      record(*all_dead);
    if (verdict_ || has_lost_a_host_) engine_.kill_helpers();
    if (verdict_) Output::enlarge_pipes();
    // A spawning call that is still waiting reports the failure in place of this process.
    if (origin_.fail_spawn(verdict_ ? verdict_->message : "it has ended without calling MPI_Init"))
      verdict_ = {.status = 0};
    last_finding_.write(told_);
    output_.finish(take_last_line());
    loop_.every(wait_for_reader, [this] {
      if (!output_.has_written_more() && (is_ending_ || in_grace_period_)) loop_.stop();
    });
  }

  std::string take_last_line() {
    if (!verdict_) return "";
    status_ = verdict_->status;
    const std::string message = std::exchange(verdict_->message, {});
    return message.empty() ? "" : "weft: " + message;
  }

  void check_output() {
    const bool finished = output_.finished(); // First, since the last write may be the one to fail.
    if (const std::optional<Error> error = output_.error()) fail({error->status(), error->what()});
    engine_output_.resume_if_possible();
    if (!finished) return;
    if (const std::string line = take_last_line(); !line.empty()) fmt::print(stderr, "{}\n", line);
    loop_.stop();
  }

  const Options &options_;
  const Placement &placement_;
  const Origin &origin_;
  const EnginePlan &plan_;
  EventLoop loop_;
  Signals signals_;
  Output output_{loop_, options_.output, placement_, [this] { check_output(); }};
  InputSender input_;
  Children children_{plan_.kill_signal};
  EngineOutput engine_output_{loop_, output_, *this, placement_.size()};
  EngineProcess engine_{loop_, children_, plan_, [this] { warn_of_unsent_signal(); }};
  Roster roster_{placement_};
  DeadlockWatch deadlock_watch_{placement_.size()};
  Survey survey_{loop_, children_, plan_, roster_};
  HostProbe probe_{children_, plan_, placement_, [this](const auto &found) { on_finding(found); },
                   [this] { end_diagnosis(); }};

  std::set<std::string> told_;
  const bool tolerates_failures_ = launch::tolerates_failures();
  Deaths deaths_;
  PartitionWatch partition_watch_{loop_,
                                  placement_,
                                  roster_,
                                  deaths_,
                                  [this](int host) { give_up_host(host); },
                                  [this](const Failure &failure) { fail(failure); }};
  std::optional<Failure> verdict_;
  LastFinding last_finding_{options_.findings_file};
  std::optional<Failure> undiagnosed_; // The verdict, unless the probes find a better one.
  std::optional<Failure> first_interrupted_;
  int status_ = 0, ranks_traced_ = 0;
  bool in_grace_period_ = false, suspended_ = false, is_ending_ = false, is_writing_ = false;
  bool has_spawned_ = false, is_checking_fence_ = false, has_lost_a_host_ = false;
  bool has_engine_message_ = false, had_lost_a_shell_ = false, has_probed_ = false;
};

} // namespace

void run_remote_job(const Options &options, const Placement &placement, const Origin &origin,
                    const EnginePlan &plan) {
  RemoteJob(options, placement, origin, plan, fork_supervisor("weft-job")).run();
}

} // namespace weft::mpiexec
