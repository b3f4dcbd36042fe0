// Requests and answers of any content from a peer, while this rank accesses that peer's window.
// The sanitizer guards the ends of the window and of each buffer.
#include "components/osc-message/wire.hpp"
#include "framework/endpoint/endpoint.hpp"
#include "fuzz.hpp"
#include "mpi/one_sided/arithmetic.hpp"

#include <weft/component.h>

#include <deque>
#include <map>
#include <optional>

namespace weft::fuzz {
namespace {

using namespace osc_message;

constexpr std::size_t window_bytes = 200;

FuzzedDataProvider *script;
std::map<weft_handler_id, weft_handler> handlers;

// Takes whatever is sent.
std::vector<std::byte> last_message;
const weft_btl sink{.struct_size = sizeof(weft_btl),
                    .reserve = [](weft_link *, std::size_t size) -> void * {
                      last_message = std::vector<std::byte>(size);
                      return last_message.data();
                    },
                    .commit = [](weft_link *, weft_handler_id, std::size_t, unsigned) {}};
const weft_route route{&sink, nullptr, {256, 1024}, "sink"};

std::optional<endpoint::Endpoint> to_everyone;

struct OutOfInput {};

void deliver() {
  if (script->remaining_bytes() == 0) throw OutOfInput();
  const weft_handler_id id = script->ConsumeBool() ? wire::request_handler : wire::answer_handler;
  const auto message = script->ConsumeBytes<std::uint8_t>(script->ConsumeIntegral<std::uint8_t>());
  handlers.at(id)(1, message.data(), message.size());
}

class Rank {
public:
  explicit Rank(weft_window_kind kind) {
    window_.kind = kind;
    require(component_.open() == WEFT_OK && osc_.open(&window_, nullptr, 0, &state_) == WEFT_OK,
            "the window opens");
    if (kind != WEFT_WINDOW_DYNAMIC) return;
    osc_.attach(state_, memory_.data(), memory_.size());
    bases_[0] = nullptr;
  }
  ~Rank() { component_.close(); }

  void step() {
    switch (script->ConsumeIntegralInRange(0, 7)) {
    case 0: return access(WEFT_RMA_PUT);
    case 1: return access(WEFT_RMA_GET);
    case 2: osc_.flush(state_, 1, false); return;
    case 3: return toggle_lock();
    default: return deliver();
    }
  }

private:
  void access(weft_rma_kind kind) {
    const std::size_t size = script->ConsumeIntegralInRange<std::size_t>(1, window_bytes);
    const weft_buffer own{buffers_.emplace_back(size).data(), static_cast<std::int64_t>(size),
                          weft_byte_layout()};
    const weft_rma rma{sizeof rma, kind, 1, size, {nullptr, own.count, own.layout}, own, own};
    osc_.start(state_, &rma);
  }

  void toggle_lock() {
    if (std::exchange(locked_, !locked_))
      osc_.unlock(state_, 1);
    else
      osc_.lock(state_, 1, script->ConsumeBool());
  }

  const weft_component &component_ = *weft_component_v1();
  const weft_osc &osc_ = *static_cast<const weft_osc *>(component_.interface);
  std::vector<std::byte> memory_{window_bytes};
  std::deque<std::vector<std::byte>> buffers_;
  weft_peer peers_[2]{0, 1};
  std::uint64_t sizes_[2]{window_bytes, window_bytes};
  void *bases_[2]{memory_.data()};
  weft_window window_{.peers = peers_,
                      .size = 2,
                      .sizes = sizes_,
                      .bases = bases_,
                      .find_arithmetic = mpi::find_arithmetic};
  void *state_ = nullptr;
  bool locked_ = false;
};

} // namespace

void run(FuzzedDataProvider &input) try {
  script = &input;
  to_everyone.emplace(1).take_route(route);
  Rank rank(input.ConsumeBool() ? WEFT_WINDOW_DYNAMIC : WEFT_WINDOW_GIVEN);
  while (input.remaining_bytes() != 0) rank.step();
} catch (OutOfInput) {
} catch (const Fatal &fatal) {
  require(fatal.message.find("malformed") != std::string::npos, "a refusal names its cause");
}

} // namespace weft::fuzz

// A core in which a wait is a delivery of the next messages.
void weft_endpoint_handle(weft_handler_id id, weft_handler handler, unsigned) {
  weft::fuzz::handlers[id] = handler;
}
void weft_wait(weft_waiter *waiter) {
  while (!waiter->done(waiter)) weft::fuzz::deliver();
}
weft_endpoint *weft_endpoint_to(weft_peer) { return &*weft::fuzz::to_everyone; }
std::int32_t weft_peer_rank(weft_peer peer) { return peer; }
bool weft_may_share_memory(weft_peer) { return false; }
void weft_stand_in_begin() {}
void weft_stand_in_end() {}
