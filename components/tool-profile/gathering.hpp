// Brings the ranks' snapshots to rank 0, which alone writes files. So hosts need share none.
//
// Each rank sends a last snapshot as it leaves MPI. Before that, rank 0 gathers them in rounds: now
// and then for a checkpoint, in case the job is killed, and at once when some rank says that the
// job is ending. All this runs on the service thread if the program is outside MPI.
#pragma once

#include "messenger.hpp"
#include "report.hpp"

#include <optional>

namespace weft::profile {

class Gathering {
public:
  using TakeSnapshot = std::function<Snapshot()>;
  virtual ~Gathering() = default;

  // Hands in this rank's last snapshot. It may wait, but not for another rank's program.
  virtual void finish(Snapshot last) = 0;

  // The job is ending early. Calls `on_saved` once the report is written, or cannot be. If this
  // `is_urgent`, the launcher will kill the job within half a second.
  virtual void save(bool is_urgent, std::function<void()> on_saved) = 0;
};

// The side of every rank but rank 0.
class Contributor final : public Gathering {
public:
  Contributor(Messenger &messenger, TakeSnapshot take_snapshot);
  ~Contributor() override;

  void finish(Snapshot last) override;
  void save(bool is_urgent, std::function<void()> on_saved) override;

private:
  void contribute();
  void check_on_rank_0();
  void end_saving();

  TakeSnapshot take_snapshot_;
  bool has_finished_ = false, is_received_ = false, is_saved_ = false;
  std::function<void()> on_saved_;
  std::int64_t give_up_ns_ = 0;
  std::optional<Interrupter> interrupter_;
  Timer<Contributor, &Contributor::check_on_rank_0> timer_{*this};
};

// The side of rank 0.
class Collector final : public Gathering {
public:
  Collector(Messenger &messenger, TakeSnapshot take_snapshot, Folder folder,
            std::size_t trace_limit_bytes, std::chrono::nanoseconds checkpoint_interval);
  // Writes the last report.
  ~Collector() override;

  void finish(Snapshot last) override { accept(0, std::move(last)); }
  void save(bool is_urgent, std::function<void()> on_saved) override;

private:
  enum class Phase { idle, asking, writing };

  void accept(weft_peer rank, Snapshot snapshot);
  void begin_checkpoint();
  void begin_round(std::chrono::nanoseconds timeout);
  void step();
  bool is_round_over();
  void begin_writing();
  void end_writing();

  TakeSnapshot take_snapshot_;
  Report report_;
  std::vector<RankData> ranks_;

  Phase phase_ = Phase::idle;
  std::vector<bool> is_awaited_; // By rank.
  std::int64_t deadline_ns_ = 0, next_interrupt_ns_ = 0;
  Timer<Collector, &Collector::step> step_timer_{*this};

  std::chrono::nanoseconds interval_, longest_interval_;
  Timer<Collector, &Collector::begin_checkpoint> checkpoint_timer_{*this};

  // How far the saving of a job that ends early has got.
  enum class Saving { not_wanted, wanted, under_way, done } saving_ = Saving::not_wanted;
  std::chrono::nanoseconds saving_timeout_{};
  std::function<void()> on_saved_; // Null if only other ranks are ending.
};

} // namespace weft::profile
