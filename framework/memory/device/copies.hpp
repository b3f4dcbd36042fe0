// What weft_pack() and its kin do for a buffer on a device. Each returns when the bytes are in
// place.
#pragma once

#include <weft/layout.h>

#include <cstddef>

#pragma GCC visibility push(default)
namespace weft::device {

// Whether a buffer's bytes are consecutive, wherever they are.
bool is_one_run(const weft_buffer &buffer);

void pack(const weft_buffer &from, std::size_t offset, void *to, std::size_t size);
void unpack(const weft_buffer &to, std::size_t offset, const void *from, std::size_t size);

// At least one of the buffers is on a device.
void copy(const weft_buffer &to, const weft_buffer &from, std::size_t size);

} // namespace weft::device
#pragma GCC visibility pop
