#include "server/config/yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <sstream>

#include "engine/base/error.h"
#include "server/http/text.h"
#include "server/protocol/text.h"

namespace varve::server {
namespace {

// Aliases of aliases multiply, so a short file could fill any memory. This is room for about a
// million values.
constexpr size_t kMaxTreeBytes = size_t{128} << 20;
// Rule files have six levels.
constexpr size_t kMaxYamlDepth = 32;
// Inside brackets the parser reads ahead to their end, and takes some 200 bytes for each of these.
constexpr ptrdiff_t kMaxBracketsAndCommas = 500'000;
constexpr size_t kYamlExcerptBytes = 200;
constexpr std::string_view kMergeKey = "<<";
// The parser lets an open quote swallow the rest of the file. It then swallows this comment too,
// which no UTF-8 text holds.
constexpr std::string_view kEndMark = "#\xFF";

// The parser's handlers can stop it only by throwing.
[[noreturn]] void Refuse(size_t line, const std::string& cause) {
  YAML::Mark mark;
  mark.line = static_cast<int>(line) - 1;
  throw YAML::ParserException(mark, cause);
}

size_t LineOf(const YAML::Mark& mark) { return mark.line + 1; }

// The parser takes some control characters for the end of the file, and a lone CR for a letter.
void CheckCharacters(std::string_view yaml) {
  const auto is_foreign = [](char byte) { return IsControl(byte) && byte != '\t'; };
  for (size_t number = 1; !yaml.empty(); ++number) {
    std::string_view line = TakeUntil(yaml, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (IsUtf8(line) && std::ranges::none_of(line, is_foreign)) continue;
    Refuse(number, "this is not plain text: save it as UTF-8, with LF or CR LF");
  }
}

// A mapping's own keys win, and then those of the first that it merges.
void ResolveKeys(Setting& table) {
  std::set<std::string> keys;
  std::optional<Setting> merge;
  std::vector<Setting> entries;
  for (Setting& entry : table.parts) {
    if (!keys.insert(entry.key).second) {
      Refuse(entry.line, fmt::format("the key {} is given twice: remove one", Quoted(entry.key)));
    }
    if (entry.key == kMergeKey) {
      merge = std::move(entry);
    } else {
      entries.push_back(std::move(entry));
    }
  }
  table.parts = std::move(entries);
  if (!merge) return;
  for (Setting& source :
       merge->kind == Setting::kList ? std::span(merge->parts) : std::span(&*merge, 1)) {
    if (source.kind != Setting::kTable) {
      Refuse(merge->line, "<< takes a mapping or a list of them, as in <<: *defaults");
    }
    for (Setting& entry : source.parts) {
      if (keys.insert(entry.key).second) table.parts.push_back(std::move(entry));
    }
  }
}

class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(std::string_view file) : file_(file) {}

  std::vector<Setting> TakeDocuments() {
    if (documents_.empty()) documents_.push_back({.file = file_, .line = 1});
    return std::move(documents_);
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma the parser finds empty documents without end.
    if (mark.pos == document_start_) Refuse(LineOf(mark), "a value cannot start here");
    document_start_ = mark.pos;
  }
  void OnDocumentEnd() override { anchors_.clear(); }

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Finish(Begin(mark, Setting::kOther), anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    if (value.contains(kEndMark)) Refuse(LineOf(mark), "a quote is never closed");
    if (!IsUtf8(value)) Refuse(LineOf(mark), R"(write \N as \u0085, and \_ as \u00a0)");
    Setting scalar = Begin(mark, Setting::kText);
    scalar.text = value;
    Finish(std::move(scalar), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) Refuse(LineOf(mark), "an alias cannot be inside its own anchor");
    Setting copy = Copy(found->second, LineOf(mark));
    copy.line = LineOf(mark);
    Finish(std::move(copy), YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({Begin(mark, Setting::kList), anchor});
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({Begin(mark, Setting::kTable), anchor});
  }
  void OnSequenceEnd() override { Close(); }
  void OnMapEnd() override {
    ResolveKeys(open_.back().setting);
    Close();
  }

 private:
  struct Collection {
    Setting setting;
    YAML::anchor_t anchor;
    std::optional<Setting> key;  // Of a mapping, until its value comes.
  };

  void Charge(size_t bytes, size_t depth, size_t line) {
    tree_bytes_ += sizeof(Setting) + bytes;
    if (depth > kMaxYamlDepth) Refuse(line, fmt::format("values may nest {} deep", kMaxYamlDepth));
    if (tree_bytes_ <= kMaxTreeBytes) return;
    Refuse(line, fmt::format("with its aliases written out, the file takes over {} MiB of memory",
                             kMaxTreeBytes >> 20));
  }

  void ChargeTree(const Setting& tree, size_t depth, size_t line) {
    Charge(tree.key.size() + tree.text.size(), depth, line);
    for (const Setting& part : tree.parts) ChargeTree(part, depth + 1, line);
  }

  Setting Begin(const YAML::Mark& mark, Setting::Kind kind) {
    Charge(0, open_.size(), LineOf(mark));
    return {.file = file_, .line = LineOf(mark), .kind = kind};
  }

  Setting Copy(const Setting& tree, size_t line) {
    ChargeTree(tree, open_.size(), line);
    return tree;
  }

  void Close() {
    Collection last = std::move(open_.back());
    open_.pop_back();
    Finish(std::move(last.setting), last.anchor);
  }

  void Finish(Setting value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = Copy(value, value.line);
    if (open_.empty()) {
      if (documents_.empty() || !value.IsNull()) documents_.push_back(std::move(value));
      return;
    }
    Collection& parent = open_.back();
    if (parent.setting.kind == Setting::kTable) {
      if (!parent.key) {
        if (value.kind != Setting::kText) {
          Refuse(value.line, "a key must be text: put a value that starts with { in quotes");
        }
        parent.key = std::move(value);
        return;
      }
      value.key = std::move(parent.key->text);
      value.line = parent.key->line;
      parent.key.reset();
    }
    parent.setting.parts.push_back(std::move(value));
  }

  const std::string_view file_;
  std::vector<Setting> documents_;
  int document_start_ = -1;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Setting> anchors_;
  size_t tree_bytes_ = 0;
};

}  // namespace

Result<std::vector<Setting>> ParseYaml(const std::string& yaml, std::string_view file) {
  if (yaml.size() > kMaxYamlBytes) {
    return Error(StatusCode::kInvalid, "{}: a YAML file may have at most {} MiB", file,
                 kMaxYamlBytes >> 20);
  }
  const auto is_punctuation = [](char byte) { return byte == '[' || byte == '{' || byte == ','; };
  if (std::ranges::count_if(yaml, is_punctuation) > kMaxBracketsAndCommas) {
    return Error(StatusCode::kInvalid, "{}: a YAML file may have at most {} brackets and commas",
                 file, kMaxBracketsAndCommas);
  }
  std::istringstream input(
      fmt::format("{}{}{}\n", yaml, yaml.ends_with('\n') ? "" : "\n", kEndMark));
  TreeBuilder builder(file);
  try {
    CheckCharacters(yaml);
    for (YAML::Parser parser(input); parser.HandleNextDocument(builder);) {
    }
  } catch (const YAML::Exception& error) {
    const Setting place{.file = file, .line = LineOf(error.mark)};
    return place.Fail("not valid YAML: " + Excerpt(error.msg, kYamlExcerptBytes));
  }
  return builder.TakeDocuments();
}

}  // namespace varve::server
