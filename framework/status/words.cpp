#include "framework/status/words.hpp"

#include <fmt/core.h>

namespace weft::status {
namespace {

std::string rank_in_words(weft_peer peer) {
  return peer == anyone ? "any rank" : fmt::format("rank {}", peer);
}

std::string need_in_words(const Need &need) {
  if (need.kind == Need::Kind::other) return rank_in_words(need.peer);
  return fmt::format("{}{}, {}, on {}", rank_in_words(need.peer),
                     need.kind == Need::Kind::send ? " to receive" : "",
                     need.tag < 0 ? "any tag" : fmt::format("tag {}", need.tag),
                     in_words(need.communicator));
}

std::string queues_in_words(const Snapshot &snapshot) {
  if (snapshot.posted + snapshot.unexpected + snapshot.queued == 0) return "";
  std::string text = fmt::format(
      "  queues: {}, {}, {}\n", counted(snapshot.posted, "posted receive"),
      counted(snapshot.unexpected, "unexpected message"), counted(snapshot.queued, "queued send"));
  for (const Inflow &flow : snapshot.inflows.shown())
    text += fmt::format("  holds {} ({}) from rank {} on {}, the first with tag {}\n",
                        counted(flow.unexpected, "message"), size_in_words(flow.unexpected_bytes),
                        flow.peer, in_words(flow.communicator), flow.first_tag);
  for (const Outflow &flow : snapshot.outflows.shown())
    text += fmt::format("  {} rank {} on {}: {} queued\n",
                        flow.throttled ? "throttled by" : "out of room towards", flow.peer,
                        in_words(flow.communicator), counted(flow.queued, "send"));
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

std::string in_words(const Communicator &communicator) {
  const std::string_view name = communicator.name.view();
  return name.empty() ? fmt::format("communicator {:#x}", communicator.context_id)
                      : std::string(name);
}

std::string in_words(const Wait &wait) {
  std::string text = fmt::format("waits in {}", wait.call.view());
  if (wait.explained && wait.needs.total() == 0) return text + " for the other ranks";
  const char *joint = " for ";
  for (const Need &need : wait.needs.shown()) {
    text += joint + need_in_words(need);
    joint = wait.one_suffices ? ", or " : ", and ";
  }
  if (wait.needs.left_out() != 0) text += fmt::format("{}{} more", joint, wait.needs.left_out());
  return text;
}

std::string near_miss(const Snapshot &snapshot) {
  for (const Wait &wait : snapshot.waits.shown())
    for (const Need &need : wait.needs.shown())
      for (const Inflow &flow : snapshot.inflows.shown()) {
        const bool source = need.peer == anyone || need.peer == flow.peer;
        const bool tag = need.tag < 0 || need.tag == flow.first_tag;
        const bool context = need.communicator.context_id == flow.communicator.context_id;
        if (need.kind != Need::Kind::receive || source + tag + context != 2) continue;
        return fmt::format("holds a message from rank {} with tag {} on {}: only the {} differs",
                           flow.peer, flow.first_tag, in_words(flow.communicator),
                           !source ? "source"
                           : !tag  ? "tag"
                                   : "communicator");
      }
  return "";
}

std::string in_words(const Snapshot &snapshot) {
  std::string text;
  const auto say = [&](const std::string &doing) {
    text += fmt::format("rank {} {}\n", snapshot.rank, doing);
  };
  for (const Wait &wait : snapshot.waits.shown())
    say(fmt::format("{} ({:.1f} s)", in_words(wait), static_cast<double>(wait.duration_ns) / 1e9));
  if (snapshot.waits.left_out() != 0)
    say(fmt::format("has {} waiting too", counted(snapshot.waits.left_out(), "more thread")));
  if (snapshot.waits.total() == 0)
    say(snapshot.testing_call.view().empty()
            ? "is computing"
            : fmt::format("keeps calling {}, in vain", snapshot.testing_call.view()));
  const std::string miss = near_miss(snapshot);
  return text + queues_in_words(snapshot) + (miss.empty() ? "" : "  near miss: it " + miss + "\n");
}

} // namespace weft::status
