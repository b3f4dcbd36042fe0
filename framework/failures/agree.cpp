#include "framework/failures/agree.hpp"

#include "framework/failures/failures.hpp"
#include "framework/failures/urgent.hpp"
#include "framework/job/instance.hpp"

#include <weft/peers.h>

#include <algorithm>
#include <array>
#include <utility>

namespace weft::failures {
namespace {

// Part of a message of an agreement. A ballot that names many dead ranks takes several.
struct Piece {
  static constexpr notices::Kind kind = notices::Kind::agreement;
  Agreements::Id id;
  std::uint64_t bits, greatest, oldest_open;
  Agreements::Kind message_kind;
  std::uint16_t failed_count;
  std::uint16_t is_last;
  std::array<std::int32_t, 16> failed; // Ranks, each as ~rank if all have acknowledged it.
};

class Process final : Agreements::Network {
public:
  void receive(weft_peer from, const Piece &piece) {
    std::map<std::int32_t, bool> &failed = unfinished_[from];
    for (const std::int32_t entry : std::span(piece.failed).first(piece.failed_count))
      failed[entry < 0 ? ~entry : entry] = entry < 0;
    if (piece.is_last == 0) return;
    const Ballot ballot{piece.bits, piece.greatest, std::exchange(failed, {}), piece.oldest_open};
    agreements.receive(from, piece.message_kind, piece.id, ballot);
  }

  Agreements agreements{*this};
  bool is_recovering = false; // The messages being sent are due to a death that has just come.

private:
  bool has_failed(weft_peer peer) const override { return weft_peer_has_failed(peer); }

  void send(weft_peer to, Agreements::Kind kind, Agreements::Id id, const Ballot &ballot) override {
    Piece piece{id, ballot.bits, ballot.greatest, ballot.oldest_open, kind};
    for (const auto &[rank, is_acknowledged] : ballot.failed) {
      if (piece.failed_count == piece.failed.size()) {
        notices::post(to, piece);
        piece.failed_count = 0;
      }
      piece.failed[piece.failed_count++] = is_acknowledged ? ~rank : rank;
    }
    piece.is_last = 1;
    notices::post(to, piece);
    // The receiver may have decided long ago, and gone back to its work.
    if (is_recovering || kind == Agreements::Kind::question) urgent::interrupt_later(to);
  }

  std::map<weft_peer, std::map<std::int32_t, bool>> unfinished_;
};
Process *process = nullptr;

void on_piece(weft_peer from, const Piece &piece) { process->receive(from, piece); }

// Awaits one agreement. The decision may arrive inside a transport, so a task resumes the waiter.
class Decision final : public Step, weft_task {
public:
  Decision(std::uint64_t channel, std::span<const weft_peer> members, Ballot &ballot)
      : weft_task{.run = [](weft_task *task) { static_cast<Decision *>(task)->resume_waiter(); }} {
    const auto rank = static_cast<int>(std::ranges::find(members, weft_self()) - members.begin());
    id_ = process->agreements.start(channel, members, rank, ballot,
                                    [this, &ballot](const Ballot &decision) {
                                      ballot = decision;
                                      weft_defer(this);
                                    });
  }

  static bool await_ready() { return false; }

  void list_needs(weft_need_visitor visit, void *context) const override {
    const std::vector<weft_peer> awaited = process->agreements.awaited(id_);
    for (const weft_peer peer : awaited) visit(context, {nullptr, peer});
    if (awaited.empty()) visit(context, {nullptr, -1});
  }

private:
  Agreements::Id id_{};
};

} // namespace

Task agree(std::uint64_t channel, std::vector<weft_peer> members, Ballot &ballot) {
  Decision decision(channel, members, ballot);
  co_await decision;
  std::vector<weft_peer> failed;
  for (const auto &entry : ballot.failed) failed.push_back(members.at(entry.first));
  take_deaths(failed);
}

Ballot agree_as_job(bool yes) {
  Ballot ballot{.bits = yes ? 1U : 0U};
  wait_for(agree(WEFT_START_UP_CONTEXT, instance::all_ranks(), ballot));
  return ballot;
}

void open_agreements() {
  process = new Process;
  notices::handle<Piece, on_piece>();
}

void close_agreements() { delete std::exchange(process, nullptr); }

void resume_agreements() {
  process->is_recovering = true;
  process->agreements.on_failure();
  process->is_recovering = false;
}

} // namespace weft::failures
