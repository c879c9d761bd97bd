#include "engine/aggregate/record.h"

namespace varve::engine {
namespace {

void PutRange(TimeRange range, Bytes& out) {
  PutSignedVarint(range.first, out);
  PutSignedVarint(range.last, out);
}

TimeRange ReadRange(WireReader& reader) { return {reader.SignedVarint(), reader.SignedVarint()}; }

void PutRanges(const TimeRanges& ranges, Bytes& out) {
  PutVarint(ranges.size(), out);
  for (const TimeRange& range : ranges) PutRange(range, out);
}

TimeRanges ReadRanges(WireReader& reader) {
  TimeRanges ranges;
  for (size_t left = reader.Count(); left > 0; --left) ranges.Add(ReadRange(reader));
  return ranges;
}

int64_t ReadDuration(WireReader& reader) {
  const int64_t duration_ns = reader.SignedVarint();
  if (duration_ns <= 0) reader.Fail();
  return duration_ns;
}

void PutAggregate(const Aggregate& aggregate, Bytes& out) {
  PutText(aggregate.name, out);
  PutText(aggregate.expression, out);
  PutText(aggregate.settings, out);
  PutSignedVarint(aggregate.every_ns, out);
  PutVarint(aggregate.labels.size(), out);
  for (const auto& [name, value] : aggregate.labels) {
    PutText(name, out);
    PutText(value, out);
  }
  PutVarint(aggregate.inputs.size(), out);
  for (const Aggregate::Input& input : aggregate.inputs) {
    PutSelector(input.selector, out);
    PutRange(input.reach.span, out);
    PutVarint(input.reach.pinned ? 1 : 0, out);
  }
}

Aggregate ReadAggregate(WireReader& reader) {
  Aggregate aggregate;
  aggregate.name = reader.Text();
  aggregate.expression = reader.Text();
  aggregate.settings = reader.Text();
  aggregate.every_ns = ReadDuration(reader);
  for (size_t left = reader.Count(); left > 0; --left) {
    const std::string name(reader.Text());
    aggregate.labels[name] = reader.Text();
  }
  for (size_t left = reader.Count(); left > 0 && reader.ok(); --left) {
    aggregate.inputs.push_back({ReadSelector(reader), {ReadRange(reader), reader.Varint() != 0}});
  }
  return aggregate;
}

void PutRecord(const AggregateRecord& record, Bytes& out) {
  PutVarint(record.id, out);
  PutAggregate(*record.aggregate, out);
  PutVarint(record.source_ids.size(), out);
  for (const uint64_t id : record.source_ids) PutVarint(id, out);
  PutVarint(record.retired ? 1 : 0, out);
  PutSignedVarint(record.longest_every_ns, out);
  PutSignedVarint(record.removed_through, out);
  for (const TimeRanges* steps : {&record.stored, &record.final, &record.idle}) {
    PutRanges(*steps, out);
  }
  PutVarint(record.notes.size(), out);
  for (const auto& [note, steps] : record.notes) {
    PutText(note, out);
    PutRanges(steps, out);
  }
}

AggregateRecord ReadRecord(WireReader& reader) {
  AggregateRecord record{reader.Varint(), std::make_shared<const Aggregate>(ReadAggregate(reader))};
  record.source_ids.resize(reader.Count());
  for (uint64_t& id : record.source_ids) id = reader.Varint();
  record.retired = reader.Varint() != 0;
  record.longest_every_ns = ReadDuration(reader);
  record.removed_through = reader.SignedVarint();
  if (record.removed_through == kMaxTimestamp) reader.Fail();
  for (TimeRanges* steps : {&record.stored, &record.final, &record.idle}) {
    *steps = ReadRanges(reader);
  }
  for (size_t left = reader.Count(); left > 0; --left) {
    const std::string note(reader.Text());
    record.notes[note] = ReadRanges(reader);
  }
  return record;
}

}  // namespace

TimeRange AggregateRecord::SetOf(TimeRange range) const {
  const TimeRange steps = StepsIn(range);
  if (steps.empty()) return steps;
  return {Saturate(WideTime{steps.first} - every_ns() + 1), steps.last};
}

TimeRanges AggregateRecord::Readable() const { return stored.With(final); }

TimeRanges AggregateRecord::Pending() const {
  return retired ? TimeRanges() : Readable().With(idle).Complement().Within(Kept());
}

void AggregateRecord::ForgetSteps() {
  stored = idle = {};
  notes.clear();
}

void AggregateRecords::Put(Bytes& out) const {
  PutVarint(next_id, out);
  PutVarint(has_folder ? 1 : 0, out);
  PutVarint(records.size(), out);
  for (const AggregateRecord& record : records) PutRecord(record, out);
  PutVarint(deletes.size(), out);
  for (const Tombstone& tombstone : deletes) tombstone.Put(out);
}

AggregateRecords AggregateRecords::Read(WireReader& reader) {
  AggregateRecords all{reader.Varint(), reader.Varint() != 0};
  for (size_t left = reader.Count(); left > 0 && reader.ok(); --left) {
    all.records.push_back(ReadRecord(reader));
  }
  for (size_t left = reader.Count(); left > 0 && reader.ok(); --left) {
    all.deletes.push_back(Tombstone::Read(reader));
  }
  return all;
}

void ForgetStoredSteps(AggregateRecords& records) {
  for (AggregateRecord& record : records.records) {
    // Nothing computes a retired one's steps, so those are data like any other.
    if (!record.retired) record.ForgetSteps();
  }
}

}  // namespace varve::engine
