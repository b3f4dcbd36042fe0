#include "framework/job/secrets.hpp"

#include <sodium.h>

namespace weft::job {
namespace {

const unsigned char *unsigned_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char *>(text.data());
}

} // namespace

bool is_same_secret(const void *shown, const void *secret, std::size_t size) {
  return sodium_memcmp(shown, secret, size) == 0;
}

Mac mac_of(std::string_view key, std::initializer_list<std::string_view> parts) {
  crypto_auth_hmacsha256_state state;
  crypto_auth_hmacsha256_init(&state, unsigned_bytes(key), key.size());
  for (const std::string_view part : parts)
    crypto_auth_hmacsha256_update(&state, unsigned_bytes(part), part.size());
  Mac mac{};
  crypto_auth_hmacsha256_final(&state, reinterpret_cast<unsigned char *>(mac.data()));
  return mac;
}

} // namespace weft::job
