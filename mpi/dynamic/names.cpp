#include "framework/job/contact/names.hpp"

#include "mpi/dynamic/api.hpp"

namespace weft::mpi {

void publish_name(const std::string &service_name, Info * /*info*/, const std::string &port_name) {
  if (service_name.empty()) fail(MPI_ERR_SERVICE, "service_name is empty");
  if (port_name.empty() || port_name.size() >= MPI_MAX_PORT_NAME)
    fail(MPI_ERR_PORT, "port_name has {} characters, but must have from 1 to {}", port_name.size(),
         MPI_MAX_PORT_NAME - 1);
  try {
    contact::names::publish(service_name, port_name);
  } catch (const std::runtime_error &error) {
    fail(MPI_ERR_SERVICE, "cannot publish \"{}\": {}", service_name, error.what());
  }
}

void unpublish_name(const std::string &service_name, Info * /*info*/,
                    const std::string &port_name) try {
  contact::names::unpublish(service_name, port_name);
} catch (const std::runtime_error &error) {
  fail(MPI_ERR_SERVICE, "cannot unpublish \"{}\": {}", service_name, error.what());
}

std::string lookup_name(const std::string &service_name, Info * /*info*/) {
  if (!service_name.empty())
    if (std::optional<std::string> port = contact::names::look_up(service_name)) return *port;
  fail(MPI_ERR_NAME, "nobody has published \"{}\", with the launcher or on this host",
       service_name);
}

} // namespace weft::mpi
