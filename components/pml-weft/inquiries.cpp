#include "inquiries.hpp"

namespace weft::pml {
namespace {

// An answer must not overtake sends that only wait for room on the link. The question comes again.
void say_yes(Channel &asker, const wire::Question &question) {
  if (!asker.has_backlog()) asker.post(wire::Answer{question});
}

} // namespace

void Inquiries::restart(Inquiry &inquiry, const wire::Question &question) {
  inquiry.question = question;
  inquiry.state = Inquiry::State::fresh;
  inquiry.askers.clear();
  inquiry.tests_seen = 0;
  inquiry.previous_activity = std::exchange(inquiry.activity, std::nullopt);
  agenda_.admit(inquiry);
}

void Inquiries::open(weft_peer debtor) {
  const wire::Question question{own_id(), host_.id_of(debtor), ++last_serial_};
  find(question).debtor = debtor;
  restart(find(question), question);
}

void Inquiries::on(Channel &from, const wire::Query &query) {
  if (query.lender == own_id()) return say_yes(from, query);
  Inquiry &inquiry = find(query);
  if (query.serial > inquiry.question.serial) restart(inquiry, query);
  if (query.serial < inquiry.question.serial) return;
  if (inquiry.state == Inquiry::State::confirmed) return say_yes(from, query);
  inquiry.askers.push_back({from.peer(), query.context});
  inquiry.tests_seen = 0;
  agenda_.admit(inquiry);
}

void Inquiries::on(Channel &from, const wire::Answer &answer) {
  Inquiry &inquiry = find(answer);
  if (answer.serial != inquiry.question.serial || inquiry.state != Inquiry::State::asking) return;
  std::erase(inquiry.awaited, from.peer());
  if (inquiry.needs_all) {
    ask_next(inquiry);
    if (!inquiry.awaited.empty()) return;
  }
  inquiry.state = Inquiry::State::answered;
  agenda_.admit(inquiry);
}

bool Inquiries::is_debtor(const Inquiry &inquiry) const {
  return inquiry.question.debtor == own_id() && inquiry.question.lender != own_id();
}

// Whether the wait cannot end while the members of this context are stuck.
bool Inquiries::waits_within(const Stall::Blockers &blockers, std::uint64_t context_id) const {
  const weft_context *context = directory_.existing_context(context_id);
  if (context == nullptr) return false;
  std::vector<weft_peer> members(context->peers, context->peers + context->size);
  std::ranges::sort(members);
  const auto is_member = [&](weft_peer peer) { return std::ranges::binary_search(members, peer); };
  if (!blockers.all) return std::ranges::any_of(blockers.peers, is_member);
  return !(blockers.peers.empty() && blockers.contexts.empty()) &&
         std::ranges::all_of(blockers.peers, is_member) &&
         std::ranges::all_of(blockers.contexts, [&](const weft_context *other) {
           return std::all_of(other->peers, other->peers + other->size, is_member);
         });
}

void Inquiries::answer_fellow_members(Inquiry &inquiry, const Stall &stall) {
  if (is_debtor(inquiry) || inquiry.askers.empty()) return;
  const Stall::Blockers blockers = stall.blockers();
  std::erase_if(inquiry.askers, [&](const Asker &asker) {
    if (!waits_within(blockers, asker.context)) return false;
    inquiry.activity = {stall.wait_number(), directory_.total(&weft_traffic::messages_sent)};
    if (inquiry.activity == inquiry.previous_activity)
      say_yes(directory_.channel(asker.peer), inquiry.question);
    return true;
  });
}

void Inquiries::ask_on(Inquiry &inquiry, const Stall &stall) {
  inquiry.wait_number = stall.wait_number();
  inquiry.state = Inquiry::State::answered;
  if (is_debtor(inquiry)) return;

  const Stall::Blockers blockers = stall.blockers();
  inquiry.needs_all = blockers.all;
  inquiry.awaited.clear();
  inquiry.unasked.clear();
  for (const weft_context *context : blockers.contexts)
    for (const weft_peer peer : std::span(context->peers, context->size))
      if (peer != host_.self()) inquiry.unasked.emplace_back(peer, context->id);
  for (const weft_peer peer : blockers.peers) inquiry.unasked.emplace_back(peer, wire::no_context);
  if (blockers.all && inquiry.unasked.empty()) return;
  inquiry.state = Inquiry::State::asking;
  ask_next(inquiry);
}

// If all must say yes, a few that are busy settle the matter. So only so many are asked at a time,
// which spares a large job the connections to all its ranks.
void Inquiries::ask_next(Inquiry &inquiry) {
  constexpr std::size_t most_at_a_time = 64;
  for (;
       !inquiry.unasked.empty() && (!inquiry.needs_all || inquiry.awaited.size() < most_at_a_time);
       inquiry.unasked.pop_back()) {
    const auto [peer, context] = inquiry.unasked.back();
    inquiry.awaited.push_back(peer);
    // A peer that lets its link fill up is computing, and questions would only pile up.
    Channel &channel = directory_.channel(peer);
    if (!channel.has_backlog()) channel.post(wire::Query{inquiry.question, context});
  }
}

std::vector<weft_peer> Inquiries::attend(const Stall &stall) {
  std::vector<weft_peer> debtors;
  agenda_.for_each([&](Inquiry &inquiry) {
    // Tests are timed only while there is work here, so it takes some to tell a wait by them.
    if (stall.is_working() && !is_debtor(inquiry) && ++inquiry.tests_seen <= 8 * TestRhythm::enough)
      return;
    answer_fellow_members(inquiry, stall);
    const bool is_own = inquiry.question.lender == own_id();
    if (inquiry.state == Inquiry::State::fresh && (is_own || !inquiry.askers.empty()))
      ask_on(inquiry, stall);
    // Waits are reported oldest first, so this is an older thread's, and the right one may follow.
    if (!stall.is_test() && stall.wait_number() < inquiry.wait_number) return;
    agenda_.remove(inquiry);
    if (inquiry.state != Inquiry::State::answered || inquiry.wait_number != stall.wait_number())
      return;
    inquiry.state = Inquiry::State::confirmed;
    if (is_own) debtors.push_back(inquiry.debtor);
    for (const Asker &asker : inquiry.askers)
      say_yes(directory_.channel(asker.peer), inquiry.question);
  });
  return debtors;
}

} // namespace weft::pml
