// Packs several strings of any bytes into one, each preceded by its length.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weft::job {

using Fields = std::vector<std::string>;

inline std::string pack(const Fields &fields) {
  std::string bytes;
  for (const std::string &field : fields) {
    const auto size = static_cast<std::uint32_t>(field.size());
    bytes.append(reinterpret_cast<const char *>(&size), sizeof size).append(field);
  }
  return bytes;
}

// Throws std::runtime_error if the bytes did not come from `pack`.
inline Fields unpack(std::string_view bytes) {
  Fields fields;
  while (!bytes.empty()) {
    std::uint32_t size = 0;
    const std::size_t header = bytes.copy(reinterpret_cast<char *>(&size), sizeof size);
    if (header != sizeof size || size > bytes.size() - header)
      throw std::runtime_error("a record is cut short");
    fields.emplace_back(bytes.substr(header, size));
    bytes.remove_prefix(header + size);
  }
  return fields;
}

using FieldMap = std::map<std::string, std::string, std::less<>>;

// Keys and values alternate.
inline std::string pack_map(const FieldMap &map) {
  Fields fields;
  for (const auto &[key, value] : map) fields.insert(fields.end(), {key, value});
  return pack(fields);
}

inline FieldMap unpack_map(std::string_view bytes) {
  Fields fields = unpack(bytes);
  FieldMap map;
  for (std::size_t index = 0; index + 1 < fields.size(); index += 2)
    map[fields[index]] = std::move(fields[index + 1]);
  return map;
}

// A hash that is the same in every build, unlike std::hash. It is FNV-1a.
inline std::uint64_t fingerprint(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

} // namespace weft::job
