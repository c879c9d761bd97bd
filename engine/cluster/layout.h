#pragma once

// The objects of a bucket. docs/formats/bucket.md describes them.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/base/error.h"
#include "engine/database.h"
#include "engine/store/manifest.h"

namespace varve::engine {

namespace keys {

// One listing of these tells all that has changed.
inline constexpr std::string_view kState = "state/";
inline constexpr std::string_view kHistory = "state/history";
inline constexpr std::string_view kWriters = "state/writers/";
inline constexpr std::string_view kMetadata = "state/metadata/";
inline constexpr std::string_view kDeletes = "state/deletes/";
inline constexpr std::string_view kHolds = "state/holds/";
// Followed by the key of a parcel that an operator has given up.
inline constexpr std::string_view kAbandoned = "state/abandoned/";

inline constexpr std::string_view kParcels = "parcels/";
inline constexpr std::string_view kSamples = "samples/";
inline constexpr std::string_view kSteps = "steps/";

std::string Of(std::string_view prefix, std::string_view name);
std::string OfChunk(std::string_view prefix, uint64_t number);

}  // namespace keys

// Of every object but chunks, and of what peers say to each other.
inline constexpr FileFormat kStateFormat = {"VARVESTA", 1};

// Reads a T that takes all of `bytes`.
template <typename T>
Result<T> Decode(std::string_view bytes, std::string_view name) {
  WireReader reader(bytes);
  T value = T::Read(reader);
  if (reader.done()) return value;
  return Damage(name, FileFormat::kHeaderBytes, "it is malformed");
}

template <typename T>
std::string Encode(const T& value) {
  Bytes bytes;
  value.Put(bytes);
  return std::string(bytes.view());
}

// The same two, with the header and checksum.
template <typename T>
Result<T> Unwrap(std::string_view bytes, std::string_view name) {
  VARVE_ASSIGN(const std::string_view content, kStateFormat.Unwrap(bytes, name));
  return Decode<T>(content, name);
}

template <typename T>
std::string Wrap(const T& value) {
  return std::string(kStateFormat.Wrap(Encode(value)).view());
}

// An object that only one process at a time may write: a writer's outbox, or the history.
struct SeatRecord {
  enum State : uint8_t { kHeld, kChallenged, kVacant };

  void Put(Bytes& out) const;
  static SeatRecord Read(WireReader& reader);

  uint64_t folder = 0;    // From the identity of the holder's data folder.
  uint64_t run = 0;       // Drawn by the holder at its start.
  uint64_t epoch = 0;     // Counts holders.
  uint64_t revision = 0;  // Counts changes of the content.
  uint64_t writes = 0;    // Makes each write's bytes, and so its version, differ from all before.
  State state = kVacant;
  std::string content;  // Empty at first, which reads as the default.
};

// A chunk that a writer has uploaded.
struct Parcel {
  std::string KeyFor(std::string_view node) const;

  uint64_t sequence;  // From 1, without gaps.
  uint64_t epoch;
  Timestamp published;  // Rises with the sequence.
  Manifest::Entry chunk;
};

// A writer's parcels: at least those that the history has not adopted, and always the last.
struct Outbox {
  void Put(Bytes& out) const;
  static Outbox Read(WireReader& reader);

  uint64_t last() const { return parcels.empty() ? 0 : parcels.back().sequence; }

  std::vector<Parcel> parcels;
};

using Outboxes = std::map<std::string, std::shared_ptr<const Outbox>>;  // By node.

// A delete that waits for the maintainer.
struct DeleteOrder {
  void Put(Bytes& out) const;
  static DeleteOrder Read(WireReader& reader);

  Timestamp deadline;  // It is void after that, since its sender has been told of a failure.
  Tombstone tombstone;
};

// What the maintainer has made of all the parcels that it adopted.
struct History {
  struct Pending {
    const std::string& node;
    const Parcel& parcel;
  };

  void Put(Bytes& out) const;
  static History Read(WireReader& reader);

  uint64_t AdoptedOf(const std::string& node) const;
  // Whether each parcel that was ever published is in this or in `outboxes`.
  bool Meets(const Outboxes& outboxes) const;
  // Those that are yet to be adopted, in the order in which they overwrite each other.
  std::vector<Pending> PendingIn(const Outboxes& outboxes) const;
  // Of its chunks, and of those parcels.
  std::set<std::string> KeysWith(const Outboxes& outboxes) const;

  Manifest samples;
  Manifest steps;
  uint64_t founder = 0;                     // The folder whose tiers and steps began it, if any.
  std::map<std::string, uint64_t> adopted;  // The last sequence, by node.
  std::map<std::string, std::optional<BucketCut>> deletes;  // The outcomes of orders, by key.
};

// The objects that a node's queries still read, although no manifest lists them.
struct HeldKeys {
  void Put(Bytes& out) const;
  static HeldKeys Read(WireReader& reader);

  uint64_t nonce = 0;  // A hold that stays the same lapses.
  std::vector<std::string> keys;
};

uint64_t RandomNumber();

}  // namespace varve::engine
