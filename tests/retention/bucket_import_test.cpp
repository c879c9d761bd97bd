#include <algorithm>

#include "tests/retention/rig.h"

namespace varve::engine::test {
namespace {

using KeyedBuckets = std::vector<std::pair<std::string, Bucket>>;

constexpr Timestamp kStart = kToday - 3 * kDay;
const Policy kPolicy{{}, kDay, {{kMinute, 5 * kDay}, {10 * kMinute, 20 * kDay}}};

// Of two samples, a second inside each end of its span.
Bucket BucketUpTo(Timestamp end, int64_t width_ns, double value = 1) {
  Bucket bucket = Bucket::Of(end - width_ns + kSecond, value);
  bucket.Add(Bucket::Of(end - kSecond, value));
  bucket.width_ns = width_ns;
  return bucket;
}

size_t Refused(Rig& rig, const KeyedBuckets& buckets) {
  return Must(TryWriteBuckets(*rig.database, buckets)).points_refused;
}

TEST_CASE("imported buckets answer and age as those that they were copied from") {
  ForEachSeed(3, [](std::mt19937_64& random) {
    Rig original({kPolicy});
    KeyedBuckets buckets;
    for (const std::string host : {"a", "b"}) {
      for (const Timestamp start : {kStart, kStart - 5 * kDay}) {
        original.database.Write(Every(3 * kSecond, "m,host=" + host, start, start + 30 * kMinute,
                                      [&](Timestamp) { return Between(random, 0, 99); }));
      }
      original.Compact();
      for (const Bucket& bucket : original.held(Host(host)).buckets) {
        buckets.emplace_back("m,host=" + host, bucket);
      }
    }
    REQUIRE(original.held().Widths().size() == 2);

    Rig copy({kPolicy});
    std::ranges::shuffle(buckets, random);
    for (auto next = buckets.begin(); next != buckets.end();) {
      const auto again = next - Between(random, 0, next - buckets.begin());
      next += Between(random, 1, buckets.end() - next);
      REQUIRE(Refused(copy, {again, next}) == 0);
    }
    const auto check = [&] {
      const Steps steps = {kStart - 6 * kDay, kToday, 10 * kMinute};
      for (const std::string& function : kExactFunctions) {
        const std::string query = Call(function, "m", 10 * kMinute);
        CHECK(Difference(Plot(*copy.database, query, steps),
                         Plot(*original.database, query, steps)) == "");
      }
      CHECK(copy.held().buckets.size() == original.held().buckets.size());
    };
    copy.InEachState(check);
    for (Rig* rig : {&original, &copy}) rig->Pass(3 * kDay);
    CHECK(copy.held().Widths() == std::set{10 * kMinute});
    check();
  });
}

TEST_CASE("a bucket that overlaps another is refused, until that is deleted") {
  Rig rig;
  const Bucket stored = BucketUpTo(kStart + 10 * kMinute, 10 * kMinute);
  REQUIRE(Refused(rig, {{"m", stored}}) == 0);
  const KeyedBuckets rivals = {{"m", BucketUpTo(kStart + 10 * kMinute, 10 * kMinute, 2)},
                               {"m", BucketUpTo(kStart + kMinute, kMinute)},
                               {"m", BucketUpTo(kStart + kHour, kHour)}};
  for (const auto& rival : rivals) CHECK(Refused(rig, {rival}) == 1);
  CHECK(Refused(rig, {{"m", stored},
                      {"m", BucketUpTo(kStart, kMinute)},
                      {"m", BucketUpTo(kStart + 11 * kMinute, kMinute)},
                      {"m,host=a", rivals[0].second}}) == 0);
  CHECK(rig.held().buckets.size() == 4);

  rig.Delete(Named("m"));
  CHECK(Refused(rig, rivals) == 2);
  rig.InEachState([&] { CHECK(rig.held().buckets.size() == 1); });
}

TEST_CASE("buckets that no tiers would have made are refused") {
  Rig rig;
  CHECK(Refused(rig,
                {{"m", BucketUpTo(kToday + kHour, kHour)}, {"m", BucketUpTo(kStart, kHour)}}) == 1);
  KeyedBuckets odd;
  for (int64_t seconds = 3; odd.size() < 64; ++seconds) {
    odd.emplace_back("m,n=" + std::to_string(seconds), BucketUpTo(0, seconds * kSecond));
  }
  CHECK(Mentions(TryWriteBuckets(*rig.database, odd).status(), "limit of 64 widths"));
  CHECK(rig.held().buckets.size() == 1);
}

TEST_CASE("buckets are held to the spellings of series, and to the quota") {
  Rig rig;
  rig.database.Write({{"a", {{"b", Float(1)}}, kToday}});
  CHECK(Refused(rig, {{"a_b", BucketUpTo(kStart, kMinute)}}) == 1);
  CHECK(Refused(rig, {{"c_d", BucketUpTo(kStart, kMinute)}}) == 0);
  CHECK(Must(TryWrite(*rig.database, {{"c", {{"d", Float(1)}}, kToday}})).points_refused == 1);

  rig.SetRetention({.max_disk_bytes = 1});
  const auto outcome = TryWriteBuckets(*rig.database, {{"m", BucketUpTo(kStart, kMinute)}});
  CHECK(outcome.status().code() == StatusCode::kUnavailable);
}

}  // namespace
}  // namespace varve::engine::test
