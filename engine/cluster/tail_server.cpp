#include "engine/cluster/tail_server.h"

#include <absl/cleanup/cleanup.h>

#include "engine/merge/rewrite.h"
#include "engine/read/label_lookup.h"

namespace varve::engine {
namespace {

// Longer than a query may take.
constexpr std::chrono::minutes kPinLease(3);

class StringFile final : public WritableFile {
 public:
  StringFile(std::string& bytes, size_t max_bytes) : bytes_(bytes), max_bytes_(max_bytes) {}

  Status Append(std::string_view bytes) override {
    bytes_.append(bytes);
    if (bytes_.size() <= max_bytes_) return {};
    return Error(StatusCode::kLimit,
                 "what it has not uploaded of these series passes its limit of {} MiB for a reply",
                 max_bytes_ >> 20);
  }
  Status Sync() override { return {}; }

 private:
  std::string& bytes_;
  const size_t max_bytes_;
};

}  // namespace

Result<Reply> TailServer::Answer(const Question& question) {
  std::unique_lock lock(mutex_);
  for (const uint64_t ticket : question.released) pins_.erase(ticket);
  lock.unlock();

  Reply reply{node_};
  if (question.kind == Question::kPin) VARVE_TRY(AddPin(question, reply));
  if (question.kind == Question::kRead || question.kind == Question::kList) {
    VARVE_TRY(Search(question, reply));
  }
  if (question.kind == Question::kFlush) VARVE_TRY(writer_.Flush());
  if (question.kind >= Question::kRefresh) VARVE_TRY(board_.Refresh().status());
  if (const Board::ViewPtr view = board_.Latest())
    reply.history_revision = view->maintainer->revision;
  return reply;
}

void TailServer::DropIdlePins() {
  const auto stale = std::chrono::steady_clock::now() - kPinLease;
  const std::lock_guard lock(mutex_);
  std::erase_if(pins_, [&](const auto& pin) { return pin.second.used < stale; });
}

Status TailServer::AddPin(const Question& question, Reply& reply) {
  VARVE_ASSIGN(Writer::Moment moment, writer_.TakeMoment());
  if (moment.outbox->last() != question.known_sequence) reply.outbox = *moment.outbox;
  reply.times = moment.tail.Hull();
  if (reply.times.empty()) return {};
  const std::lock_guard lock(mutex_);
  reply.ticket = ++last_ticket_;
  pins_[reply.ticket] = {std::move(moment.tail), std::chrono::steady_clock::now()};
  return {};
}

Status TailServer::Search(const Question& question, Reply& reply) {
  std::unique_lock lock(mutex_);
  const auto pin = pins_.find(question.ticket);
  if (pin == pins_.end()) {
    return {StatusCode::kUnavailable,
            "it has restarted since the read began, or the read was idle for too long"};
  }
  pin->second.used = std::chrono::steady_clock::now();
  const Stock tail = pin->second.tail;
  lock.unlock();

  readers_.acquire();
  const absl::Cleanup release = [this] { readers_.release(); };
  const Tombstone& scope = question.scope;
  const SourceWalk sources = tail.SourcesIn(scope.range, cache_);
  if (question.kind == Question::kRead) return Pack(sources, scope, reply);
  const LookupOptions options{
      scope.range, question.enough_texts, {.memory_bytes = max_reply_bytes_}};
  VARVE_ASSIGN(reply.texts, LabelTextsIn(sources, question.label, scope.selectors, options));
  return {};
}

Status TailServer::Pack(const SourceWalk& sources, const Tombstone& scope, Reply& reply) {
  const Tombstones others = Complement(scope);
  RewriteOrder order{.effort = compression::Effort::kFast};
  const auto add = [&](const std::shared_ptr<const Source>& source) -> Status {
    VARVE_ASSIGN(order.sources.emplace_back(), std::make_shared<Erasures>(others)->Apply(source));
    return {};
  };
  VARVE_TRY(sources.run(add));
  const auto create = [&] { return std::make_unique<StringFile>(reply.chunk, max_reply_bytes_); };
  VARVE_ASSIGN(const auto record, RewriteInto(order, create, 0, threads_));
  if (record) reply.summary = record->summary;
  return {};
}

}  // namespace varve::engine
