#include "framework/peers/cards.hpp"

#include "framework/peers/exchange.hpp"
#include "framework/peers/hosts.hpp"
#include "framework/report/report.hpp"

#include <fmt/core.h>
#include <sys/random.h>
#include <sys/utsname.h>

#include <array>
#include <cstring>
#include <map>
#include <stdexcept>
#include <unordered_map>

namespace weft::peers::cards {
namespace {

using Card = std::map<std::string, std::string, std::less<>>;

std::unordered_map<weft_peer, Card> *known = nullptr;

// Keys and values alternate, each after its length.
std::string serialise(const Card &card) {
  std::string bytes;
  const auto append = [&bytes](const std::string &field) {
    const auto size = static_cast<std::uint32_t>(field.size());
    bytes.append(reinterpret_cast<const char *>(&size), sizeof size).append(field);
  };
  for (const auto &[key, value] : card) {
    append(key);
    append(value);
  }
  return bytes;
}

Card parse(std::string_view bytes) {
  const auto take = [&bytes] {
    std::uint32_t size = 0;
    bytes.copy(reinterpret_cast<char *>(&size), sizeof size);
    std::string field(bytes.substr(sizeof size, size));
    bytes.remove_prefix(sizeof size + field.size());
    return field;
  };
  Card card;
  while (!bytes.empty()) {
    std::string key = take();
    card[key] = take();
  }
  return card;
}

const Card &card_of(weft_peer peer) try {
  if (const auto found = known->find(peer); found != known->end()) return found->second;
  return (*known)[peer] = parse(exchange::get(peer, "card"));
} catch (const std::exception &error) {
  weft_fatal("rank %d cannot get the addresses of rank %d from the launcher: %s", weft_self(), peer,
             error.what());
}

} // namespace

void open() {
  known = new std::unordered_map<weft_peer, Card>;
  Card &own = (*known)[weft_self()];
  utsname system{};
  uname(&system);
  own["host"] = system.nodename;
  own["place"] = hosts::identity();
  if (weft_self() == 0) {
    std::array<char, WEFT_SECRET_SIZE> secret{};
    report::checked(static_cast<int>(getrandom(secret.data(), secret.size(), 0)),
                    "draw the job's secret");
    own["secret"].assign(secret.data(), secret.size());
  }
}

void exchange() {
  if (weft_peer_count() == 1) return;
  exchange::put("card", serialise(card_of(weft_self())));
  exchange::fence();
}

void close() {
  delete known;
  known = nullptr;
}

std::string_view lookup(weft_peer peer, const char *key) {
  const Card &card = card_of(peer);
  const auto found = card.find(std::string_view(key));
  return found == card.end() ? std::string_view() : found->second;
}

} // namespace weft::peers::cards

std::string weft::peers::describe(weft_peer peer) {
  return fmt::format("rank {} on {}", weft_peer_rank(peer), weft_peer_hostname(peer));
}

namespace cards = weft::peers::cards;

void weft_publish(const char *key, const void *value, size_t size) {
  (*cards::known)[weft_self()][key].assign(static_cast<const char *>(value), size);
}

const void *weft_lookup(weft_peer peer, const char *key, size_t *size) {
  const std::string_view value = cards::lookup(peer, key);
  if (size != nullptr) *size = value.size();
  return value.data();
}

const char *weft_peer_hostname(weft_peer peer) { return cards::lookup(peer, "host").data(); }

bool weft_peer_is_local(weft_peer peer) {
  return weft_peer_host(peer) == weft_peer_host(weft_self()) &&
         cards::lookup(peer, "place") == cards::lookup(weft_self(), "place");
}

const uint8_t *weft_secret() {
  return reinterpret_cast<const uint8_t *>(cards::lookup(0, "secret").data());
}
