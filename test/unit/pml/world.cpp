#include "world.hpp"

#include <numeric>

namespace weft::simulation {
namespace {

constexpr std::size_t receive_capacity = 20'000;

void require(bool condition, const char *promise) {
  if (!condition) throw std::logic_error(promise);
}

} // namespace

Rank::Rank(World &world, int number, const pml::Settings &settings)
    : weft_waiter{}, number(number), world_(world), pml_(*this, settings),
      links_(world.peers.size(), Link{&world.schedule}) {
  for (const weft_peer peer : world.peers)
    endpoints_.emplace_back(peer).take_route(links_[peer].route(world.link_eager_limit));
  // A rank whose program has ended needs nothing, like one in MPI_Finalize.
  needs = [](weft_waiter *waiter, weft_need_visitor visit, void *context) {
    for (const Transfer *awaited : static_cast<Rank *>(waiter)->awaited_) visit(context, {awaited});
  };
}

std::int64_t Rank::now_ns() { return world_.schedule.now_ns; }

weft_context *Rank::open(std::uint64_t context) {
  weft_context *&opened = contexts_[context];
  if (opened == nullptr) opened = pml_.open_context(context, world_.peers, number);
  return opened;
}

Transfer &Rank::prepare(int rank, int tag, std::uint64_t context, weft_transfer_kind kind) {
  return transfers_.emplace_back(Transfer{
      {.context = open(context), .rank = rank, .tag = tag, .kind = kind, .matched_rank = -1}});
}

Transfer &Rank::send(int to, int tag, std::size_t size, std::uint64_t context,
                     weft_transfer_kind kind) {
  Transfer &send = prepare(to, tag, context, kind);
  send.bytes.resize(size);
  std::iota(send.bytes.begin(), send.bytes.end(),
            static_cast<std::uint8_t>(world_.schedule.random()));
  send.buffer = {send.bytes.data(), static_cast<std::int64_t>(size), weft_byte_layout()};
  sent_[{context, to}].push_back(&send);
  if (kind != WEFT_SEND || world_.schedule.one_in(2) ||
      !pml_.try_send(*send.context, to, tag, send.bytes.data(), size, 0))
    pml_.start(send);
  return send;
}

Transfer &Rank::receive(int from, int tag, std::uint64_t context) {
  Transfer &receive = prepare(from, tag, context, WEFT_RECEIVE);
  receive.bytes.resize(world_.schedule.one_in(20) ? 100 : receive_capacity);
  receive.buffer = {receive.bytes.data(), static_cast<std::int64_t>(receive.bytes.size()),
                    weft_byte_layout()};
  pml_.start(receive);
  require(reference_.post(receive), "a receive takes a message that waits for it");
  return receive;
}

Transfer &Rank::probe(int from, int tag, std::uint64_t context) {
  return prepare(from, tag, context, WEFT_PROBE);
}

void Rank::cancel(Transfer &transfer) {
  pml_.cancel(transfer);
  reference_.cancel(transfer);
}

std::suspend_always Rank::wait(Transfer &transfer) {
  awaited_ = {&transfer};
  ++waits_;
  return {};
}

std::suspend_always Rank::wait_for_either(Transfer &one, Transfer &other) {
  wait(one);
  awaited_.push_back(&other);
  one_suffices = true;
  return {};
}

std::suspend_always Rank::poll_for(Transfer &transfer) {
  wait(transfer);
  polling_ = true;
  return {};
}

std::suspend_always Rank::poll_window(const bool &flag, std::uint64_t context) {
  Transfer &any_member = probe(WEFT_ANY_SOURCE, 0, context);
  any_member.result = WEFT_OK;
  flag_ = &flag;
  return poll_for(any_member);
}

std::suspend_always Rank::compute(std::int64_t duration_ns) {
  away_until_ns_ = now_ns() + duration_ns;
  return {};
}

bool Rank::deliver_from(int peer) {
  Link &link = world_.ranks[peer].links_[number];
  if (!link.has_arrival()) return false;
  for (weft_turn turn = WEFT_TURN_GOES_ON; turn == WEFT_TURN_GOES_ON && link.has_arrival();) {
    const Link::Record record = std::move(link.records.front());
    link.records.pop_front();
    if (record.handler == pml::wire::eager || record.handler == pml::wire::request_to_send ||
        record.handler == pml::wire::eager_synchronous ||
        record.handler == pml::wire::eager_pipelined) {
      pml::wire::Envelope envelope{};
      std::memcpy(&envelope, record.bytes.data(), sizeof envelope);
      reference_.arrive(envelope.context, envelope.source, envelope.tag);
    }
    pml::for_each_record([&]<class Header>(Header) {
      if (Header::kind == record.handler)
        turn = pml_.deliver<Header>(peer, record.bytes.data(), record.bytes.size());
    });
    record.deliver_to(endpoints_[peer]);
    peak_held_bytes = std::max(peak_held_bytes, pml_.held_bytes());
  }
  return true;
}

bool Rank::poll() {
  bool busy = false;
  for (const weft_peer peer : world_.peers) {
    busy |= deliver_from(peer);
    links_[peer].carry_on(endpoints_[peer]);
  }
  return busy;
}

bool Rank::wait_is_over() {
  if (flag_ != nullptr) return *flag_;
  if (awaited_.empty()) return !program_.handle.done();
  return std::ranges::any_of(awaited_, [this](Transfer *awaited) {
    return awaited->kind == WEFT_PROBE ? pml_.probe(*awaited, nullptr)
                                       : awaited->result != WEFT_PENDING;
  });
}

void Rank::step() {
  if (now_ns() < away_until_ns_) return;
  if (!wait_is_over()) {
    const bool busy = poll();
    if (!wait_is_over()) {
      // A loop of tests makes many in each turn, though a turn may be cut short.
      const int reports = polling_ && !world_.schedule.one_in(10) ? pml::TestRhythm::enough + 4 : 1;
      for (int report = 0; report < reports && !busy; ++report)
        pml_.stalled(*this, polling_ ? 0 : waits_ + 1);
      return;
    }
  }
  awaited_.clear();
  flag_ = nullptr;
  polling_ = one_suffices = false;
  ++waits_;
  program_.handle.resume();
}

void Rank::verify() const {
  for (const Transfer &transfer : transfers_) {
    require(transfer.result != WEFT_PENDING, "every transfer ends");
    if (transfer.kind != WEFT_RECEIVE) continue;
    const std::optional<Arrival> arrival = reference_.match_of(transfer);
    require(arrival.has_value() == (transfer.result != WEFT_CANCELLED),
            "exactly the unmatched receives are cancelled");
    if (!arrival) continue;
    const Transfer &send =
        *world_.ranks[arrival->source].sent_.at({arrival->context, number}).at(arrival->number);
    require(transfer.matched_rank == arrival->source && transfer.matched_tag == send.tag &&
                transfer.matched_size == send.bytes.size(),
            "a receive gets the message that the rules give it");
    const std::size_t size = std::min(send.bytes.size(), transfer.bytes.size());
    require(std::equal(send.bytes.data(), send.bytes.data() + size, transfer.bytes.data()),
            "the bytes arrive as sent");
    require((transfer.result == WEFT_TRUNCATED) == (size < send.bytes.size()),
            "truncation is reported");
  }
  require(pml_.held_bytes() == 0, "nothing is held at the end");
}

World::World(unsigned seed, const std::vector<pml::Settings> &settings_by_rank,
             std::size_t link_eager_limit)
    : schedule(seed), link_eager_limit(link_eager_limit), peers(settings_by_rank.size()) {
  std::iota(peers.begin(), peers.end(), 0);
  for (const weft_peer peer : peers) ranks.emplace_back(*this, peer, settings_by_rank[peer]);
}

World::~World() {
  for (Rank &rank : ranks)
    if (rank.program_.handle) rank.program_.handle.destroy();
}

void World::run(const std::function<Program(Rank &)> &program) {
  constexpr std::int64_t patience_ns = 5000 * millisecond;
  for (Rank &rank : ranks) rank.program_ = program(rank);
  const auto ended = [](const Rank &rank) { return rank.program_.handle.done(); };
  while (!std::all_of(ranks.begin(), ranks.end(), ended)) {
    require(schedule.now_ns < patience_ns, "a legal program does not deadlock");
    schedule.now_ns += 10 * microsecond;
    ranks[schedule.below(static_cast<int>(ranks.size()))].step();
  }
  for (const Rank &rank : ranks) rank.verify();
}

} // namespace weft::simulation
