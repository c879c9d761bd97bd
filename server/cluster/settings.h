#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "engine/base/status.h"
#include "engine/node.h"

namespace varve::server {

// The port is optional.
bool IsHostAndPort(std::string_view text);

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
  engine::Roles roles;
  std::vector<std::string> peers;
  uint64_t cache_bytes = engine::NodeOptions::kCacheBytes;
  std::chrono::milliseconds upload_every = engine::NodeOptions::kUploadEvery;
};

}  // namespace varve::server
