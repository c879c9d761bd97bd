#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "engine/base/status.h"

namespace varve::server {

// Where the objects are.
struct BucketAddress {
  // A host that starts with the bucket's name, as in
  // "https://BUCKET.s3.REGION.amazonaws.com/PREFIX", or else "http://HOST/BUCKET/PREFIX". Fails
  // with kInvalid, and never quotes the URL.
  static Result<BucketAddress> Parse(std::string_view url);

  bool operator==(const BucketAddress&) const = default;

  std::string bucket_url;  // With no final slash.
  std::string prefix;      // Of every key: empty, or with a final slash.
  std::string region;      // If the host names one.
};

// The [bucket] section.
struct BucketSettings {
  bool operator==(const BucketSettings&) const = default;

  BucketAddress address;
  std::string node;
  bool writes = true;
  bool queries = true;
  bool maintains = true;
  std::vector<std::string> peers;
  uint64_t cache_bytes = uint64_t{10} << 30;
  std::chrono::milliseconds upload_every = std::chrono::minutes(1);
};

}  // namespace varve::server
