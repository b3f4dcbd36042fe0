#include "framework/job/pair_keys.hpp"

#include "framework/job/cards.hpp"
#include "framework/job/guests.hpp"

#include <weft/report.h>

#include <sodium.h>

#include <cstring>
#include <unordered_map>
#include <utility>

namespace weft::job::pair_keys {
namespace {

constexpr const char *card_key = "public key";
static_assert(sizeof(Mac) == WEFT_PROOF_SIZE);

using Point = std::array<unsigned char, crypto_scalarmult_BYTES>;

struct PairKey {
  Mac for_proofs, to_show;
};

struct Keys {
  Point private_key = draw<Point>();
  std::unordered_map<weft_peer, PairKey> by_peer;
};
Keys *keys = nullptr; // Null until the public key is published.

const PairKey *key_with(weft_peer peer) {
  if (keys == nullptr) return nullptr;
  if (const auto found = keys->by_peer.find(peer); found != keys->by_peer.end())
    return &found->second;
  const std::string_view theirs = cards::lookup(peer, card_key);
  Point shared{};
  if (theirs.size() != sizeof(Point) ||
      crypto_scalarmult(shared.data(), keys->private_key.data(),
                        reinterpret_cast<const unsigned char *>(theirs.data())) != 0)
    return nullptr;
  return &(keys->by_peer[peer] = {mac_of(bytes_of(shared), {"proofs"}),
                                  mac_of(bytes_of(shared), {"to show"})});
}

// The prover's id is part of it, so that a proof cannot be sent back to its maker.
Mac proof_by(weft_peer prover, const PairKey &key, const void *statement, std::size_t size) {
  return mac_of(bytes_of(key.for_proofs),
                {bytes_of(weft_peer_id(prover)), {static_cast<const char *>(statement), size}});
}

weft_peer peer_with_id(std::uint64_t id) {
  const std::uint64_t rank = id - cards::job_id();
  if (rank >= static_cast<std::uint64_t>(weft_peer_count())) return guests::with_id(id);
  const auto peer = static_cast<weft_peer>(rank);
  return peer != weft_self() && cards::is_available(peer) ? peer : WEFT_STRANGER;
}

} // namespace

const std::uint8_t *secret_with(weft_peer peer) {
  const PairKey *key = key_with(peer);
  return key != nullptr ? reinterpret_cast<const std::uint8_t *>(key->to_show.data()) : nullptr;
}

void forget(weft_peer guest) {
  if (keys != nullptr) keys->by_peer.erase(guest);
}

void close() { delete std::exchange(keys, nullptr); }

} // namespace weft::job::pair_keys

using namespace weft::job;

void weft_publish_key() {
  using namespace pair_keys;
  if (keys != nullptr) return;
  if (sodium_init() < 0) weft_fatal("libsodium cannot be initialised");
  keys = new Keys;
  Point public_key{};
  crypto_scalarmult_base(public_key.data(), keys->private_key.data());
  weft_publish(card_key, public_key.data(), public_key.size());
}

void weft_prove(weft_peer peer, const void *statement, size_t size, uint8_t *proof) {
  const auto *key = pair_keys::key_with(peer);
  const Mac mac = key != nullptr ? pair_keys::proof_by(weft_self(), *key, statement, size) : Mac{};
  std::memcpy(proof, mac.data(), mac.size());
  guests::note_contact(peer);
}

weft_peer weft_verify(uint64_t id, const void *statement, size_t size, const uint8_t *proof) {
  const weft_peer peer = pair_keys::peer_with_id(id);
  const auto *key = peer != WEFT_STRANGER ? pair_keys::key_with(peer) : nullptr;
  if (key == nullptr ||
      !is_same_secret(proof, pair_keys::proof_by(peer, *key, statement, size).data(), sizeof(Mac)))
    return WEFT_STRANGER;
  guests::note_contact(peer);
  return peer;
}
