#include "engine/cluster/seat.h"

#include <thread>

namespace varve::engine {

Status CheckConditionalWrites(ObjectStore& store) {
  const std::string key = fmt::format("probes/{:016x}", RandomNumber());
  VARVE_ASSIGN(const std::string first, store.Put(key, "first", std::nullopt));
  const Status created = store.Put(key, "second", "").status();
  const Status replaced = store.Put(key, "third", first).status();
  const Status overwritten = store.Put(key, "fourth", first).status();
  VARVE_TRY(store.Remove(key));
  for (const Status& status : {created, replaced, overwritten}) {
    if (status.code() == StatusCode::kUnavailable) return status;
  }
  const bool creates_once = created.code() == StatusCode::kCanceled;
  if (creates_once && replaced.ok() && overwritten.code() == StatusCode::kCanceled) return {};
  return Error(StatusCode::kInvalid,
               "{} lacks conditional writes ({}), without which two nodes could overwrite each "
               "other's data",
               store.NameOf(""), creates_once ? "If-Match" : "If-None-Match");
}

Result<SeatRecord> Seat::Take(std::chrono::milliseconds patience) {
  const std::lock_guard lock(writing_);
  VARVE_TRY(fence());
  SeatRecord record;
  VARVE_TRY(Fetch(record));
  Status taken;
  if (record.state != SeatRecord::kVacant && record.folder != folder_) {
    record.state = SeatRecord::kChallenged;
    taken = Swap(record);
    if (taken.ok()) std::this_thread::sleep_for(patience);
  }
  SeatRecord mine = {folder_,         run_,          record.epoch + 1,
                     record.revision, record.writes, SeatRecord::kHeld,
                     record.content};
  if (taken.ok()) taken = Swap(mine);
  if (taken.code() == StatusCode::kCanceled) {
    // The store's client may have sent a write twice, and have met the first.
    SeatRecord now;
    VARVE_TRY(Fetch(now));
    if (now.run != run_ || now.epoch != mine.epoch) {
      return now.state == SeatRecord::kHeld && now.folder != folder_
                 ? FenceOff()
                 : Error(StatusCode::kUnavailable, "{} is changing hands", store_.NameOf(key_));
    }
  } else {
    VARVE_TRY(taken);
  }
  held_ = mine;
  record.epoch = mine.epoch;
  return record;
}

Status Seat::Publish(std::string content) {
  const std::lock_guard lock(writing_);
  VARVE_TRY(fence());
  return Write([&](SeatRecord& next) {
    next.content = content;
    ++next.revision;
  });
}

Status Seat::Defend(const SeatRecord& seen) {
  // A write that is under way does as well.
  const std::unique_lock lock(writing_, std::try_to_lock);
  if (!lock || !held_ || fenced_ || seen.epoch < held_->epoch) return fence();
  if (seen.run != run_) return FenceOff();
  if (seen.state != SeatRecord::kChallenged || seen.writes < held_->writes) return {};
  return Write([](SeatRecord&) {});
}

Status Seat::Leave() {
  const std::lock_guard lock(writing_);
  if (!held_ || fenced_) return {};
  Status left = Write([](SeatRecord& next) { next.state = SeatRecord::kVacant; });
  held_.reset();
  return left;
}

Status Seat::fence() const {
  if (!fenced_) return {};
  return Error(StatusCode::kUnavailable, "this node is fenced off: another process is {} of {}",
               title_, store_.NameOf(""));
}

Status Seat::Fetch(SeatRecord& record) {
  const Result<ObjectStore::Object> object = store_.Get(key_);
  if (object.status().code() == StatusCode::kNotFound) {
    record = {};
    version_.clear();
    return {};
  }
  VARVE_TRY(object.status());
  VARVE_ASSIGN(record, Unwrap<SeatRecord>(object->bytes, store_.NameOf(key_)));
  version_ = object->version;
  return {};
}

Status Seat::Swap(SeatRecord& record) {
  ++record.writes;
  VARVE_ASSIGN(version_, store_.Put(key_, Wrap(record), version_));
  return {};
}

Status Seat::Write(const std::function<void(SeatRecord&)>& edit) {
  while (true) {
    SeatRecord next = *held_;
    next.state = SeatRecord::kHeld;
    edit(next);
    Status written = Swap(next);
    if (written.ok()) held_ = std::move(next);
    if (written.code() != StatusCode::kCanceled) return written;
    // A challenge came between, or a write of this process that seemed to fail. Others may have
    // acted on that one, so it is built upon.
    VARVE_TRY(Fetch(next));
    if (next.run != run_) return FenceOff();
    held_ = std::move(next);
  }
}

Status Seat::FenceOff() {
  fenced_ = true;
  return fence();
}

}  // namespace varve::engine
