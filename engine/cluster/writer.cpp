#include "engine/cluster/writer.h"

#include <deque>

#include "engine/base/hash.h"
#include "engine/cluster/remote_chunks.h"

namespace varve::engine {
namespace {

constexpr size_t kMaxChunksAtStop = 8;

}  // namespace

Writer::Writer(const NodeOptions& options, const Clock& clock, uint64_t folder,
               LocalDatabase& local, Board& board)
    : options_(options),
      clock_(clock),
      folder_(folder),
      local_(local),
      board_(board),
      seat_(*options.store, keys::Of(keys::kWriters, options.name),
            fmt::format("the writer {:?}", options.name), folder) {}

Status Writer::Join() {
  const std::lock_guard uploading(uploading_);
  if (epoch_ != 0) return seat_.fence();
  VARVE_ASSIGN(const SeatRecord before, seat_.Take(kChallengePolls * options_.poll_every));
  VARVE_ASSIGN(Outbox outbox,
               Decode<Outbox>(before.content, options_.store->NameOf(keys::kWriters)));
  // The last run may have died between publishing a chunk and dropping it. A restored backup has
  // the same folder and numbers, so the rest is compared too.
  const std::shared_ptr<const Chunks> chunks = local_.TakeStock().chunks;
  uint64_t uploaded_segment = 0;
  if (before.folder == folder_ && !chunks->empty() && !outbox.parcels.empty() &&
      outbox.parcels.back().chunk.record == chunks->front()->record()) {
    uploaded_segment = chunks->front()->summary().segments.last;
  }
  epoch_ = before.epoch;
  const std::lock_guard lock(mutex_);
  outbox_ = std::make_shared<const Outbox>(std::move(outbox));
  uploaded_segment_ = uploaded_segment;
  return {};
}

Status Writer::Work(const Canceled& canceled) {
  VARVE_TRY(Join());
  const std::lock_guard uploading(uploading_);
  // While uploads fail, heads are left to fill.
  VARVE_TRY(UploadSealed(canceled));
  if (const auto now = std::chrono::steady_clock::now();
      now - last_seal_ >= options_.upload_every) {
    last_seal_ = now;
    VARVE_TRY(local_.Seal());
    VARVE_TRY(UploadSealed(canceled));
  }
  return UploadMetadata();
}

Status Writer::Flush() {
  VARVE_TRY(Join());
  const std::lock_guard uploading(uploading_);
  VARVE_TRY(local_.Seal());
  VARVE_TRY(UploadSealed(NeverCanceled));
  return UploadMetadata();
}

Status Writer::Leave() {
  if (epoch_ == 0 || local_.TakeStock().chunks->size() > kMaxChunksAtStop) return {};
  VARVE_TRY(Flush());
  return seat_.Leave();
}

Result<Writer::Moment> Writer::TakeMoment() {
  VARVE_TRY(seat_.fence());
  const std::lock_guard lock(mutex_);
  if (!outbox_) {
    return Error(StatusCode::kUnavailable, "the writer {:?} has not reached {} since it started",
                 options_.name, options_.store->NameOf(""));
  }
  Moment moment{outbox_, local_.TakeStock()};
  const Chunks& chunks = *moment.tail.chunks;
  if (!chunks.empty() && chunks.front()->summary().segments.last <= uploaded_segment_) {
    moment.tail.chunks = std::make_shared<const Chunks>(chunks.begin() + 1, chunks.end());
  }
  return moment;
}

Status Writer::UploadSealed(const Canceled& canceled) {
  // Each is let go as it is dropped, which frees its file.
  for (std::deque sealed(std::from_range, *local_.TakeStock().chunks); !sealed.empty();
       sealed.pop_front()) {
    if (canceled()) return {StatusCode::kCanceled, "the server is stopping"};
    const LiveChunk& chunk = sealed.front();
    if (chunk->summary().segments.last > uploaded_segment_) VARVE_TRY(Upload(chunk));
    VARVE_TRY(local_.Drop(chunk));
  }
  return {};
}

Status Writer::Upload(const LiveChunk& chunk) {
  Outbox next = *outbox_;
  const Timestamp earliest = next.parcels.empty() ? kMinTimestamp : next.parcels.back().published;
  Parcel parcel{next.last() + 1, epoch_, 0, {chunk->record(), chunk.tombstones()}};
  VARVE_TRY(UploadChunk(*chunk, parcel.KeyFor(options_.name), *options_.store));
  if (const Board::ViewPtr view = board_.Latest()) {
    const uint64_t adopted = view->history->AdoptedOf(options_.name);
    std::erase_if(next.parcels, [&](const Parcel& old) { return old.sequence <= adopted; });
  }
  parcel.published = std::max(clock_.Now(), earliest);
  next.parcels.push_back(std::move(parcel));
  VARVE_TRY(seat_.Publish(Encode(next)));

  const std::lock_guard lock(mutex_);
  outbox_ = std::make_shared<const Outbox>(std::move(next));
  uploaded_segment_ = chunk->summary().segments.last;
  return {};
}

// What an earlier holder of the name uploaded is kept, unless it has been sent anew.
Status Writer::UploadMetadata() {
  const Board::ViewPtr view = board_.Latest();
  if (!view || !metadata_changed_.exchange(false)) return {};
  const auto uploaded = view->metadata.find(options_.name);
  MetadataSet all = uploaded == view->metadata.end() ? MetadataSet() : *uploaded->second;
  if (!metadata_checksum_) metadata_checksum_ = Checksum(all.Encode().view(), 0);
  for (const std::string& scope : local_.MetadataScopes()) all.Set(local_.Metadata(scope), scope);
  const Bytes encoded = all.Encode();
  const uint64_t checksum = Checksum(encoded.view(), 0);
  if (checksum == metadata_checksum_) return {};
  const Result<std::string> put =
      options_.store->Put(keys::Of(keys::kMetadata, options_.name),
                          kStateFormat.Wrap(encoded.view()).view(), std::nullopt);
  if (put.ok()) metadata_checksum_ = checksum;
  if (!put.ok()) NoteMetadata();
  return put.status();
}

}  // namespace varve::engine
