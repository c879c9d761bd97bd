#include "engine/cluster/joint_snapshot.h"
#include "engine/read/label_lookup.h"

namespace varve::engine {
namespace {

SourceWalk InTurn(std::vector<SourceWalk> walks) {
  size_t count = 0;
  for (const SourceWalk& walk : walks) count += walk.count;
  return {count, [walks = std::move(walks)](const SourceWalk::Visit& visit) -> Status {
            for (const SourceWalk& walk : walks) VARVE_TRY(walk.run(visit));
            return {};
          }};
}

class JointSnapshot final : public WalkingSnapshot {
 public:
  JointSnapshot(Stock uploaded, std::vector<Tail> tails, Peers& peers, RemoteChunks& remote)
      : uploaded_(std::move(uploaded)), tails_(std::move(tails)), peers_(peers), remote_(remote) {}

  Result<TimeRange> Extent(const Selector& selector, TimeRange range) const override {
    VARVE_ASSIGN(TimeRange extent, uploaded_.Extent({{selector}, {}, range}, remote_.cache()));
    for (const Tail& tail : tails_) {
      if (tail.times.Overlaps(range)) extent.Include(tail.times.Within(range));
    }
    return extent;
  }

 private:
  Result<SourceWalk> Walk(std::span<const Selector> selectors, TimeRange asked) const override {
    const TimeRange range = uploaded_.WithBuckets(asked);
    const std::vector<const Tail*> needed = TailsIn(range);
    std::vector<SourceWalk> walks(1 + needed.size());
    VARVE_ASSIGN(walks[0], WalkOfUploaded(range));
    VARVE_TRY(peers_.threads().ParallelFor(needed.size(), [&](size_t i, size_t) -> Status {
      VARVE_ASSIGN(walks[1 + i], WalkOf(*needed[i], selectors, range));
      return {};
    }));
    return InTurn(std::move(walks));
  }

  // Each writer lists its own tail, which saves sending it.
  Result<std::vector<std::string>> List(std::optional<std::string_view> name,
                                        std::span<const Selector> selectors,
                                        const LookupOptions& options) const override {
    const std::vector<const Tail*> needed = TailsIn(options.range);
    std::vector<std::vector<std::string>> lists(needed.size());
    VARVE_TRY(peers_.threads().ParallelFor(needed.size(), [&](size_t i, size_t) -> Status {
      if (!needed[i]->pin) return {};
      VARVE_ASSIGN(Reply reply,
                   peers_.List(*needed[i]->pin, {{std::from_range, selectors}, {}, options.range},
                               std::optional<std::string>(name), options.enough_texts));
      lists[i] = std::move(reply.texts);
      return {};
    }));
    std::vector<SourceWalk> walks(1);
    VARVE_ASSIGN(walks[0], WalkOfUploaded(uploaded_.WithBuckets(options.range)));
    for (const Tail* tail : needed) {
      if (!tail->pin) walks.push_back(tail->own.SourcesIn(options.range, remote_.cache()));
    }
    return LabelTextsIn(InTurn(std::move(walks)), name, selectors, options, lists);
  }

  std::vector<const Tail*> TailsIn(TimeRange range) const {
    std::vector<const Tail*> needed;
    for (const Tail& tail : tails_) {
      if (tail.times.Overlaps(range)) needed.push_back(&tail);
    }
    return needed;
  }

  Result<SourceWalk> WalkOfUploaded(TimeRange range) const {
    VARVE_TRY(remote_.Prefetch(*uploaded_.chunks, range));
    return uploaded_.SourcesIn(range, remote_.cache());
  }

  Result<SourceWalk> WalkOf(const Tail& tail, std::span<const Selector> selectors,
                            TimeRange range) const {
    Cache& cache = remote_.cache();
    if (!tail.pin) return tail.own.SourcesIn(range, cache);
    Tombstone scope{{std::from_range, selectors}, {}, range};
    if (selectors.empty()) scope.selectors.emplace_back();
    VARVE_ASSIGN(Reply reply, peers_.Read(*tail.pin, std::move(scope)));
    if (reply.chunk.empty()) return WalkOver({}, cache);
    const LiveChunk chunk =
        remote_.InMemory(std::move(reply.chunk),
                         fmt::format("the reply of the writer {:?}", reply.node), reply.summary);
    VARVE_ASSIGN(auto source, chunk.Open(cache));
    return WalkOver({}, cache, {std::move(source)});
  }

  const Stock uploaded_;
  const std::vector<Tail> tails_;
  Peers& peers_;
  RemoteChunks& remote_;
};

class Failure final : public WalkingSnapshot {
 public:
  explicit Failure(Status failure) : failure_(std::move(failure)) {}

 private:
  Result<SourceWalk> Walk(std::span<const Selector>, TimeRange) const override { return failure_; }

  const Status failure_;
};

}  // namespace

std::shared_ptr<const Snapshot> JoinTails(Stock uploaded, std::vector<Tail> tails, Peers& peers,
                                          RemoteChunks& remote) {
  return std::make_shared<const JointSnapshot>(std::move(uploaded), std::move(tails), peers,
                                               remote);
}

std::shared_ptr<const Snapshot> FailedSnapshot(Status failure) {
  return std::make_shared<const Failure>(std::move(failure));
}

}  // namespace varve::engine
