#include "striping.hpp"

#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <vector>

namespace weft::posix {
namespace {

// These are as in Lustre's lustre_user.h.
constexpr const char *layout_attribute = "lustre.lov";
constexpr std::uint32_t file_system_magic = 0x0BD00BD0;
constexpr std::uint32_t plain_magic = 0x0BD10BD0, with_pool_magic = 0x0BD30BD0;
constexpr std::uint32_t composite_magic = 0x0BD60BD0;
constexpr std::int64_t smallest_unit = 64 << 10, largest_unit = 1 << 30, most_targets = 2000;

struct PlainLayout {
  std::uint32_t magic, pattern;
  std::array<std::uint64_t, 2> object_id;
  std::uint32_t unit;
  std::uint16_t count, first_target;
};
constexpr std::uint32_t raid0 = 1;
constexpr std::uint16_t any_target = 0xffff;

// Its entries follow it.
struct CompositeLayout {
  std::uint32_t magic, size, generation;
  std::uint16_t flags, entries;
  std::array<std::uint64_t, 2> others;
};

struct CompositeEntry {
  std::uint32_t id, flags;
  std::uint64_t start, end;
  std::uint32_t layout_offset, layout_size;
  std::array<std::uint64_t, 2> others;
};

// All zero if it lies beyond the bytes.
template <class T> T read_at(const std::vector<char> &bytes, std::size_t offset) {
  T value{};
  if (offset + sizeof value <= bytes.size()) std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

} // namespace

Striping striping_of(int fd) {
  struct statfs system {};
  if (fstatfs(fd, &system) != 0 || system.f_type != file_system_magic) return {};
  std::vector<char> bytes(XATTR_SIZE_MAX);
  bytes.resize(std::max<ssize_t>(fgetxattr(fd, layout_attribute, bytes.data(), bytes.size()), 0));

  std::size_t offset = 0;
  if (const auto whole = read_at<CompositeLayout>(bytes, 0);
      whole.magic == composite_magic && whole.entries != 0)
    offset =
        read_at<CompositeEntry>(bytes, sizeof whole + (whole.entries - 1) * sizeof(CompositeEntry))
            .layout_offset;
  const auto layout = read_at<PlainLayout>(bytes, offset);
  if (layout.magic != plain_magic && layout.magic != with_pool_magic) return {};
  // A part that has not been written to yet may say "all targets".
  return {layout.unit, layout.count <= most_targets ? layout.count : 0};
}

// A file gets its layout when it is first opened for writing. mknod makes it without one.
bool create_striped(const std::string &path, mode_t permissions, Striping striping) {
  if (striping.unit % smallest_unit != 0 || striping.unit > largest_unit) striping.unit = 0;
  struct statfs system {};
  if ((striping.unit == 0 && striping.count == 0) ||
      statfs((std::filesystem::path(path).parent_path() / ".").c_str(), &system) != 0 ||
      system.f_type != file_system_magic || mknod(path.c_str(), S_IFREG | permissions, 0) != 0)
    return false;
  const PlainLayout layout{.magic = plain_magic,
                           .pattern = raid0,
                           .unit = static_cast<std::uint32_t>(striping.unit),
                           .count =
                               static_cast<std::uint16_t>(std::min(striping.count, most_targets)),
                           .first_target = any_target};
  setxattr(path.c_str(), layout_attribute, &layout, sizeof layout, 0);
  return true;
}

} // namespace weft::posix
