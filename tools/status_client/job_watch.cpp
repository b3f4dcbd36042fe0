#include "tools/status_client/job_watch.hpp"

#include "framework/status/server.hpp"

#include <utility>

namespace weft::status {
namespace {

// How long to wait for a rank's answer. It is short, because the launcher does nothing else
// meanwhile.
constexpr std::chrono::milliseconds timeout(200);

} // namespace

JobWatch::JobWatch(std::string_view job_name, std::set<int> ranks)
    : key_(job_key(job_name)), ranks_(std::move(ranks)) {}

std::vector<RankAddress> JobWatch::find_ranks() const {
  std::vector<RankAddress> found = find_jobs()[key_].ranks;
  if (!ranks_.empty())
    std::erase_if(found, [this](const RankAddress &each) { return !ranks_.contains(each.rank); });
  return found;
}

std::vector<Reply> JobWatch::ask_if_stuck() {
  if (contacts_.empty()) contacts_ = find_ranks();
  if (contacts_.empty() || !stall_of(ask(std::span(contacts_).first(1), timeout))) return {};
  contacts_ = find_ranks();
  return ask(contacts_, timeout);
}

std::string JobWatch::look() {
  if (told_) return "";
  const std::vector<Reply> replies = ask_if_stuck();
  const std::optional<Stall> stall = stall_of(replies);
  if (std::exchange(last_stall_, stall) != stall || !stall ||
      !stall->is_deadlock_of(replies.front().snapshot->size))
    return "";
  std::string account = deadlock_in_words(replies);
  told_ = !account.empty();
  return account;
}

std::string JobWatch::report() const { return in_words(ask(find_ranks(), 5 * timeout)); }

} // namespace weft::status
