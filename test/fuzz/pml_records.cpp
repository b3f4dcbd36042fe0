// Records of any content from two peers, between the calls of a program.
#include "components/pml-weft/pml.hpp"
#include "framework/endpoint/endpoint.hpp"
#include "fuzz.hpp"

#include <deque>

namespace weft::fuzz {
namespace {

constexpr std::array<weft_peer, 3> peers{0, 1, 2};

// Takes whatever is sent, while it is not full.
std::vector<std::byte> last_record;
bool full = false;
const weft_btl sink{.struct_size = sizeof(weft_btl),
                    .reserve = [](weft_link *, std::size_t size) -> void * {
                      last_record = std::vector<std::byte>(size);
                      return full ? nullptr : last_record.data();
                    },
                    .commit = [](weft_link *, weft_handler_id, std::size_t, unsigned) {}};
const weft_route route{&sink, nullptr, {256, 1024}, "sink"};

struct Transfer : weft_transfer {
  std::vector<std::byte> bytes;
};

class Rank final : pml::Environment, weft_waiter {
public:
  explicit Rank(FuzzedDataProvider &input) : weft_waiter{}, input_(input) {
    for (const weft_peer peer : peers) endpoints_.emplace_back(peer).take_route(route);
    needs = [](weft_waiter *waiter, weft_need_visitor visit, void *context) {
      for (const Transfer &transfer : static_cast<Rank *>(waiter)->transfers_)
        if (transfer.result == WEFT_PENDING) visit(context, {&transfer});
    };
  }

  void step() {
    switch (input_.ConsumeIntegralInRange(0, 7)) {
    case 0: return start(WEFT_RECEIVE);
    case 1: return start(input_.ConsumeBool() ? WEFT_SEND : WEFT_SEND_SYNCHRONOUS);
    case 2: return cancel();
    case 3: return stall();
    case 4: return toggle_room();
    default: return deliver();
    }
  }

private:
  weft_peer self() const override { return 0; }
  weft_endpoint &endpoint_to(weft_peer peer) override { return endpoints_[peer]; }
  bool poll() override { return false; }
  void defer(weft_task &task) override { task.run(&task); }
  std::int64_t now_ns() override { return now_ns_; }
  void warn(const std::string &) override {}
  [[noreturn]] void reject(weft_peer, const char *what) override { throw Fatal{what}; }

  void deliver() {
    const int kind = input_.ConsumeIntegralInRange(0, pml::wire::kind_count + 1);
    const weft_peer peer = input_.ConsumeIntegralInRange(1, 2);
    const auto record = input_.ConsumeBytes<std::uint8_t>(input_.ConsumeIntegral<std::uint8_t>());
    pml::for_each_record([&]<class Header>(Header) {
      if (Header::kind == kind) pml_.deliver<Header>(peer, record.data(), record.size());
    });
    endpoint::BulkTransfers &bulk = endpoints_[peer].bulk;
    const auto bytes = std::as_bytes(std::span(record));
    if (kind == pml::wire::kind_count) bulk.deliver<endpoint::wire::ReadRequest>(bytes);
    if (kind > pml::wire::kind_count) bulk.deliver<endpoint::wire::Fragment>(bytes);
  }

  void start(weft_transfer_kind kind) {
    const bool receives = kind == WEFT_RECEIVE;
    Transfer &transfer = transfers_.emplace_back(
        Transfer{{.context = context_,
                  .rank = input_.ConsumeIntegralInRange(receives ? WEFT_ANY_SOURCE : 1, 2),
                  .tag = receives && input_.ConsumeBool() ? WEFT_ANY_TAG : input_.ConsumeBool(),
                  .kind = kind}});
    transfer.bytes.resize(input_.ConsumeIntegralInRange(0, 2000));
    transfer.buffer = {transfer.bytes.data(), std::ssize(transfer.bytes), weft_byte_layout()};
    pml_.start(transfer);
  }

  void cancel() {
    if (transfers_.empty()) return;
    pml_.cancel(transfers_[input_.ConsumeIntegralInRange<std::size_t>(0, transfers_.size() - 1)]);
  }

  void stall() {
    now_ns_ += std::int64_t{1} << input_.ConsumeIntegralInRange(10, 33);
    pml_.stalled(*this, transfers_.size());
  }

  void toggle_room() {
    full = !full;
    if (full) return;
    for (endpoint::Endpoint &endpoint : endpoints_) endpoint.backlog.drain();
  }

  FuzzedDataProvider &input_;
  std::int64_t now_ns_ = 1;
  std::deque<Transfer> transfers_;
  std::deque<endpoint::Endpoint> endpoints_;
  pml::Pml pml_{*this, {1024, 4096, 4096, 1 << 16, 4096}};
  weft_context *context_ = pml_.open_context(0, peers, 0);
};

} // namespace

void run(FuzzedDataProvider &input) try {
  full = false;
  for (Rank rank(input); input.remaining_bytes() != 0;) rank.step();
} catch (const Fatal &) {
} catch (const endpoint::wire::Malformed &) {
}

} // namespace weft::fuzz
