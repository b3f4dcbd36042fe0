// The handshake by which two groups, perhaps of different jobs, make an intercommunicator. Each
// member must learn how to reach every other, though at first only the leaders can talk.
#pragma once

#include "mpi/communicators/comm.hpp"

#include <functional>
#include <string>

namespace weft::mpi {

// Runs `work` on the root alone, and gives every member what it returned or threw. A
// std::runtime_error that is no Error gets the class `code`.
std::string from_root(Comm &comm, int root, int code, const std::function<std::string()> &work);

// Sends the other leader a message, and returns that leader's. It is called only on the leader.
using LeaderExchange = std::function<std::string(const std::string &message)>;

// Collective over both groups. If the exchange fails, or the jobs do not fit, the error class is
// `code`.
Ref<Comm> connect_groups(Comm &local, int leader, const LeaderExchange &exchange, int code);

// Makes the intercommunicator of `local` and `remote`. Fails if the groups overlap.
Ref<Comm> make_intercomm(Comm &local, std::vector<weft_peer> remote, Block block);

} // namespace weft::mpi
