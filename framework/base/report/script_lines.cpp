#include "framework/base/report/script_lines.hpp"

#include <dlfcn.h>

#include <map>
#include <mutex>
#include <set>
#include <string_view>

namespace weft::call_site::script {
namespace {

template <class Function> Function *find(const char *name) {
  return reinterpret_cast<Function *>(dlsym(RTLD_DEFAULT, name));
}

// These are all in Python's stable ABI, since version 3.10. A `void *` is one of its objects.
struct Interpreter {
  int (*is_initialized)() = find<int()>("Py_IsInitialized");
  int (*lock)() = find<int()>("PyGILState_Ensure");
  void (*unlock)(int) = find<void(int)>("PyGILState_Release");
  void *(*current_frame)() = find<void *()>("PyEval_GetFrame");
  int (*line_of)(void *) = find<int(void *)>("PyFrame_GetLineNumber");
  void *(*code_of)(void *) = find<void *(void *)>("PyFrame_GetCode");
  void *(*attribute)(void *,
                     const char *) = find<void *(void *, const char *)>("PyObject_GetAttrString");
  void *(*encode_path)(void *) = find<void *(void *)>("PyUnicode_EncodeFSDefault");
  const char *(*bytes_of)(void *) = find<const char *(void *)>("PyBytes_AsString");
  void (*release)(void *) = find<void(void *)>("Py_DecRef");
  void (*clear_error)() = find<void()>("PyErr_Clear");
};

const Interpreter &python() {
  static const Interpreter found;
  return found;
}

struct Lines {
  std::mutex mutex;
  // By code object and number. Each entry keeps its code object alive, so none is mistaken later.
  std::map<std::pair<void *, int>, weft_place> places;
  std::set<const void *> addresses;
};
Lines &lines = *new Lines;

// The end of a long path is kept, since reports show the file's name.
weft_place place_in(void *code, int line) {
  weft_place place{.offset = line_mark | static_cast<std::uint32_t>(line)};
  void *name = python().attribute(code, "co_filename");
  void *bytes = name != nullptr ? python().encode_path(name) : nullptr;
  if (bytes == nullptr) python().clear_error();
  const std::string_view path = bytes != nullptr ? python().bytes_of(bytes) : "";
  constexpr std::size_t room = sizeof place.module - 1;
  path.copy(place.module, room, path.size() - std::min(path.size(), room));
  python().release(bytes);
  python().release(name);
  return place;
}

const void *address_of(void *frame) {
  void *code = python().code_of(frame);
  const int line = python().line_of(frame);
  std::unique_lock lock(lines.mutex);
  if (const auto known = lines.places.find({code, line}); known != lines.places.end()) {
    python().release(code);
    return &known->second;
  }
  lock.unlock(); // The interpreter may let another thread run.
  const weft_place place = place_in(code, line);
  lock.lock();
  return *lines.addresses.insert(&lines.places.try_emplace({code, line}, place).first->second)
              .first;
}

} // namespace

bool is_interpreted() { return python().code_of != nullptr; }

const void *current_line() {
  if (python().is_initialized() == 0) return nullptr;
  const int state = python().lock();
  void *frame = python().current_frame();
  const void *address = frame != nullptr ? address_of(frame) : nullptr;
  python().unlock(state);
  return address;
}

std::optional<weft_place> place_of(const void *address) {
  const std::lock_guard lock(lines.mutex);
  if (!lines.addresses.contains(address)) return std::nullopt;
  return *static_cast<const weft_place *>(address);
}

} // namespace weft::call_site::script
