#include "mpi/communicators/context_ids.hpp"

#include "framework/job/guests.hpp"
#include "framework/job/instance.hpp"
#include "framework/job/secrets.hpp"

namespace weft::mpi {

Block draw_block() { return drawn_block(job::draw<std::uint64_t>()); }

Block mint_block() {
  if (job::guests::any()) return draw_block();
  static std::uint64_t minted = 0;
  const weft_job &job = instance::job();
  return Block{static_cast<std::uint64_t>(Block::first_minted) + minted++ * job.size + job.rank};
}

} // namespace weft::mpi
