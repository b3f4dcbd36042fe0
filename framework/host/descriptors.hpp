#pragma once

#include <sys/resource.h>

#include <algorithm>

namespace weft::host {

// Adds what the connections to more peers could take, so the program keeps its own allowance.
inline void make_room_for_descriptors(int peer_count) {
  constexpr rlim_t per_peer = 4;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::min(limit.rlim_max, limit.rlim_cur + per_peer * peer_count);
  setrlimit(RLIMIT_NOFILE, &limit);
}

} // namespace weft::host
