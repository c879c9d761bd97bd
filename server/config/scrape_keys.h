// The keys of a Prometheus configuration: which may stand where, and how each kind is read.

#pragma once

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <filesystem>

#include "server/cli/memory.h"
#include "server/config/prometheus_yaml.h"
#include "server/http/text.h"
#include "server/scrape/job.h"

namespace varve::server {

enum ScrapeLevel : uint8_t { kFile, kGlobal, kJob, kBasic, kBearer, kTls, kGroup, kFileSd, kRule };

Status CheckScrapeKeys(const Setting& table, ScrapeLevel level);

// Reads the keys of one mapping into their places, which keep their values where a key is absent.
// After the first failure it does nothing.
class Keys {
 public:
  Keys(const Setting& table, ScrapeLevel level, const std::string& origin = {})
      : table_(table),
        folder_(std::filesystem::path(origin).parent_path()),
        status_(CheckScrapeKeys(table, level)) {}

  Status status() const { return status_; }

  Keys& Text(std::string_view key, std::string& out) {
    return With(key, Setting::kText, [&](const Setting& given) { out = given.text; });
  }
  Keys& Path(std::string_view key, std::string& out) {
    return With(key, Setting::kText, [&](const Setting& given) { out = folder_ / given.text; });
  }
  Keys& Secret(const std::string& key, scrape::Secret& out) {
    Text(key, out.text).Path(key + "_file", out.file);
    return Check(out.text.empty() || out.file.empty(), key,
                 fmt::format("give {0} or {0}_file, not both", key));
  }
  Keys& Flag(std::string_view key, bool& out) {
    return With(key, Setting::kText, [&](const Setting& given) {
      const std::string word = absl::AsciiStrToLower(given.text);
      out = word == "true" || word == "yes" || word == "on";
      Check(out || word == "false" || word == "no" || word == "off", key,
            fmt::format("{} must be true or false", key));
    });
  }
  Keys& Count(std::string_view key, uint64_t& out) {
    return With(key, Setting::kText, [&](const Setting& given) {
      const std::optional<uint64_t> count = ParseInteger<uint64_t>(given.text);
      Check(count.has_value(), key, fmt::format("{} must be a whole number", key));
      out = count.value_or(0);
    });
  }
  Keys& Duration(std::string_view key, int64_t& out) {
    const Result<int64_t> duration_ns = ReadDuration(table_, key);
    if (duration_ns.ok() && *duration_ns != 0) out = *duration_ns;
    return Note(duration_ns.status());
  }
  // To Prometheus, MB and MiB are the same.
  Keys& Size(std::string_view key, uint64_t& out) {
    return With(key, Setting::kText, [&](const Setting& given) {
      const Result<uint64_t> bytes = ParseSize(Trim(given.text, "B"));
      Check(bytes.ok() || Trim(given.text, "B") == "0", key,
            fmt::format("{} must be a size, as in 10MB", key));
      out = bytes.ok() ? *bytes : 0;
    });
  }
  Keys& Texts(std::string_view key, std::vector<std::string>& out) {
    return Each(key, [&](const Setting& item) {
      out.push_back(item.text);
      return item.kind == Setting::kText ? Status()
                                         : item.Fail(fmt::format("{} must list text", key));
    });
  }
  // read(item) returns a Status, as does that of the next.
  Keys& Each(std::string_view key, const auto& read) {
    return status_.ok() ? Note(ForEachItem(table_, key, read)) : *this;
  }
  Keys& Table(std::string_view key, const auto& read) {
    return With(key, Setting::kTable, [&](const Setting& given) { Note(read(given)); });
  }
  // A failure has the line of `key`, or else that of the mapping.
  Keys& Check(bool holds, std::string_view key, std::string_view cause) {
    const Setting* place = table_.Find(key);
    return holds ? *this : Note((place == nullptr ? table_ : *place).Fail(cause));
  }

 private:
  Keys& Note(const Status& status) {
    if (status_.ok()) status_ = status;
    return *this;
  }
  Keys& With(std::string_view key, Setting::Kind kind, const auto& read) {
    const Result<const Setting*> given = Find(table_, key, kind);
    if (Note(given.status()).status_.ok() && *given != nullptr) read(**given);
    return *this;
  }

  const Setting& table_;
  const std::filesystem::path folder_;
  Status status_;
};

}  // namespace varve::server
