#include "mpi/communicators/cross_job_tree.hpp"

#include "mpi/collectives/collectives.hpp"

#include <weft/peers.h>

#include <algorithm>

namespace weft::mpi {
namespace {

using Strength = job::Dependency::Strength;

// The trees that are disconnecting in the background. Never destroyed, since a program may use MPI
// while it exits.
std::list<std::unique_ptr<CrossJobTree>> &in_background() {
  static auto *all = new std::list<std::unique_ptr<CrossJobTree>>;
  return *all;
}

std::uint64_t job_of(weft_peer peer) { return weft_peer_id(peer) - weft_peer_rank(peer); }

} // namespace

CrossJobTree::CrossJobTree(std::uint64_t context_id, std::vector<weft_peer> members) {
  for (const weft_peer member : members)
    if (weft_peer_is_guest(member)) strong_dependencies_.emplace_back(member, Strength::strong);
  if (weft_tolerates_failures()) return;
  find_neighbours(std::move(members));
  context_.reset(instance::pml().open_context(context_id, neighbours_.data(),
                                              static_cast<int>(neighbours_.size()), 0));
  connecting_ = connect_jobs();
}

// Children in other jobs are listed first, so that they are released before any rank of this job
// can end.
void CrossJobTree::find_neighbours(std::vector<weft_peer> members) {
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

TeamMessage CrossJobTree::message(Tag tag, int neighbour, weft_transfer_kind kind) const {
  return {{{}, context_.get(), neighbour, static_cast<int>(tag), kind, nullptr, false}};
}

Task CrossJobTree::connect_jobs() {
  Batch hellos(2 * neighbours_.size());
  for (int neighbour = 0; neighbour < std::ssize(neighbours_); ++neighbour)
    if (weft_peer_is_guest(neighbours_[neighbour]))
      for (const weft_transfer_kind kind : {WEFT_RECEIVE, WEFT_SEND})
        hellos.add(message(Tag::hello, neighbour, kind));
  co_await hellos;
}

Task CrossJobTree::run_disconnect() {
  const int count = static_cast<int>(neighbours_.size());
  for (int neighbour = 0; neighbour < count; ++neighbour)
    if (weft_peer_is_guest(neighbours_[neighbour]))
      weak_dependencies_.try_emplace(neighbour, neighbours_[neighbour], Strength::weak);
  strong_dependencies_.clear();

  co_await connecting_;
  for (int child = first_child_; child < count; ++child)
    co_await message(Tag::finished, child, WEFT_RECEIVE);
  if (first_child_ != 0) {
    co_await all(message(Tag::go, 0, WEFT_RECEIVE), message(Tag::finished, 0, WEFT_SEND));
    weak_dependencies_.erase(0);
  }
  for (int child = first_child_; child < count; ++child) {
    co_await message(Tag::go, child, WEFT_SEND);
    weak_dependencies_.erase(child);
  }
}

void CrossJobTree::disconnect() { wait_for(run_disconnect()); }

void CrossJobTree::disconnect_in_background(std::unique_ptr<CrossJobTree> tree) {
  if (weft_tolerates_failures()) return;
  in_background().remove_if([](const auto &earlier) { return earlier->disconnecting_.done(); });
  tree->disconnecting_ = tree->run_disconnect();
  in_background().push_back(std::move(tree));
}

void CrossJobTree::await_disconnects() {
  while (!in_background().empty()) {
    const std::unique_ptr<CrossJobTree> tree = std::move(in_background().front());
    in_background().pop_front();
    wait_for(tree->disconnecting_);
  }
}

} // namespace weft::mpi
