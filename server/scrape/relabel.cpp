#include "server/scrape/relabel.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <bit>
#include <boost/locale/encoding_utf.hpp>
#include <locale>

#include "compression/wire.h"
#include "server/protocol/text.h"

namespace varve::server::scrape {
namespace {

std::optional<std::string> Replace(const query::Replacement& replacement, std::string_view text) {
  std::vector<std::string_view> pieces;
  if (!replacement.Apply(text, pieces)) return std::nullopt;
  return fmt::to_string(fmt::join(pieces, ""));
}

// The second half of its MD5, as Prometheus has it, so that both share out targets alike.
uint64_t HashOf(std::string_view text) {
  std::array<char, EVP_MAX_MD_SIZE> digest{};
  EVP_Digest(text.data(), text.size(), reinterpret_cast<unsigned char*>(digest.data()), nullptr,
             EVP_md5(), nullptr);
  return std::byteswap(LoadFixed<uint64_t>(&digest[sizeof(uint64_t)]));
}

// Text that is not UTF-8 is refused later, whatever its case.
std::string WithCase(const std::string& text, bool upper) {
  if (!IsUtf8(text)) return text;
  static const std::locale kUnicode("C.UTF-8");
  std::wstring points = boost::locale::conv::utf_to_utf<wchar_t>(text);
  for (wchar_t& point : points) {
    point = upper ? std::toupper(point, kUnicode) : std::tolower(point, kUnicode);
  }
  return boost::locale::conv::utf_to_utf<char>(points);
}

bool Apply(const RelabelRule& rule, Labels& labels) {
  std::string source;
  for (const std::string& name : rule.sources) {
    source.append(&name == rule.sources.data() ? "" : rule.separator).append(ValueOf(labels, name));
  }
  switch (rule.action) {
    case RelabelRule::kReplace:
      if (const auto name = Replace(rule.name, source); name && !name->empty()) {
        Set(labels, *name, Replace(rule.value, source).value_or(""));
      }
      break;
    case RelabelRule::kLowercase:
    case RelabelRule::kUppercase:
      Set(labels, rule.target, WithCase(source, rule.action == RelabelRule::kUppercase));
      break;
    case RelabelRule::kHashMod:
      Set(labels, rule.target, std::to_string(HashOf(source) % rule.modulus));
      break;
    case RelabelRule::kKeepEqual:
    case RelabelRule::kDropEqual:
      return (ValueOf(labels, rule.target) == source) == (rule.action == RelabelRule::kKeepEqual);
    case RelabelRule::kKeep:
    case RelabelRule::kDrop:
      return rule.value.Matches(source) == (rule.action == RelabelRule::kKeep);
    case RelabelRule::kLabelMap:
      for (const auto& [name, value] : Labels(labels)) {
        if (const auto mapped = Replace(rule.value, name)) Set(labels, *mapped, value);
      }
      break;
    case RelabelRule::kLabelDrop:
    case RelabelRule::kLabelKeep:
      std::erase_if(labels, [&](const auto& label) {
        return rule.value.Matches(label.first) == (rule.action == RelabelRule::kLabelDrop);
      });
      break;
  }
  return true;
}

}  // namespace

std::string_view ValueOf(const Labels& labels, std::string_view name) {
  const auto found = labels.find(name);
  return found == labels.end() ? std::string_view() : found->second;
}

void Set(Labels& labels, const std::string& name, std::string value) {
  if (value.empty()) {
    labels.erase(name);
  } else {
    labels[name] = std::move(value);
  }
}

bool Relabel(std::span<const RelabelRule> rules, Labels& labels) {
  return std::ranges::all_of(rules, [&](const RelabelRule& rule) { return Apply(rule, labels); });
}

}  // namespace varve::server::scrape
