// Fortran's strings have a length, and are padded with blanks.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace weft::mpi::fortran {

std::string without_padding(const char *text, std::size_t length);
// Strips leading blanks too.
std::string stripped(const char *text, std::size_t length);

// A buffer for C to write a string in. If C does, the destructor copies it to Fortran's string.
class NewText {
public:
  // `room` includes the terminator. `result_length` is what C sets to the string's length.
  NewText(char *text, std::size_t length, std::size_t room, int *result_length = nullptr);
  ~NewText();
  NewText(const NewText &) = delete;
  NewText &operator=(const NewText &) = delete;

  operator char *() { return room_.data(); }

private:
  char *text_;
  std::size_t length_;
  int *result_length_;
  std::string room_;
};

inline int at_most(int length, std::size_t limit) {
  return length > 0 ? static_cast<int>(std::min<std::size_t>(length, limit)) : length;
}

// A length that goes in as a string's room, and comes out as the room that it needs. C counts the
// terminator.
class TextRoom {
public:
  TextRoom(int *length, std::size_t limit)
      : length_(length), room_(*length > 0 ? at_most(*length, limit) + 1 : *length) {}
  ~TextRoom() {
    if (room_ > 0) *length_ = room_ - 1;
  }

  operator int *() { return &room_; }

private:
  int *length_;
  int room_;
};

// An array of strings in C's form, with a null pointer after the last.
class TextList {
public:
  TextList() = default;
  TextList(const char *texts, std::size_t length, int count);

  void append(std::string text) { texts_.push_back(std::move(text)); }
  char **pointers();

private:
  std::vector<std::string> texts_;
  std::vector<char *> pointers_;
};

// The arguments of `count` commands. Each has a row of the array, which ends at a blank string.
class ArgumentLists {
public:
  // `arguments` is null if no command has any.
  ArgumentLists(const char *arguments, std::size_t length, int count);

  char ***all() { return rows_.empty() ? nullptr : rows_.data(); }
  char **first() { return rows_.empty() ? nullptr : rows_.front(); }

private:
  std::vector<TextList> lists_;
  std::vector<char **> rows_;
};

} // namespace weft::mpi::fortran
