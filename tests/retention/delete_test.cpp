#include <thread>

#include "tests/retention/rig.h"

namespace varve::engine::test {
namespace {

std::vector<Point> RandomPoints(std::mt19937_64& random) {
  std::vector<Point> points;
  const std::string key = "m,host=" + std::to_string(Between(random, 0, 3));
  Timestamp time = Between(random, -300, 300);
  for (int64_t left = Between(random, 1, 60); left > 0; --left, time += Between(random, 1, 4)) {
    points.push_back({key, {{"x", Integer(Between(random, 0, 999))}}, time});
    if (left % 3 != 0) points.back().fields.emplace_back("y", Text(std::to_string(random())));
  }
  return points;
}

std::vector<std::string> HostsIn(const Content& content) {
  std::set<std::string> hosts;
  for (const auto& [labels, samples] : content) hosts.insert(labels.at("host"));
  return {hosts.begin(), hosts.end()};
}

void DeleteAtRandom(std::mt19937_64& random, Rig& rig, Content& model) {
  const std::string host = std::to_string(Between(random, 0, 3));
  const std::string name = Between(random, 0, 1) == 0 ? "m_x" : "m_y";
  const bool either = Between(random, 0, 1) == 0;
  const std::vector<Selector> selectors =
      either ? std::vector<Selector>{Host(host), Named(name)}
             : std::vector<Selector>{{Host(host)[0], Named(name)[0]}};
  TimeRange range{Between(random, -300, 400), kMaxTimestamp};
  if (Between(random, 0, 4) != 0) range.last = range.first + Between(random, 0, 150);
  if (Between(random, 0, 4) == 0) range.first = kMinTimestamp;
  REQUIRE(!Must(rig.database->Delete(selectors, range)).has_value());

  for (auto& [labels, samples] : model) {
    if ((labels.at("host") == host) + (labels.at("__name__") == name) < (either ? 1 : 2)) continue;
    samples.erase(samples.lower_bound(range.first), samples.upper_bound(range.last));
  }
  std::erase_if(model, [](const auto& series) { return series.second.empty(); });
}

TEST_CASE("deletes among writes, merges and restarts agree with a map") {
  ForEachSeed(4, [](std::mt19937_64& random) {
    Rig rig({}, {.head_bytes = 4096});
    Content model;
    for (int step = 0; step < 150; ++step) {
      CAPTURE(step);
      const int64_t action = Between(random, 0, 19);
      if (action < 11) {
        const std::vector<Point> points = RandomPoints(random);
        rig.database.Write(points);
        Apply(points, model);
      }
      if (action >= 11 && action < 17) DeleteAtRandom(random, rig, model);
      if (action == 17) rig.Compact();
      if (action == 18) rig.Pass(kMinute);
      if (action == 19) rig.database.Reopen();
      REQUIRE(rig.database.Read() == model);
      REQUIRE(Must(rig.database->TakeSnapshot()->LabelValues("host", {}, {})) == HostsIn(model));
    }
  });
}

TEST_CASE("a snapshot keeps what a later delete erases") {
  Rig rig;
  rig.database.Write(Every(1, "m", 1, 100, One));
  const Content before = rig.database.Read();
  const auto snapshot = rig.database->TakeSnapshot();
  rig.Delete(Named("m"));
  rig.Compact();
  CHECK(rig.database.Read().empty());
  CHECK(Must(TryRead(*snapshot)) == before);
}

TEST_CASE("deletes that race writers and merges erase just what came before them") {
  constexpr Timestamp kRounds = 60;
  Rig rig({}, {.head_bytes = 4096});
  std::jthread compactor([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      CHECK(rig.database->Compact().ok());
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  });
  std::jthread bystander([&] {
    for (Timestamp at = 0; at < kRounds * 10; at += 10) {
      CHECK(TryWrite(*rig.database, Every(1, "m,host=b", at, at + 9, One)).ok());
    }
  });
  std::vector<Timestamp> kept;
  for (Timestamp at = 0; at < kRounds * 10; at += 10) {
    rig.database.Write(Every(1, "m,host=a", at, at + 9, One));
    rig.Delete(Host("a"), {at + 1, at + 9});
    rig.database.Write(Every(1, "m,host=a", at + 5, at + 5, One));
    kept.insert(kept.end(), {at, at + 5});
    REQUIRE(rig.held(Host("a")).times == kept);
  }
  bystander.join();
  compactor = {};
  rig.InEachState([&] {
    CHECK(rig.held(Host("a")).times == kept);
    CHECK(rig.held(Host("b")).Count() == kRounds * 10);
  });
}

TEST_CASE("the background frees the space of what was deleted") {
  std::mt19937_64 random(1);
  const auto noise = [&](Timestamp) { return std::generate_canonical<double, 53>(random); };
  Rig rig;
  rig.database.Write(Every(kSecond, "m,host=a", 0, 9000 * kSecond, noise));
  rig.database.Write(Every(kSecond, "m,host=b", 0, 1000 * kSecond, noise));
  rig.Compact();
  const uint64_t full = rig.disk.bytes();
  rig.Delete(Host("a"));
  rig.Pass(kMinute);
  CHECK(rig.disk.bytes() < full / 5);
  rig.Delete(Host("b"));
  rig.Pass(kMinute);
  CHECK(rig.disk.bytes() < 1024);
}

TEST_CASE("a delete that cuts a bucket is refused with the nearest ranges that work") {
  constexpr Timestamp kStart = kToday - 2 * kDay;
  const auto at = [](int seconds) { return kStart + seconds * kSecond; };
  Rig rig({{Host("a"), kDay, {{kMinute, kForever}}}});
  for (const char* key : {"m,host=a", "m,host=b"}) {
    rig.database.Write(Every(kSecond, key, at(1), at(600), One));
  }
  rig.Compact();
  const Selector both = Named("m");
  const auto cut = Must(rig.database->Delete({&both, 1}, {at(90), at(270)}));
  REQUIRE(cut.has_value());
  CHECK(cut->width_ns == kMinute);
  CHECK(cut->wider == TimeRange{at(60) + 1, at(300)});
  CHECK(cut->narrower == TimeRange{at(120) + 1, at(240)});
  CHECK(rig.held().Count() == 1200);

  uint64_t left = 0;
  SUBCASE("the wider") {
    rig.Delete(both, cut->wider);
    left = 2 * 360;
  }
  SUBCASE("the narrower") {
    rig.Delete(both, cut->narrower);
    left = 2 * 480;
  }
  SUBCASE("the same range, of a series that is still raw") {
    rig.Delete(Host("b"), {at(90), at(270)});
    left = 1200 - 181;
  }
  SUBCASE("whole buckets, and then a write into them") {
    rig.Delete(both, {at(61), at(120)});
    rig.database.Write(Every(kSecond, "m,host=a", at(70), at(72), One));
    left = 1200 - 120 + 3;
  }
  rig.InEachState([&] {
    CHECK(rig.held().Count() == left);
    CHECK(ValueAt(*rig.database, "sum(count_over_time(m[10m]))", at(600)) == left);
  });
}

}  // namespace
}  // namespace varve::engine::test
