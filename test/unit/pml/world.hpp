// Many ranks in one process, each a coroutine on a real Pml, run in an order that a seed decides.
// Every receive is checked against the reference matcher, and every byte against what was sent.
#pragma once

#include "components/pml-weft/pml.hpp"
#include "framework/endpoint/endpoint.hpp"
#include "network.hpp"
#include "reference_matcher.hpp"

#include <coroutine>
#include <functional>
#include <map>
#include <stdexcept>

namespace weft::simulation {

constexpr std::size_t eager_limit = 256;

struct Program {
  struct promise_type {
    Program get_return_object() {
      return {std::coroutine_handle<promise_type>::from_promise(*this)};
    }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { throw; }
  };
  std::coroutine_handle<> handle;
};

struct Transfer : weft_transfer {
  std::vector<std::uint8_t> bytes;
};

class World;

class Rank final : pml::Environment, weft_waiter {
public:
  Rank(World &world, int number, const pml::Settings &settings);

  const int number;

  // Contexts are opened on first use, so messages often arrive before theirs exists.
  weft_context *open(std::uint64_t context);
  Transfer &send(int to, int tag, std::size_t size, std::uint64_t context = 1,
                 weft_transfer_kind kind = WEFT_SEND);
  Transfer &receive(int from, int tag, std::uint64_t context = 1);
  Transfer &probe(int from, int tag, std::uint64_t context = 1);
  void cancel(Transfer &transfer);

  // Hands this rank a record that no pml has sent.
  template <class Header> void forge(int from, const Header &header) {
    pml_.deliver<Header>(from, &header, sizeof header);
  }

  // Each is to be awaited. `poll_for` tests in a loop where `wait` blocks, and `poll_window` reads
  // a flag that any member of the context may set.
  std::suspend_always wait(Transfer &transfer);
  std::suspend_always wait_for_either(Transfer &one, Transfer &other);
  std::suspend_always poll_for(Transfer &transfer);
  std::suspend_always poll_window(const bool &flag, std::uint64_t context);
  std::suspend_always compute(std::int64_t duration_ns);

  std::uint64_t peak_held_bytes = 0;
  std::uint64_t marked_peak_bytes = 0; // For a program to note the peak up to some point.
  std::vector<std::string> warnings;

private:
  friend class World;

  weft_peer self() const override { return number; }
  weft_endpoint &endpoint_to(weft_peer peer) override { return endpoints_[peer]; }
  bool poll() override;
  void defer(weft_task &task) override { task.run(&task); }
  std::int64_t now_ns() override;
  void warn(const std::string &text) override { warnings.push_back(text); }
  [[noreturn]] void reject(weft_peer, const char *what) override { throw std::logic_error(what); }

  Transfer &prepare(int rank, int tag, std::uint64_t context, weft_transfer_kind kind);
  bool deliver_from(int peer);
  bool wait_is_over();
  void step();
  void verify() const;

  World &world_;
  std::deque<Transfer> transfers_;
  std::deque<endpoint::Endpoint> endpoints_;
  pml::Pml pml_;
  std::map<std::uint64_t, weft_context *> contexts_;
  std::vector<Link> links_;
  ReferenceMatcher reference_;
  std::map<std::pair<std::uint64_t, int>, std::vector<const Transfer *>> sent_;
  Program program_;
  std::vector<Transfer *> awaited_; // Any one of them ends the wait.
  const bool *flag_ = nullptr;
  std::uint64_t waits_ = 0;
  bool polling_ = false;
  std::int64_t away_until_ns_ = 0;
};

class World {
public:
  World(unsigned seed, int size, const pml::Settings &settings)
      : World(seed, std::vector(size, settings)) {}
  World(unsigned seed, const std::vector<pml::Settings> &settings_by_rank,
        std::size_t link_eager_limit = eager_limit);
  ~World();
  World(const World &) = delete;
  World &operator=(const World &) = delete;

  // Throws std::logic_error on a wrong match, wrong bytes or a deadlock.
  void run(const std::function<Program(Rank &)> &program);

  Schedule schedule;
  std::size_t link_eager_limit;
  std::deque<Rank> ranks;
  std::vector<weft_peer> peers;
};

} // namespace weft::simulation
