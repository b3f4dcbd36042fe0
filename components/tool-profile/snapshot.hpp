// All that one rank has recorded so far, as it travels to rank 0. Totals count from the start, so
// each snapshot replaces the one before, but for its part of the trace. Times of day are counted
// from the origin, a moment in MPI_Init on which all ranks agree.
#pragma once

#include "timeline.hpp"

#include <sched.h>

#include <bit>
#include <memory>
#include <string>
#include <string_view>

namespace weft::profile {

// An index into a snapshot's texts.
using TextId = std::uint32_t;

enum class Family : std::uint8_t {
  other,
  window_access, // Or a lock or flush of one target.
  point_to_point,
  collective_wait, // A wait or a test that has completed a collective.
  collective
};

struct SiteTotals {
  std::uint64_t calls = 0, messages_sent = 0, bytes_sent = 0, bytes_received = 0;
  std::int64_t time_ns = 0, longest_ns = 0;
  std::int64_t idle_ns = 0;
  std::int64_t idle_in_send_ns = 0;       // Part of the above: a receiver was awaited.
  std::int64_t idle_in_rendezvous_ns = 0; // Part of that: the message was above the eager limit.
  weft_peer usual_peer = anyone;          // Whom most of the idle time was for, if anyone.
};

constexpr std::string_view unnamed_communicator = "(unnamed)";

// What to call the communicator of a site that has used both. `known` may be empty.
inline std::string_view common_name(std::string_view known, std::string_view other) {
  return known.empty() || known == other ? other : "(several)";
}

// One procedure, as called from one place in the program.
struct Site {
  TextId call, communicator, module;
  Family family;
  std::uint64_t offset; // Into the module.
  SiteTotals totals;
};

struct Volume {
  std::uint64_t messages = 0, bytes = 0;

  Volume &operator+=(const Volume &other) {
    messages += other.messages;
    bytes += other.bytes;
    return *this;
  }
};

// The heat map has at most 256 rows and columns, each for 2^cell_bits neighbouring ranks.
inline int cell_bits(int rank_count) { return std::bit_width((rank_count - 1U) >> 8U); }

struct TransportUse {
  TextId name;
  std::uint32_t peers;
  // By the bit width of the size: no bytes, 1, 2 to 3, 4 to 7 and so on.
  std::array<Volume, 64> sizes;
};

struct AlgorithmUse {
  TextId collective, component, name;
  std::uint64_t calls;
};

struct CounterValue {
  TextId name, help;
  bool is_peak;
  std::uint64_t value;
};

struct TraceRecord {
  enum class Kind : std::uint8_t { call, send, receive } kind;
  SiteId site;
  std::uint32_t thread;
  std::int64_t time_ns;
  // Of a call, how long it took. Of a receive, its place in the order of posting.
  std::int64_t duration_or_order;
  // These name a message, with the rank whose record this is. Messages that agree in the first
  // three are numbered, alike on both sides.
  std::uint64_t context;
  weft_peer peer;
  std::int32_t tag;
  std::uint64_t number;
};

struct RankTotals {
  bool is_final = false, is_paused = false, is_crowded = false;
  bool has_overlapping_calls = false; // Of several threads.
  int host = 0, level = 0;
  TextId host_name = 0;
  cpu_set_t cpus{};

  std::int64_t end_ns = 0;
  std::int64_t stuck_since_ns = INT64_MAX; // The start of a call that has not returned.
  std::int64_t computing_ns = 0, mpi_ns = 0;
  std::int64_t core_wait_ns = 0; // The main thread was ready to run, and had no core.
  // How far the host's clock has run ahead of rank 0's since the origin. Only each host's leader
  // measures it, at its end.
  std::int64_t drift_ns = 0;

  std::uint64_t messages_received = 0;
  std::uint64_t unexpected_messages = 0, unexpected_peak_bytes = 0, times_held_back = 0;
  // The largest message above the eager limit whose send has been idle.
  std::uint64_t largest_rendezvous = 0;
  TextId eager_limit_parameter = 0; // Of its transport; empty if that has none.
  bool has_single_copy_off = false; // By a parameter.
  std::uint32_t peers_without_single_copy = 0;
  std::int64_t copy_wait_ns = 0; // Idle while a message from one of those was under way.
  std::uint64_t calls_not_traced = 0;
};

struct Snapshot {
  RankTotals totals;
  std::vector<std::string> texts{""};
  std::vector<Site> sites; // By SiteId.
  std::vector<Slot> slots;
  std::vector<Volume> traffic; // By the cell of the destination.
  std::vector<TransportUse> transports;
  std::vector<AlgorithmUse> algorithms;
  std::vector<CounterValue> counters;
  std::vector<TraceRecord> trace;      // Those since the last snapshot.
  std::vector<TraceRecord> open_calls; // For the trace too.

  TextId add_text(std::string_view text);

  std::string encode() const;
  static Snapshot decode(std::string_view bytes);
};

// What rank 0 holds of one rank. Copies share their contents, which never change.
struct RankData {
  std::shared_ptr<const Snapshot> latest; // Null until the rank has sent one.
  std::vector<std::shared_ptr<const std::vector<TraceRecord>>> trace;

  bool has_finished() const { return latest && latest->totals.is_final; }
};

} // namespace weft::profile
