#include "engine/cluster/layout.h"

#include <algorithm>
#include <ranges>

#include "engine/store/identity.h"

namespace varve::engine {
namespace {

Manifest ReadManifest(WireReader& outer) {
  WireReader reader(outer.Text());
  Manifest manifest = Manifest::Read(reader);
  if (!reader.ok()) outer.Fail();
  return manifest;
}

}  // namespace

std::string keys::Of(std::string_view prefix, std::string_view name) {
  return fmt::format("{}{}", prefix, name);
}

std::string keys::OfChunk(std::string_view prefix, uint64_t number) {
  return fmt::format("{}{:010}.chunk", prefix, number);
}

void SeatRecord::Put(Bytes& out) const {
  for (const uint64_t number : {folder, run, epoch, revision, writes}) PutVarint(number, out);
  PutFixed(state, out);
  PutText(content, out);
}

SeatRecord SeatRecord::Read(WireReader& reader) {
  return {reader.Varint(), reader.Varint(),       reader.Varint(),           reader.Varint(),
          reader.Varint(), reader.Fixed<State>(), std::string(reader.Text())};
}

std::string Parcel::KeyFor(std::string_view node) const {
  return fmt::format("{}{}/{:010}-{}.chunk", keys::kParcels, node, sequence, epoch);
}

void Outbox::Put(Bytes& out) const {
  Manifest manifest;
  for (const Parcel& parcel : parcels) manifest.chunks.push_back(parcel.chunk);
  PutText(manifest.Encode().view(), out);
  for (const Parcel& parcel : parcels) {
    PutVarint(parcel.sequence, out);
    PutVarint(parcel.epoch, out);
    PutSignedVarint(parcel.published, out);
  }
}

Outbox Outbox::Read(WireReader& reader) {
  Outbox outbox;
  if (reader.empty()) return outbox;
  for (Manifest::Entry& chunk : ReadManifest(reader).chunks) {
    outbox.parcels.push_back(
        {reader.Varint(), reader.Varint(), reader.SignedVarint(), std::move(chunk)});
  }
  return outbox;
}

void DeleteOrder::Put(Bytes& out) const {
  PutSignedVarint(deadline, out);
  tombstone.Put(out);
}

DeleteOrder DeleteOrder::Read(WireReader& reader) {
  return {reader.SignedVarint(), Tombstone::Read(reader)};
}

void History::Put(Bytes& out) const {
  PutText(samples.Encode().view(), out);
  PutText(steps.Encode().view(), out);
  PutVarint(founder, out);
  PutVarint(adopted.size(), out);
  for (const auto& [node, sequence] : adopted) {
    PutText(node, out);
    PutVarint(sequence, out);
  }
  for (const auto& [key, cut] : deletes) {
    PutText(key, out);
    PutVarint(cut ? 1 : 0, out);
    if (cut) PutFixed(*cut, out);
  }
}

History History::Read(WireReader& reader) {
  if (reader.empty()) return {};
  History history{ReadManifest(reader), ReadManifest(reader), reader.Varint()};
  for (size_t left = reader.Count(); left > 0; --left) {
    uint64_t& sequence = history.adopted[std::string(reader.Text())];
    sequence = reader.Varint();
  }
  while (!reader.empty()) {
    std::optional<BucketCut>& cut = history.deletes[std::string(reader.Text())];
    if (reader.Varint() != 0) cut = reader.Fixed<BucketCut>();
  }
  return history;
}

uint64_t History::AdoptedOf(const std::string& node) const {
  const auto found = adopted.find(node);
  return found == adopted.end() ? 0 : found->second;
}

bool History::Meets(const Outboxes& outboxes) const {
  return std::ranges::all_of(outboxes, [this](const auto& entry) {
    const std::vector<Parcel>& parcels = entry.second->parcels;
    return parcels.empty() || parcels.front().sequence <= AdoptedOf(entry.first) + 1;
  });
}

std::vector<History::Pending> History::PendingIn(const Outboxes& outboxes) const {
  std::multimap<Timestamp, Pending> by_time;
  for (const auto& [node, outbox] : outboxes) {
    for (const Parcel& parcel : outbox->parcels) {
      if (parcel.sequence > AdoptedOf(node))
        by_time.emplace(parcel.published, Pending{node, parcel});
    }
  }
  return {std::from_range, std::views::values(by_time)};
}

std::set<std::string> History::KeysWith(const Outboxes& outboxes) const {
  std::set<std::string> all;
  for (const auto& [record, tombstones] : samples.chunks)
    all.insert(keys::OfChunk(keys::kSamples, record.number));
  for (const auto& [record, tombstones] : steps.chunks)
    all.insert(keys::OfChunk(keys::kSteps, record.number));
  for (const auto& [node, parcel] : PendingIn(outboxes)) all.insert(parcel.KeyFor(node));
  return all;
}

void HeldKeys::Put(Bytes& out) const {
  PutVarint(nonce, out);
  for (const std::string& key : keys) PutText(key, out);
}

HeldKeys HeldKeys::Read(WireReader& reader) {
  HeldKeys held{reader.Varint()};
  while (!reader.empty()) held.keys.emplace_back(reader.Text());
  return held;
}

uint64_t RandomNumber() { return Identity::New().database[0]; }

}  // namespace varve::engine
