#include "engine/cluster/founding.h"

#include <algorithm>

#include "engine/aggregate/step_folder.h"
#include "engine/base/logging.h"
#include "engine/cluster/history_files.h"
#include "engine/cluster/remote_chunks.h"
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

// Returns the manifest, with the chunks numbered as a maintainer of `epoch` would.
Result<Manifest> UploadAll(const Edition& edition, std::string_view prefix, uint64_t epoch,
                           ObjectStore& store) {
  Manifest manifest = edition.manifest;
  for (size_t i = 0; i < manifest.chunks.size(); ++i) {
    const uint64_t number = manifest.chunks[i].record.number =
        HistoryFiles::FirstChunkOf(epoch) + i;
    const std::string key = keys::OfChunk(prefix, number);
    Log(Severity::kInfo, "moving chunk {} of {} to {}", i + 1, manifest.chunks.size(),
        store.NameOf(key));
    VARVE_TRY(UploadChunk(*(*edition.chunks)[i], key, store));
  }
  return manifest;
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
      // An earlier start may have got as far as to write it.
      std::ignore = folder.file_system().Remove(folder.bucket.path());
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
  History history{.founder = number};
  VARVE_ASSIGN(history.samples, UploadAll(editions.samples, keys::kSamples, before.epoch, store));
  if (editions.steps) {
    VARVE_ASSIGN(history.steps, UploadAll(*editions.steps, keys::kSteps, before.epoch, store));
  }
  // From here on the folder must take no write without the bucket, since it is about to be emptied.
  VARVE_TRY(folder.bucket.Replace(store.NameOf("")));
  VARVE_TRY(seat.Publish(Encode(history)));
  return seat.Leave();
}

}  // namespace

Result<uint64_t> MoveIn(const Options& options, const NodeOptions& node) {
  const DataFolder folder(*options.file_system, options.directory);
  const Result<std::string> moved = folder.bucket.Read();
  if (moved.status().code() != StatusCode::kNotFound) VARVE_TRY(moved.status());
  if (moved.ok() && *moved != node.store->NameOf("")) {
    return Error(StatusCode::kInvalid,
                 "the data of {} is in {}, and not in {}; if it has moved there, remove {}",
                 folder.path, *moved, node.store->NameOf(""), folder.bucket.path());
  }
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
