#pragma once

#include "launch/pmi_wire.hpp"
#include "tools/mpiexec/output.hpp"
#include "tools/mpiexec/remote/children.hpp"
#include "tools/mpiexec/remote/frames.hpp"

namespace weft::mpiexec {

// Sorts what the engine writes into the ranks' output, their supervisors' notes, and the engine's
// own messages. Those are kept back unless they are asked for.
class EngineOutput final : private frames::Decoder::Observer {
public:
  class Observer {
  public:
    // For every frame, before any on_note().
    virtual void on_frame_from(int rank) = 0;
    virtual void on_note(int rank, const pmi::WireMessage &note) = 0;
    virtual void on_engine_message() = 0;

  protected:
    ~Observer() = default;
  };

  EngineOutput(EventLoop &loop, Output &output, Observer &observer, int job_size)
      : loop_(loop), output_(output), observer_(observer), job_size_(job_size) {}

  // Returns the engine's streams. Call it once.
  Children::StandardStreams open();
  // Takes what the engine has left behind.
  void drain();

  // Reading pauses while the output is backed up. Call this when that may have changed.
  void resume_if_possible();
  // Whether reading has paused since the last call, so that notes may have been held up.
  bool take_pause() { return std::exchange(has_paused_, is_paused_); }

  // From now on, prints all that is not in frames.
  void show_messages() { shows_messages_ = true; }
  // The first few lines that have been kept back since `forget_messages`, each after a newline.
  std::string messages() const;
  void forget_messages() { messages_.clear(); }

private:
  void on_frame(int rank, frames::Stream stream, std::string_view bytes) override;
  void on_text(std::string_view text) override { take_message(STDERR_FILENO, text); }
  void take_message(int stream, std::string_view text);
  void read_from(int stream);
  void watch(int stream);

  EventLoop &loop_;
  Output &output_;
  Observer &observer_;
  int job_size_;
  Children::StandardStreams sources_;
  frames::Decoder decoder_{*this};
  std::map<int, pmi::LineBuffer> unfinished_notes_; // By rank.
  std::string messages_;
  bool shows_messages_ = false, is_paused_ = false, has_paused_ = false;
};

} // namespace weft::mpiexec
