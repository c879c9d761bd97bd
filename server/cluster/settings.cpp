#include "server/cluster/settings.h"

#include <re2/re2.h>

#include "server/http/text.h"

namespace varve::server {

Result<BucketAddress> BucketAddress::Parse(std::string_view url) {
  static const RE2 kUrl(R"((https?://)([\w.:\[\]-]+)((?:/[\w-][\w.-]*)*)/?)");
  // S3, and stores that follow it, put "s3" in their own hosts' names.
  static const RE2 kHostOfBucket(R"(.+\.s3[.-].+\..+)");
  static const RE2 kRegion(R"([.-]([a-z]{2}(?:-[a-z]+)+-\d+)\.amazonaws\.com)");
  std::string scheme;
  std::string host;
  std::string path;
  if (!RE2::FullMatch(std::string(url), kUrl, &scheme, &host, &path)) {
    return Status(StatusCode::kInvalid,
                  R"(url must be like "https://host/bucket" or "https://host/bucket/folder", with )"
                  "only letters, digits and .-_ in those names, and no credentials");
  }
  BucketAddress address{scheme + host};
  RE2::PartialMatch(host, kRegion, &address.region);
  std::string_view rest = Trim(path, "/");
  if (!RE2::FullMatch(host, kHostOfBucket)) {
    if (rest.empty()) return Status(StatusCode::kInvalid, "url must name a bucket after the host");
    address.bucket_url.append("/").append(TakeUntil(rest, '/'));
  }
  if (!rest.empty()) address.prefix = std::string(rest) + "/";
  return address;
}

}  // namespace varve::server
