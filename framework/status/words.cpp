#include "framework/status/words.hpp"

#include "framework/base/report/call_site.hpp"

#include <fmt/core.h>

namespace weft::status {
namespace {

std::string rank_in_words(weft_peer peer) {
  if (peer == of_another_job) return "a rank of another job";
  return peer == anyone ? "any rank" : fmt::format("rank {}", peer);
}

// "on MPI_COMM_WORLD"
std::string context_in_words(const ContextInfo &context) {
  const std::string on = context.has_communicator() ? " on " + communicator_in_words(context) : "";
  switch (context.purpose) {
  case Purpose::collective: return "in a collective" + on;
  case Purpose::pairing:
  case Purpose::partitions: return "in a partitioned transfer" + on;
  case Purpose::unlock: return "to release its lock";
  case Purpose::answer: return "to answer";
  case Purpose::post: return "to call MPI_Win_post" + on;
  case Purpose::complete: return "to call MPI_Win_complete" + on;
  case Purpose::ready: return "to call MPI_Pready";
  case Purpose::leaders: return "between leaders" + on;
  default: return on.substr(1);
  }
}

std::string need_in_words(const Need &need) {
  if (need.kind == Need::Kind::collective || need.context.purpose == Purpose::partitions)
    return fmt::format("{} {}", rank_in_words(need.peer), context_in_words(need.context));
  return fmt::format("{}{}, {}, {}{}", rank_in_words(need.peer),
                     need.kind == Need::Kind::send ? " to receive" : "",
                     need.tag < 0 ? "any tag" : fmt::format("tag {}", need.tag),
                     context_in_words(need.context),
                     need.count > 1 ? fmt::format(" ({} requests)", need.count) : "");
}

// " for rank 1, tag 7, on MPI_COMM_WORLD", or nothing.
std::string needs_in_words(const WaitInfo &wait) {
  std::string text;
  const char *joint = " for ";
  for (const Need &need : wait.needs.shown()) {
    text += joint + need_in_words(need);
    joint = wait.one_suffices ? ", or " : ", and ";
  }
  if (wait.needs.left_out() != 0) text += fmt::format("{}{} more", joint, wait.needs.left_out());
  return text;
}

std::string duration_in_words(const WaitInfo &wait) {
  return fmt::format("({:.1f} s)", static_cast<double>(wait.duration_ns) / 1e9);
}

std::string near_miss_of(const WaitInfo &wait, std::span<const Inflow> held) {
  for (const Need &need : wait.needs.shown())
    for (const Inflow &flow : held) {
      if (need.kind != Need::Kind::receive || need.context.purpose != flow.context.purpose)
        continue;
      const bool source = need.peer == anyone || need.peer == flow.peer;
      const bool tag = need.tag < 0 || need.tag == flow.first_tag;
      if (source + tag + need.context.is_same_as(flow.context) != 2) continue;
      return fmt::format("holds a message from {} with tag {} {}: only the {} differs",
                         rank_in_words(flow.peer), flow.first_tag, context_in_words(flow.context),
                         !source ? "source"
                         : !tag  ? "tag"
                                 : "communicator");
    }
  return "";
}

std::string queues_in_words(const Snapshot &snapshot) {
  std::string text;
  if (snapshot.posted + snapshot.unexpected + snapshot.queued != 0)
    text = fmt::format("  queues: {}, {}, {}\n", counted(snapshot.posted, "posted receive"),
                       counted(snapshot.unexpected, "unexpected message"),
                       counted(snapshot.queued, "queued send"));
  for (const Inflow &flow : snapshot.inflows.shown())
    text += fmt::format("  holds {} ({}) from {} {}, the first with tag {}\n",
                        counted(flow.unexpected, "message"), size_in_words(flow.unexpected_bytes),
                        rank_in_words(flow.peer), context_in_words(flow.context), flow.first_tag);
  if (snapshot.collective_bytes != 0)
    text += fmt::format("  holds {} for collectives in which other ranks are ahead\n",
                        size_in_words(snapshot.collective_bytes));
  for (const Outflow &flow : snapshot.outflows.shown())
    text += fmt::format(
        "  {} {} {}: {} queued\n", flow.throttled ? "throttled by" : "out of room towards",
        rank_in_words(flow.peer), context_in_words(flow.context), counted(flow.queued, "send"));
  if (const std::size_t more = snapshot.inflows.left_out() + snapshot.outflows.left_out())
    text += fmt::format("  and {} more\n", more);
  return text;
}

} // namespace

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string size_in_words(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  double amount = static_cast<double>(bytes) / 1024;
  for (; amount >= 1024; amount /= 1024) ++unit;
  return fmt::format("{:.1f} {}", amount, units.at(unit));
}

std::string communicator_in_words(const ContextInfo &context) {
  const std::string_view name = context.communicator_name.view();
  return name.empty() ? fmt::format("unnamed communicator {:#x}", context.communicator_id)
                      : std::string(name);
}

std::string in_words(const WaitInfo &wait) {
  const bool for_all = wait.explained && wait.needs.total() == 0;
  return fmt::format("waits in {}{}{}", wait.call.view(),
                     for_all ? " for the other ranks" : needs_in_words(wait),
                     call_site::in_words(wait.place, ", "));
}

std::string in_words(const Remark &remark) {
  return std::string(remark.text.view()) + call_site::in_words(remark.place, ", ");
}

std::string near_miss(const Snapshot &snapshot) {
  for (const WaitInfo &wait : snapshot.waits_or_test())
    if (std::string miss = near_miss_of(wait, snapshot.inflows.shown()); !miss.empty()) return miss;
  return "";
}

std::string in_words(const Snapshot &snapshot) {
  std::string text;
  const auto say = [&](const std::string &doing) {
    text += fmt::format("rank {} {}\n", snapshot.rank, doing);
  };
  for (const WaitInfo &wait : snapshot.waits.shown())
    say(in_words(wait) + ' ' + duration_in_words(wait));
  if (snapshot.waits.left_out() != 0)
    say(fmt::format("has {} waiting too", counted(snapshot.waits.left_out(), "more thread")));
  if (snapshot.waits.total() == 0)
    say(snapshot.tests.total() != 0
            ? fmt::format("keeps calling {} in vain{}{} {}", snapshot.tests.shown()[0].call.view(),
                          needs_in_words(snapshot.tests.shown()[0]),
                          call_site::in_words(snapshot.tests.shown()[0].place, ", "),
                          duration_in_words(snapshot.tests.shown()[0]))
            : "is computing");
  const std::string miss = near_miss(snapshot);
  return text + queues_in_words(snapshot) + (miss.empty() ? "" : "  near miss: it " + miss + "\n");
}

} // namespace weft::status
