// A launcher that speaks PMI gives each rank a socket, and names its descriptor in PMI_FD. Wrappers
// such as Python's subprocess close it before they start the program.
#pragma once

namespace weft::job {

// Whether PMI_FD names a connected socket that this process has inherited.
bool has_pmi_socket();

// If PMI_FD is set, tries to get the launcher's socket back, and makes PMI_FD name it.
void recover_pmi_socket();

} // namespace weft::job
