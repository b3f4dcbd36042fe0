#include "findings.hpp"

#include <weft/peers.h>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace weft::check {

Findings::Findings(const std::string &json_file) : dictionaries_(weft_peer_count()) {
  if (!json_file.empty()) json_file_.emplace(json_file);
}

std::string Findings::in_words(weft_peer rank, const Amount &amount) const {
  return amount.type == 0 ? "no data"
                          : fmt::format("{} x {}", amount.count, text(rank, amount.type));
}

void Findings::add(Check check, const std::string &problem, const std::vector<Party> &parties) {
  using Json = nlohmann::ordered_json;
  if (!is_enabled(check)) return;
  const auto call_of = [this](const Party &party) -> const DefineCall & {
    return dictionaries_[party.rank].calls.at(party.call);
  };
  // A call is identified by its line, since the compiler may have copied it. If only its function
  // is known, the offset tells it from the others there.
  std::set<std::string> places;
  for (const Party &party : parties) {
    const DefineCall &call = call_of(party);
    const std::string_view where = weft_place_in_words(&call.place);
    places.insert(fmt::format("{} {} {}", call.name.data(), where,
                              where.starts_with("at ") ? 0 : call.place.offset));
  }
  if (!seen_.emplace(check, std::move(places)).second) return;

  const CheckInfo &info = info_of(check);
  const char *severity = info.is_error ? "error" : "warning";
  errors_ += info.is_error ? 1 : 0;
  std::string lines = fmt::format("weft: {} [{}]: {}\n", severity, info.name, problem);
  Json calls = Json::array();
  for (const Party &party : parties) {
    const DefineCall &call = call_of(party);
    const std::string_view where = weft_place_in_words(&call.place);
    lines += fmt::format("  rank {}: {}{}{}{}{}\n", party.rank, call.name.data(),
                         where.empty() ? "" : " ", where, party.detail.empty() ? "" : ", ",
                         party.detail);
    const bool has_line = where.starts_with("at "); // "at FILE:LINE"
    const std::size_t colon = where.rfind(':');
    calls.push_back(
        {{"rank", party.rank},
         {"call", call.name.data()},
         {"where", where},
         {"file", has_line ? Json(where.substr(3, colon - 3)) : Json()},
         {"line", has_line ? Json(std::stoi(std::string(where.substr(colon + 1)))) : Json()},
         {"detail", party.detail}});
  }
  std::fputs(fmt::format("{}  {}\n", lines, info.advice).c_str(), stderr);

  const Json item{{"check", info.name},
                  {"severity", severity},
                  {"problem", problem},
                  {"calls", calls},
                  {"advice", info.advice}};
  try {
    if (json_file_) json_file_->add(item);
  } catch (const std::runtime_error &error) {
    weft_warn("%s", error.what());
  }
}

} // namespace weft::check
