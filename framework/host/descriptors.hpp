#pragma once

#include <sys/resource.h>

#include <algorithm>

namespace weft::host {

// Raises the soft limit on descriptors by what connections to more peers could take, so that the
// program loses none of its own.
inline void make_room_for_descriptors(int peer_count) {
  constexpr rlim_t per_peer = 4;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::min(limit.rlim_max, limit.rlim_cur + per_peer * peer_count);
  setrlimit(RLIMIT_NOFILE, &limit);
}

} // namespace weft::host
