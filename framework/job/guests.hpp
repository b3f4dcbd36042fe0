// The processes of other jobs that this one has met. They follow the job's own ranks in the table
// of peers. A number is never used twice.
#pragma once

#include <weft/peers.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace weft::job::guests {

// All that another job needs in order to reach this process. It holds the job's secret.
std::string own_passport();

// The peer whose passport this is, which may be of this job or known already.
// Throws std::runtime_error if it is malformed, or if the two jobs could not work together.
weft_peer admit(std::string_view passport);

// Equal in processes, of any jobs, that can share memory.
std::string own_site();

bool any();

// A number that no host of this job has, unless the guest is at this process's site.
std::int32_t host_of(weft_peer guest);

// Whether either side has begun to connect, which takes the secret that they share.
bool has_been_contacted(weft_peer guest);

// If it is met again, it gets a new number.
void forget(weft_peer guest);
bool is_forgotten(weft_peer peer);

void close();

} // namespace weft::job::guests
