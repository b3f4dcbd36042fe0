#include "framework/job/job_context.hpp"

#include "framework/job/instance.hpp"
#include "framework/progress/waiter.hpp"

#include <weft/peers.h>

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace weft::job::job_context {
namespace {

struct Opened {
  std::vector<weft_peer> everyone;
  weft_context *context = nullptr;
};
Opened *opened = nullptr;

weft_context *context() {
  if (opened == nullptr) {
    opened = new Opened{.everyone = instance::all_ranks()};
    opened->context = weft_the_pml()->open_context(WEFT_START_UP_CONTEXT, opened->everyone.data(),
                                                   weft_peer_count(), weft_self());
  }
  return opened->context;
}

// A rank that waits for a vote waits for the whole job, as it would in a fence, so it names no
// need.
void complete(weft_transfer transfer) {
  weft_the_pml()->start(&transfer);
  progress::Waiter waiter([&transfer] { return transfer.result != WEFT_PENDING; },
                          [&transfer](weft_need_visitor visit, void *visitor) {
                            if (transfer.kind == WEFT_SEND) visit(visitor, {.transfer = &transfer});
                          });
  progress::wait_long(waiter);
}

void send_vote(int rank, std::uint8_t yes) {
  weft_transfer send = message(WEFT_SEND, rank, vote_tag);
  send.buffer = {&yes, 1, weft_byte_layout()};
  complete(send);
}

bool receive_vote(int rank) {
  std::uint8_t yes = 0;
  weft_transfer receive = message(WEFT_RECEIVE, rank, vote_tag);
  receive.buffer = {&yes, 1, weft_byte_layout()};
  complete(receive);
  return yes != 0;
}

} // namespace

weft_transfer message(weft_transfer_kind kind, int rank, Tag tag) {
  return {.buffer = {nullptr, 0, weft_byte_layout()},
          .context = context(),
          .rank = rank,
          .tag = tag,
          .kind = kind};
}

// Votes go up a binomial tree, and the result comes down. Half of its edges join neighbouring
// ranks, which start-up has connected already.
bool all_say_yes(bool yes) {
  const int rank = weft_self();
  std::vector<int> children;
  for (int step = 1; (rank & step) == 0 && rank + step < weft_peer_count(); step *= 2)
    children.push_back(rank + step);

  for (const int child : children) yes &= receive_vote(child);
  if (rank != 0) {
    const int parent = rank & (rank - 1);
    send_vote(parent, yes);
    yes = receive_vote(parent);
  }
  std::ranges::reverse(children); // The largest subtree first.
  for (const int child : children) send_vote(child, yes);
  return yes;
}

void close() {
  if (opened != nullptr) weft_the_pml()->close_context(opened->context);
  delete std::exchange(opened, nullptr);
}

} // namespace weft::job::job_context
