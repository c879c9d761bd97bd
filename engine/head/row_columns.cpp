#include "engine/head/row_columns.h"

namespace varve::engine {

RowColumns::RowColumns(const HeadView& head)
    : shapes_(head.table->shapes.span()), first_link_(head.table->metrics.size(), kNone) {}

void RowColumns::Load(const Page& newest, TimeRange range) {
  const bool links_hold = one_shape_ && newest.one_shape && !links_.empty() &&
                          links_[0].cell.page->shape == newest.shape;
  one_shape_ = newest.one_shape;
  pages_.clear();
  for (const Page* page = &newest; page->memory != nullptr; page = &page->previous()) {
    if (page->rising && page->times().back() < range.first) break;
    if (!page->rising || page->times().front() <= range.last) pages_.push_back(page);
    if (page->rising && page->times().front() <= range.first) break;
  }
  if (links_hold) return;

  for (const uint32_t metric : metrics_) first_link_[metric] = kNone;
  metrics_.clear();
  links_.clear();
  if (one_shape_) return Index(newest);
  for (const Page* page : pages_) Index(*page);
}

void RowColumns::Index(const Page& page) {
  const std::span<const Column> columns = shapes_[page.shape].columns;
  for (uint32_t i = 0; i < columns.size(); ++i) {
    if (columns[i].metric == Column::kOverridden) continue;
    uint32_t& first = first_link_[columns[i].metric];
    if (first == kNone) metrics_.push_back(columns[i].metric);
    links_.push_back({{&page, i, columns[i].type}, first});
    first = links_.size() - 1;
  }
}

std::span<const RowColumns::Cell> RowColumns::CellsOf(uint32_t metric) {
  cells_.clear();
  uint32_t link = first_link_[metric];
  if (one_shape_ && link != kNone) {
    Cell cell = links_[link].cell;
    for (size_t i = pages_.size(); i-- > 0;) {
      cell.page = pages_[i];
      cells_.push_back(cell);
    }
    return cells_;
  }
  for (; link != kNone; link = links_[link].next) cells_.push_back(links_[link].cell);
  return cells_;
}

}  // namespace varve::engine
