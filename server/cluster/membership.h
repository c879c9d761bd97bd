#pragma once

#include <memory>

#include "engine/node.h"
#include "server/cluster/s3_store.h"

namespace varve::server {

inline constexpr std::string_view kPeerPath = "/api/v1/admin/peer";

// A server's part in a bucket.
struct Membership {
  // Takes credentials from the environment.
  static Result<Membership> Open(const engine::Options& options, const BucketSettings& settings);

  std::shared_ptr<S3Store> store;
  std::unique_ptr<engine::Node> node;
};

}  // namespace varve::server
