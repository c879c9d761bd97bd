#pragma once

// The [[aggregate]] tables, and the rules that hold for an aggregate wherever it is written.

#include <cstdint>
#include <string>

#include "engine/base/status.h"
#include "query/aggregates.h"
#include "server/config/config.h"
#include "server/config/setting.h"

namespace varve::server {

// Adds the tables of `list` to the rules of `config`, in one group for each interval.
Status ReadAggregates(const Setting& list, Config& config);

// Each requires a setting of the kind that it reads: text, or for labels a table of texts and
// nulls.
Status CheckAggregateName(const Setting& name);
Status CheckInterval(const Setting& setting, int64_t every_ns);
// Those of `table` replace those that `rule` has.
Status AddLabels(const Setting& table, query::AggregateRule& rule);

// Appends `rule`, whose query is the text of `query`, to `config` and to `group`.
Status AddRule(query::AggregateRule rule, const Setting& query, Config::RuleGroup& group,
               Config& config);

}  // namespace varve::server
