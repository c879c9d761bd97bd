#pragma once

// PromQL, as its callers see it. Every function may be called from many threads at once.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "engine/base/status.h"
#include "engine/base/thread_pool.h"
#include "engine/base/time.h"
#include "engine/snapshot.h"
#include "query/answer.h"

namespace varve::query {

// A query that would pass one of these fails with kLimit, and the message names it.
struct Limits {
  // Bytes of query text. A dashboard variable set to "all" expands to a few hundred KiB at most.
  size_t max_length = size_t{1} << 20;
  // Levels of the expression's tree, where each operator of a chain is a level. Written and
  // generated queries stay under a few hundred, and this many fit in any thread's stack.
  size_t max_depth = 1000;
  // Series that one selector names: ten times the largest tested workload.
  size_t max_series = 10'000'000;
  // Samples read from storage: some tens of seconds of decoding.
  uint64_t max_samples = 20'000'000'000;
  // Steps of a range query. This is Prometheus's limit, which clients keep to.
  size_t max_points = 11'000;
  // What the answer, the intermediate results and the buffers take together.
  size_t max_memory_bytes = size_t{1} << 30;

  // What a query takes once parsed, with its regexes compiled. This bounds the time to parse too.
  size_t max_parsed_bytes() const {
    return std::min(max_memory_bytes / 4, engine::Matcher::kMaxRegexBytes);
  }
};

// How far back a plain selector looks for some series, by their stored labels.
struct LookbackRule {
  engine::Selector match;
  int64_t lookback_ns;
};

struct Request {
  std::string_view expression;
  // With a step of 0 this is an instant query at `start`, and `end` is not read.
  Timestamp start = 0;
  Timestamp end = 0;
  int64_t step_ns = 0;
  int64_t lookback_ns = 300 * kNanosPerSecond;
  // The first rule that matches a series takes the place of `lookback_ns`. Borrowed.
  std::span<const LookbackRule> lookback_rules;
  // Whether the stored steps of an aggregate may stand in for its expression.
  bool use_aggregates = true;
  bool keep_account = false;  // Of what is read, in the answer.
  Limits limits;
  // If set, it is polled from any of the pool's threads, after each millisecond or so of work. A
  // failure ends the query and is returned as it is.
  std::function<Status()> poll;
};

// Fails with kInvalid for a malformed or ill-typed expression ("1:5: parse error: ...") or bad
// times, with kUnprocessable if it has no answer, with kLimit, or as the snapshot or `poll` fails.
// The answer may outlive the snapshot and the request.
Result<Answer> Evaluate(const Request& request, const engine::Snapshot& snapshot, ThreadPool& pool);

// Fails as Evaluate does for an expression that is malformed, or too large to parse.
Status CheckSyntax(std::string_view expression, const Limits& limits);

// A selector without range or modifiers, as in match[]. Like every selector in PromQL, it must have
// a matcher that the empty value fails.
Result<engine::Selector> ParseSelector(std::string_view text, const Limits& limits = {});

// Nanoseconds of a duration with units, such as "1h30m". A bare number is refused, except "0".
Result<int64_t> ParseDuration(std::string_view text);

// The expression laid out as Prometheus's format_query does.
Result<std::string> FormatQuery(std::string_view expression, const Limits& limits = {});

}  // namespace varve::query
