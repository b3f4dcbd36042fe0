#include "tools/weft_status/json.hpp"

#include "framework/base/params/yaml.hpp"
#include "framework/status/words.hpp"

#include <fmt/core.h>

#include <set>

namespace weft::status {
namespace {

std::string text(std::string_view words) { return params::quote(std::string(words)); }

std::string number_or_any(std::int32_t number) {
  return number < 0 ? "null" : std::to_string(number);
}

template <class Items, class Write> std::string array(const Items &items, Write write) {
  std::string json;
  for (const auto &item : items) json += (json.empty() ? "" : ", ") + write(item);
  return '[' + json + ']';
}

const char *kind_of(const Need &need) {
  switch (need.context.purpose) {
  case Purpose::unlock: return "unlock";
  case Purpose::answer: return "answer";
  case Purpose::post: return "post";
  case Purpose::complete: return "complete";
  case Purpose::ready: return "ready";
  case Purpose::collective: return "collective";
  default: return need.kind == Need::Kind::send ? "send" : "receive";
  }
}

std::string need_as_json(const Need &need) {
  const bool untagged = need.kind == Need::Kind::collective;
  return fmt::format(
      R"({{"kind": "{}", "rank": {}, "tag": {}, "communicator": {}, "count": {}}})", kind_of(need),
      number_or_any(need.peer), untagged ? "null" : number_or_any(need.tag),
      need.context.has_communicator() ? text(communicator_in_words(need.context)) : "null",
      need.count);
}

std::string wait_as_json(const WaitInfo &wait) {
  return fmt::format(R"({{"call": {}, "seconds": {:.3f}, "for": {}}})", text(wait.call.view()),
                     static_cast<double>(wait.duration_ns) / 1e9,
                     array(wait.needs.shown(), need_as_json));
}

std::string rank_as_json(const Reply &reply) {
  const Snapshot snapshot = reply.snapshot.value_or(Snapshot{});
  const char *state = "computing";
  if (snapshot.tests.total() != 0) state = "testing";
  if (snapshot.waits.total() != 0) state = "waiting";
  std::set<weft_peer> throttlers;
  for (const Outflow &flow : snapshot.outflows.shown())
    if (flow.throttled && flow.peer != of_another_job) throttlers.insert(flow.peer);
  return fmt::format(
      R"({{"rank": {}, "pid": {}, "state": "{}", "waits": {}, "posted": {}, "unexpected": {}, )"
      R"("unexpected_bytes": {}, "collective_bytes": {}, "queued_sends": {}, "throttled_by": {}}})",
      reply.contact.rank, reply.contact.pid, reply.snapshot ? state : "silent",
      array(snapshot.waits_or_test(), wait_as_json), snapshot.posted, snapshot.unexpected,
      snapshot.unexpected_bytes, snapshot.collective_bytes, snapshot.queued,
      array(throttlers, number_or_any));
}

std::string job_as_json(const Job &job) {
  const Snapshot *any = job.any_snapshot();
  return fmt::format(R"({{"id": {}, "program": {}, "size": {}, "ranks": {}}})", text(job.id),
                     any ? text(any->program.view()) : "null", number_or_any(any ? any->size : -1),
                     array(job.ranks, rank_as_json));
}

} // namespace

std::string as_json(const std::vector<Job> &jobs) {
  return fmt::format(R"({{"jobs": {}}})", array(jobs, job_as_json));
}

} // namespace weft::status
