#include "engine/cluster/board.h"

#include <set>

namespace varve::engine {
namespace {

// A writer drops parcels only after it has seen them adopted, so a second look always mends a gap.
constexpr int kMaxLooks = 3;

template <typename T>
Status Share(Result<T> value, std::shared_ptr<const T>& out) {
  VARVE_TRY(value.status());
  out = std::make_shared<const T>(*std::move(value));
  return {};
}

template <typename Content>
Status LoadSeat(std::string_view bytes, std::string_view name,
                std::shared_ptr<const SeatRecord>& seat, std::shared_ptr<const Content>& content) {
  VARVE_TRY(Share(Unwrap<SeatRecord>(bytes, name), seat));
  return Share(Decode<Content>(seat->content, name), content);
}

}  // namespace

std::optional<std::string> Board::View::WriterNotAmong(const std::set<std::string>& nodes) const {
  std::set<uint64_t> folders;
  for (const auto& [node, seat] : writers) {
    if (nodes.contains(node)) folders.insert(seat->folder);
  }
  for (const auto& [node, seat] : writers) {
    if (seat->state != SeatRecord::kVacant && !folders.contains(seat->folder)) return node;
  }
  return std::nullopt;
}

Result<Board::ViewPtr> Board::Refresh() {
  const auto asked = std::chrono::steady_clock::now();
  const std::lock_guard lock(refreshing_);
  if (began_ <= asked) {
    began_ = std::chrono::steady_clock::now();
    int looks = 0;
    while ((outcome_ = Update()).ok() && !next_.history->Meets(next_.outboxes)) {
      if (++looks < kMaxLooks) continue;
      outcome_ = Damage(store_.NameOf(keys::kHistory), 0, "it lacks chunks that were uploaded");
      break;
    }
    if (outcome_.ok()) latest_ = std::make_shared<const View>(next_);
  }
  VARVE_TRY(outcome_);
  return Latest();
}

Board::ViewPtr Board::Latest() const { return latest_; }

Status Board::Update() {
  VARVE_ASSIGN(const std::vector<ObjectStore::Entry> entries, store_.List(keys::kState));
  std::set<std::string_view> present;
  for (const auto& [key, version] : entries) {
    if (const auto known = versions_.find(key);
        known == versions_.end() || known->second != version) {
      const Result<ObjectStore::Object> object = store_.Get(key);
      if (object.status().code() == StatusCode::kNotFound) continue;
      VARVE_TRY(object.status());
      View changed = next_;  // A failure must leave no part of it.
      VARVE_TRY(Load(key, object->bytes, changed));
      next_ = std::move(changed);
      versions_[key] = object->version;
    }
    present.insert(key);
  }
  // Seats are never removed, so one that is not listed is still believed in.
  std::erase_if(versions_, [&](const auto& known) {
    return !present.contains(known.first) && next_.deletes.erase(known.first) +
                                                     next_.holds.erase(known.first) +
                                                     next_.abandoned.erase(known.first) >
                                                 0;
  });
  return {};
}

Status Board::Load(const std::string& key, std::string_view bytes, View& view) const {
  const std::string name = store_.NameOf(key);
  const std::string node = key.substr(key.rfind('/') + 1);
  if (key == keys::kHistory) return LoadSeat(bytes, name, view.maintainer, view.history);
  if (key.starts_with(keys::kWriters)) {
    return LoadSeat(bytes, name, view.writers[node], view.outboxes[node]);
  }
  if (key.starts_with(keys::kDeletes))
    return Share(Unwrap<DeleteOrder>(bytes, name), view.deletes[key]);
  if (key.starts_with(keys::kHolds)) return Share(Unwrap<HeldKeys>(bytes, name), view.holds[key]);
  if (key.starts_with(keys::kAbandoned)) view.abandoned.insert(key);
  if (!key.starts_with(keys::kMetadata)) return {};
  VARVE_ASSIGN(const std::string_view content, kStateFormat.Unwrap(bytes, name));
  auto metadata = std::make_shared<MetadataSet>();
  if (!metadata->Add(content)) return Damage(name, FileFormat::kHeaderBytes, "it is malformed");
  view.metadata[node] = std::move(metadata);
  return {};
}

}  // namespace varve::engine
