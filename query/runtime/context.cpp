#include "query/runtime/context.h"

#include "engine/base/error.h"
#include "query/syntax/literals.h"

namespace varve::query {
namespace {

// Of each kind, as in Prometheus. Those that come first in the query are kept.
constexpr size_t kMaxRemarks = 10;

}  // namespace

engine::Budget Context::budget() const {
  return {&pool(), free_bytes(), [this] { return Poll(); }};
}

const engine::Selection& Context::Keep(std::unique_ptr<engine::Selection> selection) const {
  memory() += selection->memory_bytes();
  return *storage_->selections.emplace_back(std::move(selection));
}

Status Context::CheckRoom(size_t count, size_t item_bytes) const {
  const size_t used = memory().load(std::memory_order_relaxed);
  const size_t limit = limits().max_memory_bytes;
  return used <= limit && count <= (limit - used) / item_bytes ? Status() : OutOfMemory();
}

Status Context::OutOfMemory() const {
  return Error(StatusCode::kLimit,
               "the query needs more than the memory limit of {} bytes; select fewer series, a "
               "shorter range or a longer step",
               limits().max_memory_bytes);
}

Status Context::TooManySamples() const {
  return Error(StatusCode::kLimit, "the query reads more than the limit of {} samples",
               limits().max_samples);
}

Status Context::Poll() const {
  work_since_poll_ = 0;
  return request_.poll ? request_.poll() : Status();
}

void Context::Remark(Remarks& remarks, size_t position, std::string_view text) {
  const std::lock_guard lock(remarks_mutex_);
  remarks.emplace(position, text);
  if (remarks.size() > kMaxRemarks + 1) remarks.erase(std::prev(remarks.end()));
}

void Context::Account(const engine::ReadAccount& more) {
  const std::lock_guard lock(remarks_mutex_);
  account_.Add(more);
}

std::vector<std::string> Context::Spell(const Remarks& remarks, std::string_view kind) const {
  std::vector<std::string> lines;
  for (const auto& [position, text] : remarks) {
    lines.push_back(lines.size() == kMaxRemarks
                        ? fmt::format("more {} annotations omitted", kind)
                        : fmt::format("PromQL {}: {} ({})", kind, text,
                                      SpellPosition(request_.expression, position)));
  }
  return lines;
}

void Context::Conclude(Answer& answer) const {
  answer.warnings = Spell(warnings_, "warning");
  answer.infos = Spell(infos_, "info");
  answer.may_hold_histograms = sees_histograms_;
  answer.account = account_;
  answer.storage = storage_;
  answer.storage_bytes = memory();
}

Row Scope::Times() const {
  Row times = NewRow();
  for (size_t step = 0; step < grid.steps; ++step) times[step] = SecondsOf(grid.time(step));
  return times;
}

}  // namespace varve::query
