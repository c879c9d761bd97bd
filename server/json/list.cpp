#include "server/json/list.h"

#include "server/json/text.h"

namespace varve::server::json {

void StringList::Append(size_t index, Bytes& out) const { AppendString(strings_[index], out); }

size_t LabelSetList::EstimateBytes(size_t index) const {
  return EstimateLabelBytes(series_[index].tags);
}

void LabelSetList::Append(size_t index, Bytes& out) const {
  AppendLabels({.name = &series_[index].metric->name, .tags = series_[index].tags}, out);
}

}  // namespace varve::server::json
