// Figures as the verdict puts them.
#pragma once

#include <fmt/core.h>

#include <array>
#include <string>

namespace weft::profile {

inline std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

inline std::string duration(double time) {
  if (time >= 100) return fmt::format("{:.0f} s", time);
  if (time >= 0.9995) return fmt::format("{:.3g} s", time);
  return time >= 0.9995e-3 ? fmt::format("{:.3g} ms", time * 1e3)
                           : fmt::format("{:.3g} us", time * 1e6);
}

inline std::string amount(double bytes) {
  if (bytes < 1024) return fmt::format("{:.0f} {}", bytes, bytes == 1 ? "byte" : "bytes");
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (bytes /= 1024; bytes >= 1024 && unit + 1 < units.size(); bytes /= 1024) ++unit;
  return fmt::format("{:.{}f} {}", bytes, bytes < 10 ? 1 : 0, units[unit]);
}

} // namespace weft::profile
