#pragma once

#include "launch/pmi_wire.hpp"

#include <weft/progress.hpp>

#include <sys/types.h>

#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace weft::pmi {

// The conversation with a PMI-1 server. Failures throw std::runtime_error.
//
// Only Weft's mpiexec promises to serve a rank that is in a barrier. Others may answer in order, or
// misread two commands that arrive together, so with them a request first waits for the barrier.
// Any thread may call `send`; the rest needs the lock.
class Client {
public:
  explicit Client(int socket) : socket_(socket) {}

  // Says `init` if the server expects that, and learns its limits.
  void begin_round();

  // The process id of Weft's mpiexec, or 0 if the server is another.
  pid_t weft_launcher() const { return weft_launcher_; }
  // How often this rank has joined its job. Weft's mpiexec also counts the rank's earlier programs.
  int round() const { return round_; }
  // As in weft_job, or empty.
  const std::string &seed() const { return seed_; }
  const std::string &store_name() const { return store_name_; }

  // Returns whether the server was still there.
  bool send(std::string line);
  WireMessage request(const std::string &line, std::string_view expected_answer);

  // Any bytes, in as many pieces as the server's limits demand.
  void put(const std::string &key, std::string_view bytes);
  std::optional<std::string> get(const std::string &key);
  // A value that the server itself offers.
  std::optional<std::string> get_text(const std::string &key);

  // Defers `done` when the barrier ends. It starts watching.
  void enter_barrier(weft_task *done);
  bool barrier_was_whole() const { return barrier_was_whole_; }

  // Between these two, the loss of the server ends this process.
  void start_watching();
  void stop_watching() { watch_.reset(); }

private:
  void await_barrier();
  // Returns whether there was anything to read.
  bool receive(int flags);
  WireMessage next_message();
  void take_unasked(const WireMessage &message);
  void take_buffered();
  void on_readable(std::uint32_t /*events*/);

  int socket_;
  std::mutex sending_;
  LineBuffer received_;
  pid_t weft_launcher_ = 0;
  int round_ = 0;
  bool barrier_was_whole_ = true;
  std::string seed_, store_name_;
  std::size_t longest_key_ = 0;
  std::size_t longest_line_ = 0;
  Watch watch_;
  weft_task *barrier_done_ = nullptr; // Set while a barrier is under way.
};

} // namespace weft::pmi
