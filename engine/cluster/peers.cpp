#include "engine/cluster/peers.h"

namespace varve::engine {

Peers::Peers(std::span<const std::shared_ptr<Peer>> peers, std::string own_name)
    : own_name_(std::move(own_name)), threads_(std::max<size_t>(peers.size(), 1)) {
  for (const std::shared_ptr<Peer>& peer : peers) links_.push_back({peer});
}

Result<Peers::Pins> Peers::PinAll() {
  Pins pins(links_.size());
  VARVE_TRY(threads_.ParallelFor(pins.size(), [&](size_t peer, size_t) -> Status {
    VARVE_ASSIGN(pins[peer], PinOne(peer));
    return {};
  }));
  std::erase(pins, nullptr);
  return pins;
}

Result<Reply> Peers::Read(const Pin& pin, Tombstone scope) {
  return Ask(pin.peer, {.kind = Question::kRead, .ticket = pin.ticket, .scope = std::move(scope)});
}

Result<Reply> Peers::List(const Pin& pin, Tombstone scope, std::optional<std::string> label,
                          size_t enough_texts) {
  return Ask(pin.peer, {.kind = Question::kList,
                        .ticket = pin.ticket,
                        .scope = std::move(scope),
                        .enough_texts = enough_texts,
                        .label = std::move(label)});
}

Result<std::set<std::string>> Peers::FlushAll() {
  std::vector<std::string> nodes(links_.size());
  VARVE_TRY(threads_.ParallelFor(nodes.size(), [&](size_t peer, size_t) -> Status {
    VARVE_ASSIGN(const Reply reply, Ask(peer, {Question::kFlush}));
    nodes[peer] = reply.node;
    return {};
  }));
  return std::set(std::from_range, nodes);
}

Status Peers::RefreshAll() {
  return threads_.ParallelFor(
      links_.size(), [&](size_t peer, size_t) { return Ask(peer, {Question::kRefresh}).status(); });
}

void Peers::ReleaseIdle() {
  for (size_t peer = 0; peer < links_.size(); ++peer) {
    // If it fails, the pins lapse by themselves.
    if (!LinkOf(peer).released.empty()) std::ignore = Ask(peer, {});
  }
}

Result<Reply> Peers::Ask(size_t peer, Question question) {
  std::unique_lock lock(mutex_);
  question.released = std::exchange(links_[peer].released, {});
  lock.unlock();
  Peer& asked = *links_[peer].peer;
  const Result<std::string> bytes = asked.Ask(Wrap(question), question.kind >= Question::kRefresh);
  Result<Reply> reply = bytes.ok() ? Unwrap<Reply>(*bytes, "its reply") : bytes.status();
  if (reply.ok()) return reply;
  return Error(StatusCode::kUnavailable, "the peer {} failed: {}", asked.name(),
               reply.status().message());
}

Result<std::shared_ptr<const Peers::Pin>> Peers::PinOne(size_t peer) {
  const Link known = LinkOf(peer);
  if (!known.node.empty() && known.node == own_name_) return nullptr;
  VARVE_ASSIGN(Reply reply,
               Ask(peer, {.kind = Question::kPin, .known_sequence = known.outbox->last()}));
  const auto outbox =
      reply.outbox ? std::make_shared<const Outbox>(*std::move(reply.outbox)) : known.outbox;
  const auto release = [this](const Pin* pin) {
    const std::unique_ptr<const Pin> owned(pin);
    const std::lock_guard lock(mutex_);
    if (pin->ticket != 0) links_[pin->peer].released.push_back(pin->ticket);
  };
  std::shared_ptr<const Pin> pin(
      new Pin{peer, reply.node, reply.history_revision, outbox, reply.ticket, reply.times},
      release);

  // Another writer may answer at that address now, and the outbox is then not known.
  const bool is_stranger = !reply.outbox && reply.node != known.node && outbox->last() != 0;
  std::unique_lock lock(mutex_);
  links_[peer].node = reply.node;
  links_[peer].outbox = is_stranger ? std::make_shared<Outbox>() : outbox;
  lock.unlock();
  if (is_stranger || reply.node == own_name_) return PinOne(peer);
  return pin;
}

Peers::Link Peers::LinkOf(size_t peer) {
  const std::lock_guard lock(mutex_);
  return links_[peer];
}

}  // namespace varve::engine
