// Runs the files in scripts/. A command starts in the first column, and its body is indented.
//
//   load STEP            Each line is a series and its values, from time 0 on.
//   clear                Forgets all series.
//   at TIME QUERY        An instant query. Each line is an expected series, or a bare scalar.
//   from A to B by STEP QUERY
//
// A value is a number, `_` for none, `stale`, a "text", or A+BxN for N + 1 values from A in steps
// of B. Besides series, a query's body may hold:
//
//   fails TEXT           The error's message has TEXT in it.
//   warns TEXT           So has a warning. Without this line there must be none.
//   informs TEXT         The same for infos.
//   ordered              The series come in the order given. Those of a matrix always must.
//   times A to B by STEP The times of the values, where they are not the query's.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>

#include "tests/query/support.h"

namespace varve::query {
namespace {

using Values = std::vector<std::optional<MemorySnapshot::Value>>;

struct Command {
  int line;
  std::string head;
  std::vector<std::string> body;
};

std::string NextWord(std::istream& in) {
  std::string word;
  in >> word;
  return word;
}

std::string RestOf(std::istream& in) {
  std::string rest;
  std::getline(in >> std::ws, rest);
  return rest;
}

Timestamp ReadTime(std::istream& in) {
  const std::string word = NextWord(in);
  const bool negative = word.starts_with('-');
  const Result<int64_t> time = ParseDuration(word.substr(negative ? 1 : 0));
  REQUIRE(time.ok());
  return negative ? -*time : *time;
}

// "A to B by STEP"
void ReadGrid(std::istream& in, Request& grid) {
  grid.start = ReadTime(in);
  REQUIRE(NextWord(in) == "to");
  grid.end = ReadTime(in);
  REQUIRE(NextWord(in) == "by");
  grid.step_ns = ReadTime(in);
}

Values ReadValues(const std::string& text) {
  Values values;
  std::istringstream in(text);
  for (std::string word; in >> word;) {
    if (word == "_") {
      values.emplace_back();
    } else if (word == "stale") {
      values.emplace_back(kAbsent);
    } else if (word.starts_with('"')) {
      values.emplace_back(word.substr(1, word.size() - 2));
    } else {
      size_t end = 0;
      const double first = std::stod(word, &end);
      values.emplace_back(first);
      if (end == word.size()) continue;
      const size_t mark = word.find('x');
      const double step = std::stod(word.substr(end, mark - end));
      for (int i = 1; i <= std::stoi(word.substr(mark + 1)); ++i) {
        values.emplace_back(first + i * step);
      }
    }
  }
  return values;
}

std::pair<LabelMap, Values> ReadSeries(const std::string& line) {
  const size_t brace = line.rfind('}');
  const size_t end = brace == std::string::npos ? line.find(' ') : brace + 1;
  if (end == std::string::npos) return {{}, ReadValues(line)};
  LabelMap labels;
  if (!line.starts_with("{}")) {
    const Result<engine::Selector> selector = ParseSelector(line.substr(0, end));
    REQUIRE_MESSAGE(selector.ok(), line);
    for (const engine::Matcher& matcher : *selector) labels[matcher.name()] = matcher.value();
  }
  return {labels, ReadValues(line.substr(end))};
}

std::string Spell(const Outcome& outcome) {
  std::string text;
  for (const auto& [labels, points] : outcome) {
    text += "\n  {";
    for (const auto& [name, value] : labels) text += fmt::format("{}={:?},", name, value);
    text += '}';
    for (const auto& [time, value] : points) text += fmt::format(" {}@{}", value, time / 1e9);
  }
  return text;
}

void CheckRemarks(const std::vector<std::string>& got, const std::vector<std::string>& wanted) {
  const std::string first = got.empty() ? "none" : got[0];
  CHECK_MESSAGE(std::ranges::equal(got, wanted, Mentions), first);
}

void CheckQuery(const Request& request, const Command& command, const MemorySnapshot& snapshot) {
  std::map<std::string, std::vector<std::string>> expects;
  Request grid = request;
  Outcome wanted;
  for (const std::string& line : command.body) {
    std::istringstream in(line);
    const std::string word = NextWord(in);
    if (word == "fails" || word == "warns" || word == "informs" || word == "ordered") {
      expects[word].push_back(RestOf(in));
    } else if (word == "times") {
      ReadGrid(in, grid);
    } else {
      const auto [labels, values] = ReadSeries(line);
      Points& points = wanted.emplace_back(labels, Points()).second;
      Timestamp time = grid.start;
      for (const auto& value : values) {
        if (value) points[time] = std::get<double>(*value);
        time += grid.step_ns;
      }
    }
  }

  const Result<Answer> answer = EvaluateAlone(request, snapshot);
  const std::string message(answer.status().message());
  if (expects.contains("fails")) {
    CHECK_MESSAGE((!answer.ok() && Mentions(message, expects["fails"][0])), message);
    return;
  }
  CHECK_MESSAGE(answer.ok(), message);
  if (!answer.ok()) return;
  CheckRemarks(answer->warnings, expects["warns"]);
  CheckRemarks(answer->infos, expects["informs"]);
  const bool wants_scalar =
      !command.body.empty() && !Mentions(command.body.back(), " ") && wanted.size() == 1;
  CHECK((answer->type == ValueType::kScalar) == wants_scalar);
  Outcome got = OutcomeOf(*answer);
  if (answer->type == ValueType::kVector && !expects.contains("ordered")) {
    std::ranges::sort(got, {}, &Outcome::value_type::first);
    std::ranges::sort(wanted, {}, &Outcome::value_type::first);
  }
  const std::string difference = "got" + Spell(got) + "\nwanted" + Spell(wanted);
  CHECK_MESSAGE(Close(got, wanted, 1e-12), difference);
}

void Run(const Command& command, MemorySnapshot& snapshot) {
  std::istringstream in(command.head);
  const std::string verb = NextWord(in);
  if (verb == "clear") {
    snapshot = {};
  } else if (verb == "load") {
    const int64_t step = ReadTime(in);
    for (const std::string& line : command.body) {
      const auto [labels, values] = ReadSeries(line);
      for (size_t i = 0; i < values.size(); ++i) {
        if (values[i]) snapshot.SamplesOf(labels)[step * i] = *values[i];
      }
    }
  } else {
    Request request;
    if (verb == "at") {
      request.start = ReadTime(in);
    } else {
      REQUIRE(verb == "from");
      ReadGrid(in, request);
    }
    const std::string query = RestOf(in);
    request.expression = query;
    CheckQuery(request, command, snapshot);
  }
}

std::vector<Command> ReadScript(const std::filesystem::path& path) {
  std::vector<Command> commands;
  std::ifstream file(path);
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    const size_t indent = line.find_first_not_of(' ');
    if (indent == std::string::npos || line[indent] == '#') continue;
    if (indent == 0) {
      commands.push_back({number, line});
    } else {
      commands.back().body.push_back(line.substr(indent));
    }
  }
  return commands;
}

TEST_CASE("scripts") {
  size_t count = 0;
  for (const auto& file : std::filesystem::directory_iterator(VARVE_QUERY_SCRIPTS)) {
    MemorySnapshot snapshot;
    for (const Command& command : ReadScript(file.path())) {
      const std::string place =
          fmt::format("{}:{}: {}", file.path().filename().string(), command.line, command.head);
      INFO(place);
      WithEachVectorTarget([&] { Run(command, snapshot); });
      ++count;
    }
  }
  CHECK(count > 0);
}

}  // namespace
}  // namespace varve::query
