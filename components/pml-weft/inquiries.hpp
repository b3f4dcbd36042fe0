// Finds out whether a lender's wait cannot end until a throttled sender, the debtor, moves on.
//
// The lender asks those that it waits for, and each of them that is stalled asks on in turn. The
// debtor says yes, and so does the lender if the question comes round to it; anyone else says yes
// when enough of those it asked have, and it is still in the same wait. A process that is busy
// says nothing. Queries and answers follow earlier messages on their link, so a wait that those
// messages end is not mistaken for a stuck one.
//
// A wait for any source asks every member of its context. A member that itself waits for members
// need not ask on, and must not, or two such waits would wait for each other's answer. It says yes
// if it has been idle since the previous inquiry: then all were stuck at one and the same time.
#pragma once

#include "directory.hpp"
#include "stall.hpp"

#include <map>
#include <optional>

namespace weft::pml {

class Inquiries {
public:
  Inquiries(Host &host, Directory &directory) : host_(host), directory_(directory) {}

  // Starts an inquiry as its lender, and forgets any earlier one about this debtor.
  void open(weft_peer debtor);

  void on(Channel &from, const wire::Query &query);
  void on(Channel &from, const wire::Answer &answer);

  bool has_work() const { return !agenda_.empty(); }

  // Asks on, and answers. Returns the debtors of this process's own inquiries that came out yes.
  std::vector<weft_peer> attend(const Stall &stall);

private:
  struct Asker {
    weft_peer peer;
    std::uint64_t context; // As in wire::Query.
  };
  // Equal at two times only if the process has done nothing between them that others could see.
  struct Activity {
    std::uint64_t wait_number, messages_sent;
    bool operator==(const Activity &) const = default;
  };
  struct Unattended;
  struct Inquiry : Place<Unattended> {
    wire::Question question{};
    weft_peer debtor = 0; // Known only to the lender.
    enum class State { fresh, asking, answered, confirmed } state = State::fresh;
    std::vector<Asker> askers;
    std::vector<std::pair<weft_peer, std::uint64_t>> unasked; // Each with its query's context.
    std::vector<weft_peer> awaited;                           // Asked, and yet to say yes.
    bool needs_all = false;
    std::uint64_t wait_number = 0;
    int tests_seen = 0; // While it was unclear whether the program waits or works.
    std::optional<Activity> activity, previous_activity;
  };

  Inquiry &find(const wire::Question &question) {
    return inquiries_[{question.lender, question.debtor}];
  }
  std::uint64_t own_id() const { return host_.id_of(host_.self()); }
  void restart(Inquiry &inquiry, const wire::Question &question);
  bool is_debtor(const Inquiry &inquiry) const;
  bool waits_within(const Stall::Blockers &blockers, std::uint64_t context_id) const;
  void answer_fellow_members(Inquiry &inquiry, const Stall &stall);
  void ask_on(Inquiry &inquiry, const Stall &stall);
  void ask_next(Inquiry &inquiry);

  Host &host_;
  Directory &directory_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, Inquiry> inquiries_; // By lender and debtor.
  Roster<Inquiry, Unattended> agenda_;
  std::uint64_t last_serial_ = 0;
};

} // namespace weft::pml
