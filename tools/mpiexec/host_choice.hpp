// Turns what the host lists and files of a section say into the hosts that its ranks may use.
#pragma once

#include "tools/mpiexec/hosts.hpp"
#include "tools/mpiexec/placement.hpp"

namespace weft::mpiexec {

bool names_hosts(const Program &program);

// The section whose hosts serve all that name none.
const Program &first_to_name_hosts(const Options &options);

// Each host appears once, unless the order of files is kept. It has at least one slot, and is named
// as a remote shell needs it: HOST or USER@HOST. `so_far` holds the ranks of the earlier sections.
Hosts choose_hosts(const Options &options, const Program &program, const Placement &so_far);

// For the entries of a rank list. Turns +nNUMBER into a name, adds the users that a host file
// gives, and spells each host in one way. Empty entries stay so.
Words resolve_hosts(const Options &options, Words entries);

} // namespace weft::mpiexec
