#pragma once

#include <span>

#include "engine/store/publisher.h"
#include "engine/write/committer.h"

namespace varve::engine {

// Database::WriteBuckets. The log holds only samples, so buckets go straight into a chunk of their
// tier. Requires: the caller holds the aggregates' turn.
class BucketImporter {
 public:
  BucketImporter(Inventory& inventory, Publisher& publisher, Committer& committer, Grace& grace,
                 Ledger& ledger, Cache& cache)
      : inventory_(inventory),
        publisher_(publisher),
        committer_(committer),
        grace_(grace),
        ledger_(ledger),
        cache_(cache) {}

  Result<WriteOutcome> Write(const WriteBatch& batch, std::span<const Bucket> buckets,
                             KeyDecoder& keys);

 private:
  Status WriteTier(int64_t width_ns, std::span<const Bucket> buckets, PendingWrite& write);

  Inventory& inventory_;
  Publisher& publisher_;
  Committer& committer_;
  Grace& grace_;
  Ledger& ledger_;
  Cache& cache_;
};

}  // namespace varve::engine
