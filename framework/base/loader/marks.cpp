#include "framework/base/loader/marks.hpp"

#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>

namespace weft::loader {
namespace {

using FileHeader = ElfW(Ehdr);
using SectionHeader = ElfW(Shdr);

constexpr std::string_view marks_section = ".weft_marks";
constexpr unsigned char native_class = sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32;

// Every read is checked against the file's size, whatever its headers claim.
class File {
public:
  explicit File(const std::string &path)
      : descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) throw std::runtime_error(std::strerror(errno));
    struct stat status {};
    if (fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode))
      size_ = static_cast<std::size_t>(status.st_size);
  }
  ~File() { close(descriptor_); }
  File(const File &) = delete;
  File &operator=(const File &) = delete;

  std::size_t size() const { return size_; }

  template <class Item> std::vector<Item> read(std::size_t offset, std::size_t count) const {
    if (offset <= size_ && count <= (size_ - offset) / sizeof(Item)) {
      std::vector<Item> items(count);
      const std::size_t bytes = count * sizeof(Item);
      if (pread(descriptor_, items.data(), bytes, static_cast<off_t>(offset)) ==
          static_cast<ssize_t>(bytes))
        return items;
    }
    throw std::runtime_error("the file is truncated or damaged; copy or build it again");
  }

  std::string contents(const SectionHeader &section) const {
    const std::vector<char> bytes = read<char>(section.sh_offset, section.sh_size);
    return {bytes.begin(), bytes.end()};
  }

private:
  int descriptor_;
  std::size_t size_ = 0;
};

// The contents of a section of an ELF file. Empty if there is no such section.
std::string read_section(const File &file, std::string_view name) {
  const FileHeader header =
      file.size() >= sizeof(FileHeader) ? file.read<FileHeader>(0, 1).front() : FileHeader{};
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
    throw std::runtime_error("it is not a shared library");
  if (header.e_ident[EI_CLASS] != native_class)
    throw std::runtime_error("it was built for another architecture");

  const auto sections = file.read<SectionHeader>(header.e_shoff, header.e_shnum);
  if (header.e_shstrndx >= sections.size()) return {};
  const std::string names = file.contents(sections[header.e_shstrndx]);
  for (const SectionHeader &section : sections)
    if (section.sh_name < names.size() && &names[section.sh_name] == name)
      return file.contents(section);
  return {};
}

} // namespace

Marks read_marks(const std::string &path) {
  Marks marks;
  for (const std::string &mark :
       params::split(read_section(File(path), marks_section), {"\0", 1})) {
    const std::size_t equals = mark.find('=');
    const std::string key = mark.substr(0, equals);
    const params::Texts values = params::split(mark.substr(equals + 1));
    if (key == "only_if") marks.only_if = values;
    if (key == "also_named") marks.also_named = values;
    if (key == "replaces") marks.replaces = values;
    if (key == "always_selected") marks.always_selected = true;
    if (key == "stands_for_ucx") marks.stands_for_ucx = true;
  }
  return marks;
}

bool has_entry_point(const std::string &path) try {
  return read_section(File(path), ".dynstr").find("weft_component_v") != std::string::npos;
} catch (const std::runtime_error &) {
  return false;
}

} // namespace weft::loader
