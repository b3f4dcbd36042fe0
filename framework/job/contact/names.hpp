// Services that processes publish under a name. Each is offered to the launcher's name service, if
// it has one, and to this user's other processes on this host. Failures throw std::runtime_error.
#pragma once

#include <optional>
#include <string>

namespace weft::contact::names {

void publish(const std::string &service, const std::string &value);
// Only the publisher can.
void unpublish(const std::string &service, const std::string &value);
std::optional<std::string> look_up(const std::string &service);

void unpublish_all();

} // namespace weft::contact::names
