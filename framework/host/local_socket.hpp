// Unix sockets in the abstract namespace, which carry small messages and descriptors between the
// processes of one user. Failures leave errno set.
#pragma once

#include <weft/progress.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace weft::host::local_socket {

// An address begins with a zero byte. If `address` is empty, the kernel picks one.
Descriptor listen(std::string_view address = {});
std::string address_of(const Descriptor &listener);

// Empty if no connection is waiting. Connections from another user are dropped.
Descriptor accept(const Descriptor &listener);
Descriptor connect(std::string_view address);

// Whether the other end of a connected Unix socket belongs to this process's user.
bool is_same_user(const Descriptor &socket);

constexpr std::size_t max_descriptors = 2;

enum class Outcome { done, later, closed, failed };

// Neither blocks.
Outcome send(const Descriptor &socket, std::span<const std::byte> message,
             std::span<const int> fds);
Outcome receive(const Descriptor &socket, std::span<std::byte> message,
                std::vector<Descriptor> &fds);

} // namespace weft::host::local_socket
#pragma GCC visibility pop
