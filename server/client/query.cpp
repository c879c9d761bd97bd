#include "server/client/query.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>

#include "engine/base/error.h"
#include "server/client/plot.h"
#include "server/client/terminal.h"
#include "server/protocol/quoting.h"
#include "server/protocol/time_text.h"

namespace varve::client {
namespace {

// Of a span that is not plotted.
constexpr size_t kMostSteps = 250;

struct Series {
  struct Point {
    Timestamp time;
    std::string value;  // As the server spelled it.
  };
  Labels labels;
  std::vector<Point> points;
};

// A histogram shows as its totals.
std::string SpellPoint(const Document& value) {
  if (!value.is_object()) return value;
  return fmt::format("count {} sum {}", value.at("count").get<std::string>(),
                     value.at("sum").get<std::string>());
}

// A scalar or a string counts as a series with no labels.
std::vector<Series> SeriesOf(const Document& data) {
  const auto point_of = [](const Document& pair) -> Series::Point {
    return {Saturate(WideTime{std::llround(pair.at(0).get<double>() * 1000)} * kNanosPerMilli),
            SpellPoint(pair.at(1))};
  };
  const Document& result = data.at("result");
  if (data.at("resultType") == "scalar" || data.at("resultType") == "string") {
    return {{{}, {point_of(result)}}};
  }
  std::vector<Series> all;
  for (const Document& item : result) {
    Series& series = all.emplace_back(Series{item.at("metric").get<Labels>()});
    for (const char* one : {"value", "histogram"}) {
      if (item.contains(one)) series.points.push_back(point_of(item.at(one)));
    }
    for (const char* list : {"values", "histograms"}) {
      if (!item.contains(list)) continue;
      for (const Document& pair : item.at(list)) series.points.push_back(point_of(pair));
    }
    std::ranges::stable_sort(series.points, {}, &Series::Point::time);
  }
  return all;
}

// The shortest round step that gives at most `count` steps. Tiers and aggregates answer exactly on
// multiples of their own steps, which are round too.
int64_t RoundStep(TimeRange range, size_t count) {
  constexpr int64_t kDaySeconds = 86'400;
  const WideTime least_ns = (WideTime{range.last} - range.first) / count;
  for (const int64_t seconds : {1, 2, 5, 10, 15, 30, 60, 120, 180, 300, 600, 900, 1'800, 3'600,
                                7'200, 10'800, 21'600, 43'200}) {
    if (seconds * kNanosPerSecond >= least_ns) return seconds * kNanosPerSecond;
  }
  return CeilTo(static_cast<int64_t>(least_ns), kDaySeconds * kNanosPerSecond);
}

std::string AsTable(const std::vector<Series>& all, bool with_times, const Terminal& terminal) {
  Table table(with_times ? std::vector<std::string>{"SERIES", "TIME", ">VALUE"}
                         : std::vector<std::string>{"SERIES", ">VALUE"});
  for (const Series& series : all) {
    const std::string name = Printable(SpellSeries(series.labels));
    for (const auto& [time, value] : series.points) {
      std::vector<std::string> cells = {name, Printable(value)};
      if (with_times) cells.insert(cells.begin() + 1, server::FormatTime(time));
      table.Add(std::move(cells));
    }
  }
  return table.Draw(terminal);
}

// A row for each point, and a column for each label.
std::string AsCsv(const std::vector<Series>& all, bool is_text) {
  std::set<std::string> names;
  for (const Series& series : all) {
    for (const auto& [name, value] : series.labels) names.insert(name);
  }
  Bytes out;
  out.Append("time,");
  for (const std::string& name : names) {
    server::AppendCsvCell(name == "time" || name == "value" ? "label:" + name : name, out);
    out.push_back(',');
  }
  out.Append("value\r\n");
  for (const Series& series : all) {
    Bytes cells;
    for (const std::string& name : names) {
      cells.push_back(',');
      if (series.labels.contains(name)) server::AppendCsvCell(series.labels.at(name), cells);
    }
    for (const auto& [time, value] : series.points) {
      server::AppendTime(time, out);
      out.Append(cells.view());
      out.push_back(',');
      is_text || value.ends_with("Inf") ? server::AppendCsvCell(value, out) : out.Append(value);
      out.Append("\r\n");
    }
  }
  return std::string(out.view());
}

// With no step, the frame is fitted to the points.
std::string AsPlot(const std::vector<Series>& all, TimeRange range, int64_t step_ns,
                   const Terminal& terminal) {
  PlotFrame frame{step_ns == 0 ? TimeRange::Empty() : range, step_ns == 0 ? INT64_MAX : step_ns,
                  absl::LocalTimeZone()};
  std::vector<Curve> curves;
  bool has_histograms = false;
  for (const Series& series : all) {
    Curve& curve = curves.emplace_back(Curve{Printable(SpellSeries(series.labels))});
    for (const auto& [time, value] : series.points) {
      if (value.starts_with("count ")) {
        has_histograms = true;
        continue;
      }
      curve.points.push_back({time, std::strtod(value.c_str(), nullptr)});
      frame.times.Include({time, time});
    }
  }
  if (has_histograms)
    Tell("Histograms are not plotted: use histogram_quantile or histogram_count.");
  return DrawPlot(curves, frame, terminal);
}

// Imported history is often older than what a first query looks at.
void ExplainEmptiness(Connection& connection, TimeRange asked) {
  Tell("The answer has no series.");
  const std::string now = server::FormatSeconds(asked.last);
  const Result<Document> status = connection.Fetch(
      "/api/v1/status/tsdb", {{"match[]", R"({__name__=" "})"}, {"start", now}, {"end", now}});
  if (!status.ok()) return;
  const auto bound = [&](const char* name) {
    return status->at("headStats").at(name).get<int64_t>() * kNanosPerMilli;
  };
  const TimeRange held = {FloorTo(bound("minTime"), kNanosPerSecond),
                          CeilTo(bound("maxTime"), kNanosPerSecond)};
  if (held == TimeRange{0, 0} || held.Overlaps(asked)) return;
  Tell(fmt::format("To look where the data is, add --start {} --end {}",
                   server::FormatTime(held.first), server::FormatTime(held.last)));
}

}  // namespace

Status Query(const Remote& remote, const QueryFlags& flags) {
  const Terminal terminal = Terminal::Of(stdout);
  const bool is_span = flags.span.has_start();
  const std::string format = !flags.format.empty() ? flags.format : is_span ? "plot" : "table";
  const Timestamp now = CeilTo(SystemClock().Now(), kNanosPerMilli);
  VARVE_ASSIGN(TimeRange range, flags.span.Read({kMinTimestamp, now}));

  Arguments arguments = {{"query", flags.expression}};
  int64_t step_ns = 0;
  if (!is_span) {
    if (!flags.step.empty()) return {StatusCode::kInvalid, "--step needs --since or --start"};
    range.first = range.last;
    if (!flags.span.end.empty()) arguments.emplace_back("time", server::FormatSeconds(range.last));
  } else {
    if (flags.step.empty()) {
      step_ns = RoundStep(range, format == "plot" ? PlotFrame::Resolution(terminal) : kMostSteps);
      // The last step then sees the newest samples.
      range = {CeilTo(range.first, step_ns), CeilTo(range.last, step_ns)};
    } else {
      VARVE_ASSIGN(step_ns, DurationFlag("--step", flags.step));
    }
    arguments.insert(arguments.end(), {{"start", server::FormatSeconds(range.first)},
                                       {"end", server::FormatSeconds(range.last)},
                                       {"step", server::FormatSeconds(step_ns)}});
  }

  Connection connection(remote);
  VARVE_ASSIGN(const Reply reply,
               connection.Ask(is_span ? "/api/v1/query_range" : "/api/v1/query", arguments));
  VARVE_TRY(WithCaret(reply.Check(), flags.expression));
  Document answer = reply.Json();
  const Document& data = answer["data"];
  if (!data.contains("resultType")) return {StatusCode::kIo, "the reply is not Varve's"};
  const std::string type = data.at("resultType");
  const std::vector<Series> all = SeriesOf(data);

  if (format == "json") {
    VARVE_TRY(PrintVerbatim(reply.body + "\n"));
  } else if (format == "csv") {
    VARVE_TRY(PrintVerbatim(AsCsv(all, type == "string")));
  } else if (all.empty()) {
    ExplainEmptiness(connection, range);
  } else if (format == "table") {
    VARVE_TRY(Print(AsTable(all, type == "matrix", terminal)));
  } else if (type == "matrix") {
    VARVE_TRY(Print(AsPlot(all, range, step_ns, terminal)));
  } else {
    return {StatusCode::kInvalid, "a plot needs --since or --start"};
  }
  for (const auto& [member, word] :
       {std::pair("warnings", "warning"), std::pair("infos", "note")}) {
    for (const Document& text : answer[member]) {
      Tell(fmt::format("{}: {}", word, Printable(text.get<std::string>())));
    }
  }
  return {};
}

}  // namespace varve::client
