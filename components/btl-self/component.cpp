// btl-self: a process's messages to itself. They wait in a queue until the next poll.
#include <weft/btl.h>
#include <weft/component.h>
#include <weft/host.h>
#include <weft/params.hpp>
#include <weft/peers.h>

#include <cstring>
#include <vector>

namespace weft::btl_self {
namespace {

const Param<Bytes> eager_limit{"eager_limit",
                               64_KiB,
                               "Largest message sent before its receive is posted.",
                               {.maximum = WEFT_MAX_EAGER}};

struct Head {
  std::size_t size;
  weft_handler_id handler;
};

// A vector of these is not zeroed as it grows, which would take as long as the copy of a message.
struct Byte {
  Byte() {} // NOLINT(*-member-init, modernize-use-equals-default)
  std::byte value;
};

// Handlers send while a message is being delivered, so there are two queues of heads and bodies:
// one is filled while the other, which therefore never moves, is read.
struct Loop {
  std::vector<Byte> filling, draining;
  std::size_t drained = 0;
  bool refused = false;
};
Loop *loop = nullptr;

constexpr std::size_t full_size = 256_KiB;
constexpr int longest_turn = 64;

weft_result reach(weft_peer peer, weft_link **link, weft_link_limits *limits) {
  if (peer != weft_self()) return weft_because(WEFT_DECLINED, "it is another process");
  *link = reinterpret_cast<weft_link *>(loop);
  *limits = {*eager_limit, std::max(*eager_limit, 16_KiB) + WEFT_MAX_HEADER};
  return WEFT_OK;
}

void *reserve(weft_link * /*link*/, std::size_t size) {
  if (loop->filling.size() >= full_size) {
    loop->refused = true;
    return nullptr;
  }
  loop->filling.resize(loop->filling.size() + sizeof(Head) + size);
  return loop->filling.data() + loop->filling.size() - size;
}

void commit(weft_link * /*link*/, weft_handler_id handler, std::size_t size, unsigned /*flags*/) {
  const Head head{size, handler};
  void *place = loop->filling.data() + loop->filling.size() - size - sizeof head;
  std::memcpy(place, &head, sizeof head);
}

bool poll() {
  if (loop->drained == loop->draining.size()) {
    if (loop->filling.empty()) [[likely]]
      return false;
    loop->draining.swap(loop->filling);
    loop->filling.clear();
    loop->drained = 0;
    if (std::exchange(loop->refused, false)) weft_btl_ready(weft_self());
  }
  for (int count = 0; count < longest_turn && loop->drained != loop->draining.size(); ++count) {
    Head head{};
    std::memcpy(&head, loop->draining.data() + loop->drained, sizeof head);
    const Byte *body = loop->draining.data() + loop->drained + sizeof head;
    loop->drained += sizeof head + head.size;
    if (weft_btl_deliver(weft_self(), head.handler, body, head.size) == WEFT_TURN_ENDS) break;
  }
  return true;
}

void *address(std::uint64_t remote) { return reinterpret_cast<void *>(remote); }

const weft_btl btl{
    .struct_size = sizeof(weft_btl),
    .reach = reach,
    .reserve = reserve,
    .commit = commit,
    .poll = poll,
    .expose =
        [](weft_link *, void *, std::size_t, unsigned, weft_key *key) {
          *key = 0;
          return WEFT_OK;
        },
    .conceal = [](weft_link *, weft_key) {},
    .read =
        [](weft_link *, weft_copy *copy) {
          weft_memmove(copy->local, address(copy->remote), copy->size);
          return WEFT_OK;
        },
    .write =
        [](weft_link *, weft_copy *copy) {
          weft_memmove(address(copy->remote), copy->local, copy->size);
          return WEFT_OK;
        },
    .copies = [](weft_link *) { return WEFT_COPY_ONE_SIDED_READ | WEFT_COPY_ONE_SIDED_WRITE; },
    .idle_until_reached = true,
    .sever = [](weft_peer) {},
};

const weft_component component{
    .struct_size = sizeof(weft_component),
    .kind = "btl",
    .name = "self",
    .version = PACKAGE_VERSION,
    .summary = "A rank's messages to itself",
    .priority = 100,
    .interface = &btl,
    .declare = declare_all,
    .open =
        [] {
          loop = new Loop;
          return WEFT_OK;
        },
    .close = [] { delete loop; },
};

} // namespace
} // namespace weft::btl_self

WEFT_ALWAYS_SELECTED;

const weft_component *weft_component_v1() { return &weft::btl_self::component; }
