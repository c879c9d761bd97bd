#include "engine/cluster/founding.h"

#include <algorithm>
#include <ranges>

#include "engine/aggregate/step_folder.h"
#include "engine/base/logging.h"
#include "engine/cluster/history_files.h"
#include "engine/cluster/seat.h"
#include "engine/store/identity.h"

namespace varve::engine {
namespace {

bool HasMoreThanSamples(const Manifest& manifest) {
  return manifest.aggregates.has_folder ||
         std::ranges::any_of(manifest.chunks, [](const Manifest::Entry& chunk) {
           return chunk.record.summary.tier_ns != 0;
         });
}

Status UploadAll(const Chunks& chunks, std::string_view prefix, ObjectStore& store) {
  for (const auto& [index, chunk] : std::views::enumerate(chunks)) {
    Log(Severity::kInfo, "moving chunk {} of {} to {}", index + 1, chunks.size(),
        store.NameOf(prefix));
    VARVE_TRY(UploadChunk(chunk, prefix, store));
  }
  return {};
}

// Makes the folder's data the bucket's history, unless an earlier start has.
Status Found(const DataFolder& folder, uint64_t number, LocalDatabase& database,
             const NodeOptions& node) {
  ObjectStore& store = *node.store;
  Seat seat(store, std::string(keys::kHistory), "the maintainer", number);
  const Result<ObjectStore::Object> object = store.Get(keys::kHistory);
  if (object.status().code() != StatusCode::kNotFound) {
    VARVE_TRY(object.status());
    const std::string name = store.NameOf(keys::kHistory);
    VARVE_ASSIGN(const SeatRecord record, Unwrap<SeatRecord>(object->bytes, name));
    VARVE_ASSIGN(const History history, Decode<History>(record.content, name));
    if (history.founder == number && folder.bucket.Read().ok()) return {};
    if (record.revision != 0) {
      return Error(StatusCode::kInvalid,
                   "{} has tiers or aggregates, which can move only into a bucket that no "
                   "maintainer has used; serve it without [bucket], and copy it with `varve export "
                   "| varve import` to the maintainer",
                   folder.path);
    }
  }
  VARVE_ASSIGN(const SeatRecord before, seat.Take(kChallengePolls * node.poll_every));
  if (before.revision != 0) return {StatusCode::kUnavailable, "a maintainer came first"};
  VARVE_ASSIGN(const LocalDatabase::Editions editions, database.TakeEditions());
  VARVE_TRY(UploadAll(*editions.samples.chunks, keys::kSamples, store));
  History history{.samples = editions.samples.manifest, .founder = number};
  if (editions.steps) {
    VARVE_TRY(UploadAll(*editions.steps->chunks, keys::kSteps, store));
    history.steps = editions.steps->manifest;
  }
  // From here on the folder must take no write without the bucket, since it is about to be emptied.
  VARVE_TRY(folder.bucket.Replace(store.NameOf("")));
  VARVE_TRY(seat.Publish(Encode(history)));
  return seat.Leave();
}

}  // namespace

Result<uint64_t> MoveIn(const Options& options, const NodeOptions& node) {
  const DataFolder folder(*options.file_system, options.directory);
  const Status moved = folder.bucket.Read().status();
  if (moved.code() != StatusCode::kNotFound) VARVE_TRY(moved);
  if (!moved.ok()) VARVE_TRY(CheckConditionalWrites(*node.store));

  const Result<Manifest> before = Manifest::Read(folder.manifest);
  const bool founds = before.ok() && HasMoreThanSamples(*before);
  if (founds || !moved.ok()) {
    Options quiet = options;
    quiet.background_work = false;
    VARVE_ASSIGN(auto database, LocalDatabase::Open(quiet, Upkeep::kSealingOnly));
    VARVE_ASSIGN(const Identity identity, Identity::Read(folder.identity));
    if (founds) {
      VARVE_TRY(Found(folder, identity.database[0], *database, node));
      VARVE_ASSIGN(const Manifest last, Manifest::Read(folder.manifest));
      // The next open removes the chunks.
      VARVE_TRY(
          folder.manifest.Replace(Manifest{last.sealed_through, last.next_chunk}.Encode().view()));
      database.reset();
      VARVE_TRY(RemoveData({*options.file_system, StepFolder::PathIn(folder.path)}));
    }
  }
  if (!moved.ok()) VARVE_TRY(folder.bucket.Replace(node.store->NameOf("")));
  VARVE_ASSIGN(const Identity identity, Identity::Read(folder.identity));
  return identity.database[0];
}

}  // namespace varve::engine
