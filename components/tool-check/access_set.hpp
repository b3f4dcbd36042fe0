// Accesses to one rank's window that no synchronisation separates.
#pragma once

#include "events.hpp"
#include "interval_index.hpp"

#include <optional>

namespace weft::check {

class AccessSet {
public:
  struct Origin {
    weft_peer rank;
    CallId call;
  };

  // Returns an earlier access that conflicts with this one, among those that `counts`. Gets go well
  // with gets, and accumulates with accumulates.
  template <class Predicate>
  std::optional<Origin> add(const Access &access, weft_peer rank, Predicate counts) {
    for (const AccessKind kind : {AccessKind::put, AccessKind::get, AccessKind::accumulate})
      if (kind != access.kind || kind == AccessKind::put)
        if (const Origin *other = of(kind).find(access.start, access.size, counts)) return *other;
    if (++size_ <= most) of(access.kind).add(access.start, access.size, {rank, access.call});
    return std::nullopt;
  }

private:
  static constexpr std::size_t most = 4096; // Later ones are only compared with these.

  IntervalIndex<Origin> &of(AccessKind kind) { return by_kind_.at(static_cast<std::size_t>(kind)); }

  std::array<IntervalIndex<Origin>, 3> by_kind_;
  std::size_t size_ = 0;
};

} // namespace weft::check
