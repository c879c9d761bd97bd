#include "tests/compression/line_file.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <stdexcept>
#include <vector>

namespace varve::compression {
namespace {

// Removes and returns what precedes the first `separator`, or all of `text`.
std::string_view Cut(std::string_view& text, char separator) {
  const std::string_view front = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(front.size() + 1, text.size()));
  return front;
}

template <typename Number>
int64_t ParseWord(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) {
    throw std::runtime_error("not a number: \"" + std::string(text) + '"');
  }
  return std::bit_cast<int64_t>(number);
}

struct Line {
  int64_t time;
  std::string fields;
};

Table Transpose(std::vector<Line>& lines) {
  std::ranges::stable_sort(lines, {}, &Line::time);
  Table table;
  for (const Line& line : lines) {
    table.times.push_back(line.time);
    for (std::string_view fields = line.fields; !fields.empty();) {
      std::string_view value = Cut(fields, ',');
      Table::Field& field = table.fields[std::string(Cut(value, '='))];
      field.type = value.ends_with('i') ? Type::kIntegers : Type::kFloats;
      field.values.push_back(field.type == Type::kIntegers ? ParseWord<int64_t>(Cut(value, 'i'))
                                                           : ParseWord<double>(value));
    }
  }
  return table;
}

}  // namespace

std::map<std::string, Table> ReadTables(std::istream& in) {
  std::map<std::string, std::vector<Line>> lines;
  for (std::string text; std::getline(in, text);) {
    std::string_view rest = text;
    rest = Cut(rest, '\r');
    if (rest.empty() || rest.starts_with('#')) continue;
    const std::string key(Cut(rest, ' '));
    const std::string fields(Cut(rest, ' '));
    lines[key].push_back({ParseWord<int64_t>(rest), fields});
  }
  std::map<std::string, Table> tables;
  for (auto& [key, table_lines] : lines) tables[key] = Transpose(table_lines);
  return tables;
}

}  // namespace varve::compression
