#include "tools/weft_status/json.hpp"

#include "framework/status/words.hpp"

#include <nlohmann/json.hpp>

#include <set>

namespace weft::status {
namespace {

using Json = nlohmann::ordered_json;

Json number_or_null(std::int32_t number) { return number < 0 ? Json() : Json(number); }

template <class Items, class Convert> Json array_of(const Items &items, Convert convert) {
  Json array = Json::array();
  for (const auto &item : items) array.push_back(convert(item));
  return array;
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

Json need_as_json(const Need &need) {
  return {{"kind", kind_of(need)},
          {"rank", number_or_null(need.peer)},
          {"tag", need.kind == Need::Kind::collective ? Json() : number_or_null(need.tag)},
          {"communicator",
           need.context.has_communicator() ? Json(communicator_in_words(need.context)) : Json()},
          {"count", need.count}};
}

Json wait_as_json(const WaitInfo &wait) {
  const std::int64_t milliseconds = (wait.duration_ns + 500'000) / 1'000'000;
  const std::string_view where = weft_place_in_words(&wait.place);
  return {{"call", wait.call.view()},
          {"where", where.empty() ? Json() : Json(where)},
          {"seconds", static_cast<double>(milliseconds) / 1000},
          {"for", array_of(wait.needs.shown(), need_as_json)}};
}

Json rank_as_json(const Reply &reply) {
  const Snapshot snapshot = reply.snapshot.value_or(Snapshot{});
  const char *state = "computing";
  if (snapshot.tests.total() != 0) state = "testing";
  if (snapshot.waits.total() != 0) state = "waiting";
  std::set<weft_peer> throttlers;
  for (const Outflow &flow : snapshot.outflows.shown())
    if (flow.throttled && flow.peer != of_another_job) throttlers.insert(flow.peer);
  return {{"rank", reply.contact.rank},
          {"pid", reply.contact.pid},
          {"state", reply.snapshot ? state : "silent"},
          {"waits", array_of(snapshot.waits_or_test(), wait_as_json)},
          {"posted", snapshot.posted},
          {"unexpected", snapshot.unexpected},
          {"unexpected_bytes", snapshot.unexpected_bytes},
          {"collective_bytes", snapshot.collective_bytes},
          {"queued_sends", snapshot.queued},
          {"throttled_by", array_of(throttlers, number_or_null)},
          {"host", reply.host}};
}

Json job_as_json(const Job &job) {
  const Snapshot *any = job.any_snapshot();
  return {{"id", job.id},
          {"program", any != nullptr ? Json(any->program.view()) : Json()},
          {"size", any != nullptr ? Json(any->size) : Json()},
          {"ranks", array_of(job.ranks, rank_as_json)}};
}

} // namespace

std::string as_json(const std::vector<Job> &jobs) {
  const Json json{{"jobs", array_of(jobs, job_as_json)}};
  // A name can hold any bytes, or be cut in the middle of a character. Bytes that are not UTF-8
  // become U+FFFD.
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

} // namespace weft::status
