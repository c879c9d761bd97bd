#include "engine/node.h"

#include <fmt/format.h>

#include <shared_mutex>
#include <thread>

#include "engine/cluster/seat.h"
#include "tests/cluster/memory_store.h"
#include "tests/engine/test_database.h"

namespace varve::engine::test {
namespace {

using namespace std::chrono_literals;

// A node that can be stopped and started, as others reach it.
class Member final : public Peer {
 public:
  Member(std::string name, Roles roles, std::shared_ptr<MemoryStore> store)
      : options{.name = std::move(name),
                .roles = roles,
                .cache_bytes = 0,
                .store = std::move(store),
                .poll_every = 50ms,
                .upload_every = 1h} {}

  Node* operator->() { return node_.get(); }
  Node& operator*() { return *node_; }

  void Restart() {
    const std::lock_guard lock(mutex_);
    node_.reset();
    node_ = Must(Node::Open({.directory = folder.path()}, options));
  }
  Content Read() { return Must(TryRead(*node_->TakeSnapshot())); }

  std::string name() const override { return options.name; }
  Result<std::string> Ask(std::string_view question, bool /*takes_long*/) override {
    const std::shared_lock lock(mutex_);
    return node_->Answer(question);
  }

  ScratchFolder folder;
  NodeOptions options;

 private:
  std::shared_mutex mutex_;
  std::unique_ptr<Node> node_;
};

constexpr Roles kWrites = {true, false, false};

std::vector<Point> OneSample(int64_t time) { return {{"m", {{"value", Integer(time)}}, time}}; }

void Await(const std::function<bool()>& condition) {
  for (int tries = 0; !condition(); std::this_thread::sleep_for(5ms)) REQUIRE(++tries < 6000);
}

TEST_CASE("under a failing store and restarts, a read fails or gives what one node would") {
  for (uint32_t seed = 1; seed <= 3; ++seed) {
    CAPTURE(seed);
    std::minstd_rand random(seed);
    const auto store = std::make_shared<MemoryStore>(seed);
    const std::array writers = {std::make_shared<Member>("a", kWrites, store),
                                std::make_shared<Member>("b", kWrites, store)};
    Member reader("r", {false, true, false}, store);
    Member maintainer("m", {false, false, true}, store);
    reader.options.peers = maintainer.options.peers = {writers[0], writers[1]};
    const std::array<Member*, 4> all = {writers[0].get(), writers[1].get(), &reader, &maintainer};
    for (Member* member : all) member->Restart();

    Content model;
    int answers = 0;
    for (int step = 0; step < 200; ++step) {
      store->failing_percent = step % 20 == 19 ? 0 : 8;
      // Each series has one writer, whose order holds.
      const size_t series = random() % 6;
      const std::vector<Point> points = {
          {fmt::format("m,s={}", series),
           {{"value", Integer(step)}, {"note", Text(std::to_string(step))}},
           int64_t(random() % 10)}};
      Must(TryWrite(**writers[series % 2], points));
      Apply(points, model);
      Member& chosen = *all[random() % all.size()];
      if (random() % 3 == 0) std::ignore = chosen->Compact();
      if (random() % 15 == 0) chosen.Restart();
      if (store->failing_percent == 0) {
        Must(maintainer->Compact());
        Must(TryWrite(**writers[series % 2], points));
        const Selector one = {Match("s", MatchType::kEqual, std::to_string(series))};
        Must(reader->Delete({&one, 1}, {}));
        std::erase_if(model,
                      [&](const auto& each) { return each.first.at("s") == one[0].value(); });
      }
      const auto snapshot = reader->TakeSnapshot();
      const auto selection = snapshot->Select(std::array{Selector()}, {});
      if (!selection.ok()) {
        REQUIRE(selection.status().code() == StatusCode::kUnavailable);
        continue;
      }
      store->failing_percent = 0;
      REQUIRE(Must(TryRead(*snapshot)) == model);
      ++answers;
    }
    CHECK(answers > 50);
  }
}

TEST_CASE("leaving a seat takes back no write that only seemed to fail") {
  MemoryStore store(1);
  for (int round = 0; round < 200; ++round) {
    Seat seat(store, "seat", "the holder", 1);
    Must(seat.Take(0ms));
    store.failing_percent = 40;
    for (int i = 0; i < 3; ++i) std::ignore = seat.Publish(fmt::format("{} {}", round, i));
    store.failing_percent = 0;
    const auto content = [&] {
      return Must(Unwrap<SeatRecord>(Must(store.Get("seat")).bytes, "")).content;
    };
    const std::string seen = content();
    Must(seat.Leave());
    REQUIRE(content() == seen);
  }
}

TEST_CASE("a snapshot stays as it was, and its objects go only after it does") {
  const auto store = std::make_shared<MemoryStore>(1);
  const auto writer = std::make_shared<Member>("a", Roles{true, false, true}, store);
  Member reader("r", {false, true, false}, store);
  reader.options.peers = {writer};
  writer->options.sweep_after = reader.options.sweep_after = 1s;
  writer->Restart();
  reader.Restart();
  const auto chunks = [&] {
    return Must(store->List("samples/")).size() + Must(store->List("parcels/")).size();
  };

  Content expected;
  for (const int time : {1, 2}) {
    Must((*writer)->Compact());
    Must(TryWrite(**writer, OneSample(time)));
    Apply(OneSample(time), expected);
  }
  auto snapshot = reader->TakeSnapshot();
  Must(TryWrite(**writer, OneSample(3)));
  Must((*writer)->Compact());
  Await([&] { return chunks() == 2; });
  std::this_thread::sleep_for(500ms);
  CHECK(Must(TryRead(*snapshot)) == expected);

  snapshot.reset();
  Await([&] { return chunks() == 1; });
  Apply(OneSample(3), expected);
  CHECK(reader.Read() == expected);
}

TEST_CASE("a writer whose seat was taken stops, and loses nothing under another name") {
  const auto store = std::make_shared<MemoryStore>(1);
  Member first("a", {true, true, false}, store);
  Member second("a", {true, true, false}, store);
  first.options.poll_every = 1h;
  first.Restart();
  Must(TryWrite(*first, OneSample(1)));
  second.Restart();
  Must(TryWrite(*second, OneSample(2)));
  Must(second->Compact());

  CHECK(Mentions(first->Compact(), "fenced off"));
  CHECK(Mentions(TryWrite(*first, OneSample(3)).status(), "fenced off"));
  first.options.name = "b";
  first.Restart();
  Must(first->Compact());
  Must(second->Compact());  // Or it would learn of the new writer only at its next look.
  CHECK(second.Read().begin()->second == Samples{{1, Integer(1)}, {2, Integer(2)}});
}

TEST_CASE("labels are listed from the bucket, a node's own tail and its peers' alike") {
  const auto store = std::make_shared<MemoryStore>(1);
  const auto peer = std::make_shared<Member>("a", kWrites, store);
  Member node("b", {true, true, false}, store);
  node.options.peers = {peer};
  peer->Restart();
  node.Restart();
  const auto write = [](Member& member, std::string key, int64_t time) {
    Must(TryWrite(*member, {{std::move(key), {{"value", Integer(1)}}, time}}));
  };
  write(*peer, "m,host=uploaded", 1);
  Must((*peer)->Compact());
  write(*peer, "m,host=uploaded", 2);
  write(*peer, "m,host=peer,rack=1", 3);
  write(node, "m,host=own", 4);

  using List = std::vector<std::string>;
  const auto snapshot = node->TakeSnapshot();
  const Selector racked = {Match("rack", MatchType::kEqual, "1")};
  CHECK(Must(snapshot->LabelNames({}, {})) == List{"__name__", "host", "rack"});
  CHECK(Must(snapshot->LabelNames({}, {.range = {1, 2}})) == List{"__name__", "host"});
  CHECK(Must(snapshot->LabelValues("host", {}, {})) == List{"own", "peer", "uploaded"});
  CHECK(Must(snapshot->LabelValues("host", {}, {.range = {3, 4}})) == List{"own", "peer"});
  CHECK(Must(snapshot->LabelValues("host", {}, {.enough_texts = 2})) == List{"own", "peer"});
  CHECK(Must(snapshot->LabelValues("host", {&racked, 1}, {})) == List{"peer"});
}

TEST_CASE("a lost parcel holds up the maintainer until it is abandoned, and costs only itself") {
  const auto store = std::make_shared<MemoryStore>(1);
  const auto writer = std::make_shared<Member>("a", kWrites, store);
  writer->Restart();
  for (const int time : {1, 2, 3}) {
    Must(TryWrite(**writer, OneSample(time)));
    Must((*writer)->Compact());
  }
  const std::string lost = Must(store->List("parcels/")).at(1).key;
  Must(store->Remove(lost));
  Member maintainer("m", {false, true, true}, store);
  maintainer.options.peers = {writer};
  maintainer.Restart();
  CHECK(Mentions(maintainer->Compact(), lost));

  Must(store->Put("state/abandoned/" + lost, "", std::nullopt));
  Must(maintainer->CatchUp());
  CHECK(maintainer.Read().begin()->second == Samples{{1, Integer(1)}, {3, Integer(3)}});
  CHECK(maintainer->GetNodeStatistics().unadopted_chunks == 0);
}

TEST_CASE("a maintainer whose seat was taken publishes nothing more") {
  const auto store = std::make_shared<MemoryStore>(1);
  Member first("a", {}, store);
  Member second("b", {false, true, true}, store);
  first.options.poll_every = 1h;
  first.Restart();
  second.Restart();
  Must(TryWrite(*first, OneSample(1)));
  CHECK(Mentions(first->Compact(), "another process is the maintainer"));
  Must(second->Compact());
  CHECK(second.Read().begin()->second == Samples{{1, Integer(1)}});
}

}  // namespace
}  // namespace varve::engine::test
