#include "server/cluster/settings.h"

#include <re2/re2.h>

#include "server/http/text.h"

namespace varve::server {

bool IsHostAndPort(std::string_view text) {
  static const RE2 kHost(R"((?:\w[\w.-]*|\[[[:xdigit:]:.]+\])(?::(\d+))?)");
  std::string port;
  return RE2::FullMatch(std::string(text), kHost, &port) &&
         (port.empty() || ParseInteger<uint16_t>(port).value_or(0) != 0);
}

Result<BucketAddress> BucketAddress::Parse(std::string_view url) {
  static const RE2 kUrl(R"((https?://)([^/]+)((?:/[\w-][\w.-]*)*)/?)");
  // S3, and stores that follow it, put "s3" in their own hosts' names.
  static const RE2 kHostOfBucket(R"(.+\.s3[.-].+\..+)");
  static const RE2 kDottedOnAmazon(R"(.+\..+\.s3[.-].*amazonaws\.com.*)");
  static const RE2 kRegion(R"([.-]([a-z]{2}(?:-[a-z]+)+-\d+)(?:\.vpce)?\.amazonaws\.com)");
  std::string scheme;
  std::string host;
  std::string path;
  if (!RE2::FullMatch(std::string(url), kUrl, &scheme, &host, &path) || !IsHostAndPort(host)) {
    return Status(StatusCode::kInvalid,
                  R"(url must be like "https://host/bucket" or "https://host/bucket/folder", with )"
                  "only letters, digits and .-_ in those names, and no credentials");
  }
  BucketAddress address{scheme + host};
  RE2::PartialMatch(host, kRegion, &address.region);
  std::string_view rest = Trim(path, "/");
  // PrivateLink's hosts start with the word "bucket", and not with a bucket's name.
  if (!RE2::FullMatch(host, kHostOfBucket) || host.starts_with("bucket.vpce-")) {
    if (rest.empty()) return Status(StatusCode::kInvalid, "url must name a bucket after the host");
    address.bucket_url.append("/").append(TakeUntil(rest, '/'));
  } else if (scheme == "https://" && RE2::FullMatch(host, kDottedOnAmazon) &&
             !host.contains(".vpce-")) {
    return Status(
        StatusCode::kInvalid,
        "url has a bucket with a dot in its host, which Amazon's certificate does not cover: "
        R"(write "https://s3.REGION.amazonaws.com/BUCKET")");
  }
  if (!rest.empty()) address.prefix = std::string(rest) + "/";
  return address;
}

}  // namespace varve::server
