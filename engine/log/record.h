#pragma once

// The payload of a log record, which is one write: the definitions of whatever its segment has not
// met yet, then its points in terms of their numbers.

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "compression/wire.h"
#include "engine/head/table_view.h"

namespace varve::engine {

class RowTable;

// What follows in a payload. Stored on disk: never renumber.
enum RecordItem : uint8_t { kLabelItem, kMetricItem, kShapeItem, kRowItem, kPointsItem };

// Appends the second part. It needs no lock, so each writer packs its own.
void PackPoints(const Entries& entries, Bytes& out);

// Writes the first part, for the records of one segment in turn.
class DefinitionWriter {
 public:
  void Define(const TableView& table, const Entries& entries, Bytes& out);

 private:
  // True the first time only.
  bool IsNew(RecordItem kind, uint32_t number);
  void DefineLabel(const TableView& table, uint32_t label, Bytes& out);
  void DefineMetric(const TableView& table, uint32_t metric, Bytes& out);
  void DefineShape(const TableView& table, uint32_t shape, Bytes& out);
  void DefineRow(const TableView& table, uint32_t row, Bytes& out);

  std::array<std::vector<bool>, kPointsItem> defined_;
};

// Reads the records of one segment in turn, in terms of a table that may have other numbers.
class RecordReader {
 public:
  explicit RecordReader(RowTable& table) : table_(table) {}

  // Null if the payload is malformed. Borrows it, and is valid until the next call.
  const Entries* Read(std::string_view payload);

 private:
  bool ReadDefinition(RecordItem kind, WireReader& reader);
  bool ReadPoints(WireReader& reader);
  bool PointsAreSound() const;
  // Turns a number of the segment into one of the table. False if it was never defined.
  template <typename Number>
  bool Translate(RecordItem kind, uint64_t logged, Number& number) const;

  RowTable& table_;
  // Not arrays, whose size a damaged number would choose.
  std::array<absl::flat_hash_map<uint64_t, uint32_t>, kPointsItem> numbers_;
  Buffer<uint32_t> labels_;
  Buffer<Column> columns_;
  Buffer<Word> words_;
  Entries entries_;
};

}  // namespace varve::engine
