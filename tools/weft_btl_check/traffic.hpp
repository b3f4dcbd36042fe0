// Sends messages and verifies each that arrives. The bytes of a message follow from its sender, its
// number and its size, and its handler id from its number, so loss, disorder and damage all show.
#pragma once

#include <weft/btl.h>

#include <cstdint>
#include <functional>
#include <span>

namespace weft::btl_check::traffic {

// All ranks call it, and return when all have their handlers.
void open();

// Bytes that follow from the seed alone.
void fill(std::span<std::byte> bytes, std::uint64_t seed);

struct Shape {
  std::size_t size;
  bool gathered = false; // By `send`, if the transport has one; else by reserve and commit.
  unsigned flags = 0;
};

// False if the transport says "not now".
bool try_send(weft_peer to, Shape shape);
// Tries again only after weft_btl_ready().
void send(weft_peer to, Shape shape);
void wait_for_ready(weft_peer peer);

std::uint64_t sent_to(weft_peer peer);
std::uint64_t received_from(weft_peer peer);
void wait_for_messages(weft_peer from, std::uint64_t total);

// Both hooks are called from within the transport, until the next settle() ends.
void on_message(std::function<weft_turn(weft_peer from, std::size_t size)> hook);
void on_ready(std::function<void(weft_peer peer)> hook);

// All ranks call it, and return when all that they had sent has arrived.
void settle();

} // namespace weft::btl_check::traffic
