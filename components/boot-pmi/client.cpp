#include "client.hpp"

#include <weft/report.h>

#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <stdexcept>

namespace weft::pmi {
namespace {

// Each piece of a value ends in one of these.
constexpr char more_follows = '+';
constexpr char last_piece = '.';

std::string piece_key(const std::string &key, int index) {
  return key + '-' + std::to_string(index);
}

[[noreturn]] void throw_launcher_gone() {
  throw std::runtime_error("the launcher has closed its connection");
}

[[noreturn]] void throw_unexpected(const WireMessage &message) {
  throw std::runtime_error("unexpected answer from the launcher: " + message.line());
}

} // namespace

void Client::begin_round() {
  if (++round_ > 1 && weft_launcher_ == 0) return;
  const WireMessage welcome =
      request("cmd=init pmi_version=1 pmi_subversion=1", "response_to_init");
  if (!welcome.succeeded()) throw_unexpected(welcome);
  weft_launcher_ = welcome.number("weft_launcher", 0);
  round_ = welcome.number("weft_round", round_);
  seed_ = from_hex(welcome.field("weft_seed")).value_or("");

  const WireMessage limits = request("cmd=get_maxes", "maxes");
  longest_key_ = std::max(limits.number("keylen_max", 0), 1) - 1;
  // Slurm applies the limit of a value to the whole line, and drops the excess without a word.
  longest_line_ = std::max(limits.number("vallen_max", 0), 2) - 2;
  store_name_ = request("cmd=get_my_kvsname", "my_kvsname").field("kvsname");
}

bool Client::send(std::string line) {
  line += '\n';
  const std::lock_guard lock(sending_);
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = ::send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent >= 0)
      rest.remove_prefix(sent);
    else if (errno != EINTR)
      return false;
  }
  return true;
}

WireMessage Client::request(const std::string &line, std::string_view expected_answer) {
  if (weft_launcher_ == 0) await_barrier();
  if (!send(line)) throw_launcher_gone();
  for (;;) {
    WireMessage message = next_message();
    if (message.command() == expected_answer) {
      take_buffered();
      return message;
    }
    take_unasked(message);
  }
}

void Client::put(const std::string &key, std::string_view bytes) {
  for (int index = 0;; ++index) {
    const std::string name = piece_key(key, index);
    const std::string start = "cmd=put kvsname=" + store_name_ + " key=" + name + " value=";
    if (name.size() > longest_key_ || start.size() + 3 > longest_line_)
      throw std::runtime_error("the key " + name + " is too long for the launcher");
    const std::string_view piece = bytes.substr(0, (longest_line_ - start.size() - 1) / 2);
    bytes.remove_prefix(piece.size());
    const WireMessage answer =
        request(start + to_hex(piece) + (bytes.empty() ? last_piece : more_follows), "put_result");
    if (!answer.succeeded()) throw_unexpected(answer);
    if (bytes.empty()) return;
  }
}

std::optional<std::string> Client::get(const std::string &key) {
  std::string bytes;
  for (int index = 0;; ++index) {
    const std::optional<std::string> text = get_text(piece_key(key, index));
    if (!text && index == 0) return std::nullopt;
    std::optional<std::string> piece;
    if (text && (text->ends_with(last_piece) || text->ends_with(more_follows)))
      piece = from_hex(text->substr(0, text->size() - 1));
    if (!piece) throw std::runtime_error("the launcher has damaged the value of " + key);
    bytes += *piece;
    if (text->ends_with(last_piece)) return bytes;
  }
}

// If the value is missing during a barrier, asks again after it: its rank may not have put it yet.
std::optional<std::string> Client::get_text(const std::string &key) {
  const std::string line = "cmd=get kvsname=" + store_name_ + " key=" + key;
  const bool during_barrier = barrier_done_ != nullptr;
  WireMessage answer = request(line, "get_result");
  if (!answer.succeeded() && during_barrier) {
    await_barrier();
    answer = request(line, "get_result");
  }
  if (!answer.succeeded()) return std::nullopt;
  return std::string(answer.field("value"));
}

void Client::enter_barrier(weft_task *done) {
  if (!send("cmd=barrier_in")) throw_launcher_gone();
  barrier_done_ = done;
  start_watching();
  weft_watch_change(watch_.get(), EPOLLIN | EPOLLRDHUP);
}

void Client::start_watching() {
  if (!watch_) watch_ = watch<&Client::on_readable>(*this, socket_, EPOLLRDHUP);
}

void Client::await_barrier() {
  while (barrier_done_ != nullptr) take_unasked(next_message());
}

bool Client::receive(int flags) {
  std::array<char, 4096> buffer;
  ssize_t count = 0;
  do count = recv(socket_, buffer.data(), buffer.size(), flags);
  while (count < 0 && errno == EINTR);
  if (count < 0 && errno == EAGAIN) return false;
  if (count <= 0) throw_launcher_gone();
  received_.add({buffer.data(), static_cast<std::size_t>(count)});
  return true;
}

WireMessage Client::next_message() {
  for (;;) {
    if (std::optional<WireMessage> message = received_.take()) return *message;
    receive(0);
  }
}

void Client::take_unasked(const WireMessage &message) {
  if (message.command() != "barrier_out" || !message.succeeded() || barrier_done_ == nullptr)
    throw_unexpected(message);
  barrier_was_whole_ = message.number("whole", 1) != 0;
  // Answers to later requests are read by whoever asks, and must not wake the service thread.
  weft_watch_change(watch_.get(), EPOLLRDHUP);
  weft_defer(std::exchange(barrier_done_, nullptr));
}

void Client::take_buffered() {
  while (const std::optional<WireMessage> message = received_.take()) take_unasked(*message);
}

void Client::on_readable(std::uint32_t /*events*/) try {
  if (receive(MSG_DONTWAIT)) take_buffered();
} catch (const std::exception &error) {
  weft_fatal("%s", error.what());
}

} // namespace weft::pmi
