// What all MPI objects share, and how a handle leads to one.
#pragma once

#include "mpi/constants.h"

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#pragma GCC visibility push(default)
namespace weft::mpi {

using Count = std::int64_t;

// The values are unlikely ones, so that a stray pointer is not mistaken for an object.
enum class Kind : std::uint32_t {
  destroyed = 0,
  comm = 0x7e3f7a01,
  datatype,
  errhandler,
  file,
  group,
  info,
  message,
  op,
  request,
  session,
  win,
  nothing // Stands for a null handle before an error handler.
};

class Object;

// Any thread may make objects of these kinds at every thread level, so their ids have their own
// mutex.
constexpr bool is_for_any_thread(Kind kind) {
  return kind == Kind::info || kind == Kind::errhandler;
}

namespace detail {
// The standard ABI reserves smaller handles and integers for predefined objects.
inline constexpr std::size_t predefined_limit = 4096;
extern Object *predefined[predefined_limit];
} // namespace detail

// An MPI object. It lives while it is predefined, or while a Ref or a handle of the program refers
// to it. The lock guards the counts. A derived class names its Kind as `kind`.
class Object {
public:
  Object(const Object &) = delete;
  Object &operator=(const Object &) = delete;

  bool is(Kind kind) const { return kind_ == kind; }
  Kind actual_kind() const { return kind_; }

  void retain() { ++references_; }
  void release() {
    if (--references_ == 0) [[unlikely]]
      delete this;
  }

  // Makes a constant of mpi.h denote this object, and keeps it alive, until `withdraw`.
  // An object in static storage is never withdrawn.
  void predefine(const void *handle);
  void withdraw();
  bool is_predefined() const { return id_ != 0 && id_ < int{detail::predefined_limit}; }

  // The value of this object's handle in the standard ABI.
  void *handle() {
    return is_predefined() ? reinterpret_cast<void *>(static_cast<std::intptr_t>(id_)) : this;
  }

  // A small number that no other live object has; for a predefined one, its handle's value.
  int id();
  static Object *with_id(int id);

  // The bindings count the program's handles, so that freeing one too many is only an error.
  void add_handle() {
    ++handles_;
    retain();
  }
  void drop_handle() {
    if (!is_predefined()) drop_own_handle();
  }
  bool has_handle() const { return has_own_handle() || is_predefined(); }
  // The same, for an object that is not predefined.
  void drop_own_handle() {
    --handles_;
    // Not release(), which expects others to remain: a request's handle is mostly its last
    // reference.
    if (--references_ == 0) delete this;
  }
  bool has_own_handle() const { return handles_ != 0; }

protected:
  explicit Object(Kind kind) : kind_(kind) {}
  virtual ~Object() {
    // Volatile, because the compiler may otherwise drop a store to a dying object.
    *static_cast<volatile Kind *>(&kind_) = Kind::destroyed;
    if (id_ != 0) [[unlikely]]
      give_up_id();
  }

private:
  void give_up_id();

  Kind kind_;
  int id_ = 0;
  std::uint64_t references_ = 0;
  std::uint64_t handles_ = 0;
};

// A counted reference, or null. T may be incomplete until the reference is made or followed.
template <class T> class Ref {
public:
  Ref() = default;
  Ref(std::nullptr_t) {}
  Ref(T &object) : object_(&object) { object_->retain(); }
  Ref(T *object) : object_(object) {
    if (object_ != nullptr) object_->retain();
  }
  Ref(const Ref &other) : object_(other.object_) {
    if (object_ != nullptr) object_->retain();
  }
  Ref(Ref &&other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  template <class Derived, class = std::enable_if_t<std::is_convertible_v<Derived *, T *>>>
  Ref(Ref<Derived> other) : object_(std::exchange(other.object_, nullptr)) {}
  Ref &operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr) object_->release();
  }

  T *get() const { return static_cast<T *>(object_); }
  T &operator*() const { return *get(); }
  T *operator->() const { return get(); }
  explicit operator bool() const { return object_ != nullptr; }

private:
  template <class> friend class Ref;
  Object *object_ = nullptr;
};

template <class T, class... Arguments> Ref<T> make(Arguments &&...arguments) {
  return Ref<T>(*new T(std::forward<Arguments>(arguments)...));
}

inline void *null_handle(Kind kind) {
  switch (kind) {
  case Kind::comm: return MPI_COMM_NULL;
  case Kind::datatype: return MPI_DATATYPE_NULL;
  case Kind::errhandler: return MPI_ERRHANDLER_NULL;
  case Kind::file: return MPI_FILE_NULL;
  case Kind::group: return MPI_GROUP_NULL;
  case Kind::info: return MPI_INFO_NULL;
  case Kind::message: return MPI_MESSAGE_NULL;
  case Kind::op: return MPI_OP_NULL;
  case Kind::request: return MPI_REQUEST_NULL;
  case Kind::session: return MPI_SESSION_NULL;
  case Kind::win: return MPI_WIN_NULL;
  case Kind::nothing:
  case Kind::destroyed: break;
  }
  return nullptr;
}

// What a handle of the standard ABI denotes. Null if it is null, freed or of another kind.
inline Object *find(Kind kind, const void *handle) {
  const auto value = reinterpret_cast<std::uintptr_t>(handle);
  // Most handles that a program passes are predefined ones.
  Object *object = __builtin_expect(value < detail::predefined_limit, true)
                       ? detail::predefined[value]
                       : static_cast<Object *>(const_cast<void *>(handle));
  return object != nullptr && object->is(kind) ? object : nullptr;
}

template <class T> T *find(const void *handle) {
  if constexpr (T::kind == Kind::win || T::kind == Kind::request) { // None is predefined.
    auto *object = static_cast<Object *>(const_cast<void *>(handle));
    if (reinterpret_cast<std::uintptr_t>(handle) < detail::predefined_limit) [[unlikely]]
      return nullptr;
    if (!object->is(T::kind)) [[unlikely]]
      return nullptr;
    return static_cast<T *>(object);
  }
  return static_cast<T *>(find(T::kind, handle));
}

} // namespace weft::mpi
#pragma GCC visibility pop
