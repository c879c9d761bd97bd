#pragma once

#include <atomic>
#include <map>
#include <shared_mutex>
#include <span>
#include <string_view>
#include <vector>

#include "engine/head/table_view.h"
#include "engine/index/postings.h"

namespace varve::engine {

// The label index of a RowTable. Queries bring it up to date, so writers never pay for it. An
// answer covers the view that was passed, and may name rows that came later. Thread-safe.
class TableIndex {
 public:
  // As in Source.
  RowSet RowsWithTag(const TableView& view, const Matcher& matcher, bool fits);
  RowSet RowsWithLabel(const TableView& view, std::span<const uint32_t> labels);
  std::vector<uint32_t> MetricsNamed(const TableView& view, const Matcher& matcher);

  // As Source::ListPresent, for tags. It asks of rows only until one shows that a text is in use.
  Texts TagsOfRows(const TableView& view, std::optional<std::string_view> name,
                   const std::function<bool(uint32_t row)>& is_present);
  // Asks of each row that has the label, until the answer is yes.
  bool AnyRowWith(const TableView& view, uint32_t label,
                  const std::function<bool(uint32_t row)>& is_wanted);

  size_t memory_bytes() const { return memory_bytes_; }

 private:
  // Returns a read lock under which the index covers `view`.
  std::shared_lock<std::shared_mutex> Cover(const TableView& view);
  bool Covers(const TableView& view) const;
  void CatchUp(const TableView& view);

  std::shared_mutex mutex_;
  TableArrays<ArrayPrefix> indexed_;
  std::vector<PostingList> postings_;                                 // By label.
  std::map<std::string_view, std::vector<uint32_t>> labels_by_name_;  // Each sorted by value.
  std::vector<uint32_t> metrics_by_name_;
  std::atomic<size_t> memory_bytes_ = 0;
};

}  // namespace varve::engine
