#include "tests/retention/rig.h"

#include <fmt/core.h>

#include <cmath>
#include <cstdlib>

#include "query/query.h"

namespace varve::engine::test {
namespace {

bool EqualToRounding(double a, double b) {
  if (!std::isfinite(a) || !std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
  return std::abs(a - b) <= 1e-10 * std::max(std::abs(a), std::abs(b)) + 1e-11;
}

std::string Describe(const Line& line, size_t index) {
  if (index >= line.size()) return "no more";
  return fmt::format("{} at {} s from today", line[index].second,
                     (line[index].first - kToday) / kSecond);
}

Options Simulated(Options options, std::vector<Policy> policies, Rig& rig) {
  options.retention.policies = std::move(policies);
  options.file_system = &rig.disk;
  options.clock = &rig.clock;
  return options;
}

}  // namespace

void ForEachSeed(int count, const std::function<void(std::mt19937_64&)>& test) {
  if (const char* wanted = std::getenv("VARVE_SEEDS")) count = std::stoi(wanted);
  for (int seed = 1; seed <= count; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    test(random);
  }
}

int64_t Between(std::mt19937_64& random, int64_t low, int64_t high) {
  return std::uniform_int_distribution<int64_t>(low, high)(random);
}

Selector Named(const std::string& name) { return {Match("__name__", MatchType::kEqual, name)}; }
Selector Host(const std::string& host) { return {Match("host", MatchType::kEqual, host)}; }

std::vector<Point> Every(int64_t interval_ns, const std::string& key, Timestamp first,
                         Timestamp last, const std::function<double(Timestamp)>& value) {
  std::vector<Point> points;
  for (Timestamp time = first; time <= last; time += interval_ns) {
    points.push_back({key, {{"value", Float(value(time))}}, time});
  }
  return points;
}

uint64_t Held::Count() const {
  uint64_t count = times.size();
  for (const Bucket& bucket : buckets) count += bucket.count;
  return count;
}

std::set<int64_t> Held::Widths() const {
  std::set<int64_t> widths;
  for (const Bucket& bucket : buckets) widths.insert(bucket.width_ns);
  return widths;
}

Held HeldIn(Database& database, const Selector& selector) {
  const auto selection = Must(database.TakeSnapshot()->Select({&selector, 1}, {}));
  const auto reader = selection->NewReader(SIZE_MAX);
  Held held;
  for (size_t i = 0; i < selection->series().size(); ++i) {
    const TypedSamples samples = Must(reader->ReadTyped(i, {}));
    held.times.insert(held.times.end(), samples.times.begin(), samples.times.end());
    held.buckets.insert(held.buckets.end(), samples.buckets.begin(), samples.buckets.end());
  }
  return held;
}

Result<Graph> TryPlot(const Snapshot& snapshot, const std::string& expression, const Steps& steps) {
  static ThreadPool pool(2);
  query::Request request{expression, steps.start, steps.end, steps.step_ns, steps.lookback_ns};
  request.use_aggregates = steps.use_aggregates;
  request.keep_account = true;
  VARVE_ASSIGN(const query::Answer answer, query::Evaluate(request, snapshot, pool));
  Graph graph{.infos = answer.infos, .warnings = answer.warnings, .account = answer.account};
  for (const query::Answer::Series& series : answer.series) {
    std::string tags;
    for (const Label& tag : series.tags) tags += fmt::format("{}={},", tag.name, tag.value);
    Line& line = graph.lines[tags];
    for (size_t i = 0; i < series.times.size(); ++i) {
      if (!query::IsAbsent(series.values[i])) line.emplace_back(series.times[i], series.values[i]);
    }
  }
  return graph;
}

double ValueAt(Database& database, const std::string& expression, Timestamp time) {
  const Graph graph = Plot(database, expression, {time, time, 0});
  REQUIRE_MESSAGE(graph.lines.size() == 1, expression);
  return graph.lines.begin()->second.at(0).second;
}

std::string Difference(const Graph& got, const Graph& expected) {
  for (const auto& [tags, line] : got.lines) {
    if (!expected.lines.contains(tags)) return fmt::format("{{{}}} is one too many", tags);
  }
  for (const auto& [tags, right] : expected.lines) {
    if (!got.lines.contains(tags)) return fmt::format("{{{}}} is missing", tags);
    const Line& line = got.lines.at(tags);
    for (size_t i = 0; i < std::max(line.size(), right.size()); ++i) {
      if (i >= std::min(line.size(), right.size()) || line[i].first != right[i].first ||
          !EqualToRounding(line[i].second, right[i].second)) {
        return fmt::format("{{{}}} has {}, not {}", tags, Describe(line, i), Describe(right, i));
      }
    }
  }
  return "";
}

std::string Call(const std::string& function, const std::string& selector, int64_t window_ns) {
  if (function.empty()) return selector;
  return fmt::format("{}({}[{}s])", function, selector, window_ns / kSecond);
}

Rig::Rig(std::vector<Policy> policies, Options options)
    : database(Simulated(std::move(options), std::move(policies), *this)) {}

void Rig::Pass(int64_t time_ns) {
  clock.Pass(time_ns);
  Must(database->CatchUp());
}

void Rig::SetRetention(const Retention& retention) {
  database.options().retention = retention;
  database->SetRetention(retention);
}

void Rig::SetRules(const std::vector<query::AggregateRule>& rules) {
  database.options().aggregates = Must(query::CompileAggregates(rules, {}));
  database->SetAggregates(database.options().aggregates);
}

void Rig::Delete(const Selector& selector, TimeRange range) {
  REQUIRE(!Must(database->Delete({&selector, 1}, range)).has_value());
}

void Rig::InEachState(const std::function<void()>& check) {
  for (int state = 0; state < 4; ++state) {
    CAPTURE(state);
    if (state == 2) Compact();
    if (state % 2 == 1) database.Reopen();
    check();
  }
}

}  // namespace varve::engine::test
