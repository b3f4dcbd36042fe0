// Guests are the processes of other jobs that this one has met. They follow the job's own ranks in
// the table of peers. A peer number is never used twice.
#pragma once

#include <weft/peers.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace weft::job::guests {

// All that another job needs in order to reach this process. None of it is secret.
std::string own_credentials();

// Returns the peer that has these credentials, and adds it as a guest unless it is a rank of this
// job or known already. Throws std::runtime_error if they are malformed, or if the two jobs could
// not work together.
weft_peer admit(std::string_view credentials);

// A text that is equal in processes, of any jobs, that can share memory.
std::string own_memory_domain();

bool any();

// The guest's host number. That is this process's own if the two can share memory, and otherwise a
// number that no host of this job has.
std::int32_t host_of(weft_peer guest);

// WEFT_STRANGER if no guest has this weft_peer_id().
weft_peer with_id(std::uint64_t id);

// These record and tell whether either side has begun to connect. The sign of that is that a
// transport uses the key or the secret that the two share.
void note_contact(weft_peer peer);
bool has_been_contacted(weft_peer guest);

// If the guest is met again, it gets a new number.
void forget(weft_peer guest);
bool is_forgotten(weft_peer peer);

void close();

} // namespace weft::job::guests
