#include "mpi/communicators/bond.hpp"

#include "mpi/collectives/collectives.hpp"

#include <weft/peers.h>

#include <algorithm>

namespace weft::mpi {
namespace {

using Strength = job::Dependency::Strength;

// Never destroyed, since a program may use MPI while it exits.
std::list<std::unique_ptr<Bond>> &unattended() {
  static auto *all = new std::list<std::unique_ptr<Bond>>;
  return *all;
}

std::uint64_t job_of(weft_peer peer) { return weft_peer_id(peer) - weft_peer_rank(peer); }

} // namespace

Bond::Bond(std::uint64_t context_id, std::vector<weft_peer> members) {
  for (const weft_peer member : members)
    if (weft_peer_is_guest(member)) strong_dependencies_.emplace_back(member, Strength::strong);
  find_neighbours(std::move(members));
  context_.reset(instance::pml().open_context(context_id, neighbours_.data(),
                                              static_cast<int>(neighbours_.size()), 0));
  greeting_ = greet();
}

// Children of other jobs come first, so that they are let go before anyone of this job can end.
void Bond::find_neighbours(std::vector<weft_peer> members) {
  constexpr std::size_t fan_out = 4;
  std::ranges::sort(members, {}, weft_peer_id);
  std::vector<weft_peer> own = members;
  std::erase_if(own, weft_peer_is_guest);
  const std::size_t place = std::ranges::find(own, weft_self()) - own.begin();

  if (members.front() != weft_self()) {
    neighbours_.push_back(place == 0 ? members.front() : own[(place - 1) / fan_out]);
    first_child_ = 1;
  } else {
    for (std::size_t index = 1; index < members.size(); ++index)
      if (job_of(members[index]) != job_of(members[index - 1]))
        neighbours_.push_back(members[index]);
  }
  for (std::size_t child = place * fan_out + 1; child <= (place + 1) * fan_out; ++child)
    if (child < own.size()) neighbours_.push_back(own[child]);
}

Message Bond::message(Word word, int neighbour, weft_transfer_kind kind) const {
  return {{}, context_.get(), neighbour, static_cast<int>(word), kind, nullptr, false};
}

Task Bond::greet() {
  Batch hellos(2 * neighbours_.size());
  for (int neighbour = 0; neighbour < std::ssize(neighbours_); ++neighbour)
    if (weft_peer_is_guest(neighbours_[neighbour]))
      for (const weft_transfer_kind kind : {WEFT_RECEIVE, WEFT_SEND})
        hellos.add(message(Word::hello, neighbour, kind));
  co_await hellos;
}

Task Bond::take_leave() {
  const int count = static_cast<int>(neighbours_.size());
  for (int neighbour = 0; neighbour < count; ++neighbour)
    if (weft_peer_is_guest(neighbours_[neighbour]))
      weak_dependencies_.try_emplace(neighbour, neighbours_[neighbour], Strength::weak);
  strong_dependencies_.clear();

  co_await greeting_;
  for (int child = first_child_; child < count; ++child)
    co_await message(Word::finished, child, WEFT_RECEIVE);
  if (first_child_ != 0) {
    co_await all(message(Word::go, 0, WEFT_RECEIVE), message(Word::finished, 0, WEFT_SEND));
    weak_dependencies_.erase(0);
  }
  for (int child = first_child_; child < count; ++child) {
    co_await message(Word::go, child, WEFT_SEND);
    weak_dependencies_.erase(child);
  }
}

void Bond::part() { wait_for(take_leave()); }

void Bond::part_unattended(std::unique_ptr<Bond> bond) {
  unattended().remove_if([](const auto &earlier) { return earlier->parting_.done(); });
  bond->parting_ = bond->take_leave();
  unattended().push_back(std::move(bond));
}

void Bond::await_partings() {
  while (!unattended().empty()) {
    const std::unique_ptr<Bond> bond = std::move(unattended().front());
    unattended().pop_front();
    wait_for(bond->parting_);
  }
}

} // namespace weft::mpi
