#include "server/config/bucket.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <map>

#include "engine/base/time.h"
#include "engine/model/policy.h"
#include "server/cli/memory.h"
#include "server/config/sections.h"
#include "server/http/text.h"

namespace varve::server {
namespace {

constexpr size_t kMaxPeers = 256;

Status ReadRoles(const Setting& list, engine::Roles& chosen) {
  constexpr std::string_view kAdvice =
      R"(roles must list some of "write", "query" and "maintain", as in roles = ["query"])";
  if (list.kind != Setting::kList || list.parts.empty()) return list.Fail(kAdvice);
  chosen = {false, false, false};
  const std::map<std::string_view, bool*> roles = {
      {"write", &chosen.write}, {"query", &chosen.query}, {"maintain", &chosen.maintain}};
  for (const Setting& item : list.parts) {
    if (!roles.contains(item.text)) return item.Fail(kAdvice);
    *roles.at(item.text) = true;
  }
  return {};
}

Status ReadPeers(const Setting& list, BucketSettings& settings) {
  static const RE2 kUrl(R"(https?://([^/]+)(?:/[\w.-]*)*)");
  constexpr std::string_view kAdvice =
      R"(peers must list the writers' URLs, with no credentials, as in peers = ["http://a:8086"])";
  if (list.kind != Setting::kList) return list.Fail(kAdvice);
  if (list.parts.size() > kMaxPeers)
    return list.Fail(fmt::format("there may be at most {} peers", kMaxPeers));
  for (const Setting& item : list.parts) {
    std::string host;
    if (!RE2::FullMatch(item.text, kUrl, &host) || !IsHostAndPort(host)) return item.Fail(kAdvice);
    const std::string_view url = Trim(item.text, "/");
    if (!std::ranges::contains(settings.peers, url)) settings.peers.emplace_back(url);
  }
  return {};
}

}  // namespace

Result<BucketSettings> ReadBucket(const Setting& table) {
  static const RE2 kNode(R"(\w[\w.-]{0,62})");
  if (table.kind != Setting::kTable) {
    return table.Fail("bucket must be a table: write [bucket], with one bracket, above its keys");
  }
  VARVE_TRY(CheckKeys(table, kBucketSection));
  const Setting* url = table.Find("url");
  const Setting* node = table.Find("node");
  if (url == nullptr || node == nullptr) return table.Fail("[bucket] needs both url and node");
  const Result<BucketAddress> address = BucketAddress::Parse(url->text);
  if (!address.ok()) return url->Fail(address.status().message());
  if (!RE2::FullMatch(node->text, kNode)) {
    return node->Fail(
        R"(node must be a name of up to 63 letters, digits and .-_, with no . or - first, as in node = "a")");
  }
  BucketSettings settings{*address, node->text};
  if (const Setting* roles = table.Find("roles")) VARVE_TRY(ReadRoles(*roles, settings.roles));
  if (const Setting* peers = table.Find("peers")) VARVE_TRY(ReadPeers(*peers, settings));
  if (const Setting* cache = table.Find("cache")) {
    const Result<uint64_t> bytes = ParseSize(cache->text);
    if (!bytes.ok()) return cache->Fail(R"(cache must be a size, as in cache = "10GiB")");
    settings.cache_bytes = *bytes;
  }
  if (const Setting* every = table.Find("upload_every")) {
    const Result<int64_t> every_ns = every->Duration();
    if (!every_ns.ok() || *every_ns == engine::kForever) {
      return every->Fail(
          R"(upload_every must be a finite duration above zero, as in "1m" or "30s")");
    }
    settings.upload_every = std::chrono::milliseconds(*every_ns / kNanosPerMilli);
  }
  return settings;
}

}  // namespace varve::server
