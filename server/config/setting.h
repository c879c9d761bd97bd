#pragma once

// A configuration file as a tree whose parts know their lines. Only this module knows TOML's
// syntax. Failures are kInvalid, and start with the file and any line.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/status.h"

namespace varve::server {

// A kind of table.
struct Section {
  std::string_view place;  // Where its keys belong, as in "in a tier".
  std::vector<std::string_view> keys;
  std::vector<std::string_view> tolerated;  // Accepted too, and never suggested.
};

struct Setting {
  enum Kind : uint8_t { kText, kTable, kList, kOther };

  // The whole of `toml`, as a table. `file` must outlive the result.
  static Result<Setting> Parse(std::string_view toml, std::string_view file);

  // Whether this is YAML's null, or a TOML value of no use here.
  bool IsNull() const { return kind == kOther; }
  // Null if this table has no such key.
  const Setting* Find(std::string_view name) const;
  // Fails for a key that `section` lacks, with the nearest one or its place among `all`.
  Status CheckKeys(const Section& section, std::span<const Section> all) const;

  // Each fails for another kind of value, and then shows `example`.
  Result<std::string_view> Text(std::string_view example) const;
  Result<std::span<const Setting>> Tables(std::string_view example) const;
  // Nanoseconds, above 0, or kForever.
  Result<int64_t> Duration() const;

  // As in "varve.toml:12".
  std::string Place() const;
  // Both put the file and the line before `cause`.
  std::string Remark(std::string_view cause) const;
  Status Fail(std::string_view cause) const { return {StatusCode::kInvalid, Remark(cause)}; }

  std::string_view file;
  size_t line = 0;
  std::string key;  // In TOML, an item of a list has the list's.
  Kind kind = kOther;
  std::string text;
  std::vector<Setting> parts;  // In the order of their lines.
};

}  // namespace varve::server
