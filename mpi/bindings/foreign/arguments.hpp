// Arguments that a program passes by address. An entry point gives the core a temporary for each.
// Its destructor writes back what the core stored, even if the call failed. A null pointer is
// passed on as null, so that the core reports it.
#pragma once

#include "mpi/arguments.hpp"
#include "mpi/bindings/translation/translation.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

namespace weft::mpi::abi {

template <class Rule> class Result {
public:
  explicit Result(typename Rule::Outer *outer) : outer_(outer) {}
  ~Result() {
    if (inner_ != Rule::untouched) *outer_ = Rule::outward(inner_);
  }
  operator typename Rule::Inner *() { return outer_ != nullptr ? &inner_ : nullptr; }

protected:
  typename Rule::Outer *outer_;
  typename Rule::Inner inner_ = Rule::untouched;
};

template <class Rule> struct Update : Result<Rule> {
  explicit Update(typename Rule::Outer *outer) : Result<Rule>(outer) {
    if (outer != nullptr) this->inner_ = Rule::inward(*outer);
  }
};

// A handle that the call may set to null, and changes in no other way.
template <Kind kind> class Freeable {
public:
  explicit Freeable(Handle<kind> *outer)
      : outer_(outer), inner_(outer != nullptr ? AsHandle<kind>::inward(*outer) : nullptr) {}
  ~Freeable() {
    if (inner_ == null_handle(kind)) *outer_ = AsHandle<kind>::null();
  }
  operator StandardHandle<kind> *() { return outer_ != nullptr ? &inner_ : nullptr; }

private:
  Handle<kind> *outer_;
  StandardHandle<kind> inner_;
};

// An output string whose limit is shorter in this ABI than in the standard one.
template <int room, int standard_room> class ShortText {
public:
  ShortText(char *outer, int *length) : outer_(outer), length_(length) { inner_[0] = '\0'; }
  ~ShortText() {
    if (outer_ == nullptr) return;
    const std::size_t size = strnlen(inner_, room - 1);
    *std::copy_n(inner_, size, outer_) = '\0';
    if (inner_[size] != '\0' && length_ != nullptr) *length_ = static_cast<int>(size);
  }
  operator char *() { return outer_ != nullptr ? inner_ : nullptr; }

private:
  char *outer_;
  int *length_;
  char inner_[standard_room];
};

// ---- Arrays ----

template <Kind kind> HandleArray handle_array(const Handle<kind> *array) {
  return {array, [](const void *handles, Count index) -> const void * {
            return AsHandle<kind>::inward(static_cast<const Handle<kind> *>(handles)[index]);
          }};
}

// Room for the translation of an array. Only a long one is allocated.
template <class T> class Scratch {
public:
  Scratch(const void *outer, Count size)
      : size_(outer != nullptr && size > 0 ? size : 0), data_(outer != nullptr ? near_ : nullptr) {
    if (size_ > std::ssize(near_))
      data_ = (far_ = std::make_unique_for_overwrite<T[]>(size_)).get();
  }
  operator T *() { return data_; }

protected:
  Count size_;
  T *data_;

private:
  std::unique_ptr<T[]> far_;
  T near_[128];
};

template <class Rule> struct Inputs : Scratch<typename Rule::Inner> {
  Inputs(const typename Rule::Outer *outer, Count size) : Inputs::Scratch(outer, size) {
    std::transform(outer, outer + this->size_, this->data_, Rule::inward);
  }
};

template <class Rule> class Results : public Scratch<typename Rule::Inner> {
public:
  Results(typename Rule::Outer *outer, Count size) : Results::Scratch(outer, size), outer_(outer) {
    std::fill_n(this->data_, this->size_, Rule::untouched);
  }
  ~Results() {
    for (Count index = 0; index < this->size_; ++index)
      if (this->data_[index] != Rule::untouched) outer_[index] = Rule::outward(this->data_[index]);
  }

private:
  typename Rule::Outer *outer_;
};

} // namespace weft::mpi::abi
