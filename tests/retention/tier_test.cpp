#include <cmath>
#include <numeric>
#include <thread>

#include "tests/retention/rig.h"

namespace varve::engine::test {
namespace {

constexpr Timestamp kStart = kToday - 10 * kDay;

Timestamp At(int64_t seconds) { return kStart + seconds * kSecond; }
double Seconds(Timestamp time) { return static_cast<double>(time - kStart) / kSecond; }

void CheckExact(Rig& rig, Rig& twin, const Steps& steps, int64_t window_ns) {
  for (const std::string& function : kExactFunctions) {
    const std::string expression = Call(function, "m", window_ns);
    CAPTURE(expression);
    CHECK(Difference(Plot(*rig.database, expression, steps),
                     Plot(*twin.database, expression, steps)) == "");
  }
}

struct MinuteTier : Rig {
  MinuteTier() : Rig({{{}, kDay, {{kMinute, 30 * kDay}}}}) {}

  void Write(int first, int last, double value) {
    database.Write(Every(kSecond, "m", At(first), At(last), [=](Timestamp) { return value; }));
  }
  // Of the first minute.
  void CheckMinute(double count, double sum, bool some_left_out) {
    InEachState([&] {
      CHECK(ValueAt(*database, "count_over_time(m[1m])", At(60)) == count);
      CHECK(ValueAt(*database, "sum_over_time(m[1m])", At(60)) == sum);
      const Graph graph = Plot(*database, "sum_over_time(m[1m])", {At(60), At(60), 0});
      CHECK(graph.infos.empty() == !some_left_out);
    });
  }
};

TEST_CASE_FIXTURE(MinuteTier, "a bucket keeps what its samples were") {
  const std::vector<double> values = {5, 7, 2, 3, 9, -1, 4, 4, 6, 8, 1, 2};
  database.Write(Every(5 * kSecond, "m", At(5), At(60),
                       [&](Timestamp time) { return values.at((time - At(5)) / (5 * kSecond)); }));
  Compact();
  InEachState([&] {
    CHECK(held().times.empty());
    REQUIRE(held().buckets.size() == 1);
    const Bucket bucket = held().buckets[0];
    CHECK(std::vector{bucket.first_time, bucket.last_time} == std::vector{At(5), At(60)});
    CHECK(bucket.count == 12);
    CHECK(std::vector{bucket.sum, bucket.min, bucket.max, bucket.first, bucket.last,
                      bucket.reset_sum} == std::vector<double>{50, -1, 9, 5, 2, 7 + 9 + 8});
  });
}

TEST_CASE_FIXTURE(MinuteTier, "strings and sparse series stay as they are while the tier does") {
  std::vector<Point> kept;
  std::vector<Point> dense;
  for (int second = 1; second <= 600; ++second) {
    kept.push_back({"m", {{"state", Text(std::to_string(second % 7))}}, At(second)});
    if (second % 7 == 0) kept.push_back({"m", {{"rare", Integer(INT64_MAX - second)}}, At(second)});
    dense.push_back({"m", {{"up", {ValueType::kBoolean, second % 3 == 0}}}, At(second)});
  }
  database.Write(kept);
  database.Write(dense);
  Content expected;
  Apply(kept, expected);
  Compact();
  Pass(19 * kDay);
  InEachState([&] {
    CHECK(Must(TryRead(*database->TakeSnapshot(), {Named("m_state"), Named("m_rare")})) ==
          expected);
    CHECK(held(Named("m_up")).buckets.size() == 10);
    CHECK(ValueAt(*database, "sum_over_time(m_up[10m])", At(600)) == 200);
  });
  Pass(5 * kDay);
  CHECK(held().Count() == 0);
}

TEST_CASE_FIXTURE(MinuteTier, "late samples for a bucket whose raw data is gone") {
  Write(11, 50, 1);
  Compact();
  REQUIRE(held().times.empty());

  SUBCASE("replace it if they cover it") {
    Write(11, 50, 2);
    CheckMinute(40, 80, false);
  }
  SUBCASE("replace it if they cover more") {
    Write(1, 60, 2);
    CheckMinute(60, 120, false);
  }
  SUBCASE("replace it once they cover it, though they come in parts") {
    Write(11, 30, 2);
    Compact();
    Write(31, 50, 2);
    CheckMinute(40, 80, false);
  }
  SUBCASE("replace it though their first part reaches outside it") {
    Write(1, 30, 2);
    Write(31, 60, 2);
    CheckMinute(60, 120, false);
  }
  SUBCASE("are folded in if they lie outside it, and only once") {
    for (int import = 0; import < 2; ++import) {
      Write(1, 5, 10);
      Write(56, 60, 100);
      InEachState([&] {
        CHECK(ValueAt(*database, "sum_over_time(m[1m])", At(60)) == 590);
        CHECK(ValueAt(*database, "m", At(60)) == 100);
      });
    }
  }
  SUBCASE("are kept but left out if they lie inside it") {
    Write(20, 22, 1000);
    CheckMinute(40, 40, true);
    CHECK(held().times == std::vector{At(20), At(21), At(22)});
  }
  SUBCASE("do not replace it if they span it but are fewer") {
    Write(11, 20, 2);
    Write(22, 50, 2);
    CheckMinute(40, 40, true);
  }
  SUBCASE("do not replace it if they are enough but start late") {
    Write(12, 60, 2);
    CheckMinute(50, 60, true);
  }
}

TEST_CASE_FIXTURE(MinuteTier, "an import that is run again never doubles a sum") {
  ForEachSeed(3, [&](std::mt19937_64& random) {
    Delete({});
    SetRetention({{{{}, kDay, {{kMinute, 5 * kDay}, {10 * kMinute, kForever}}}}});
    Write(1, 1500, 1);
    for (int round = 0; round < 20; ++round) {
      if (Between(random, 0, 2) == 0) Compact();
      if (Between(random, 0, 2) == 0) Pass(2 * kHour);
      const auto first = static_cast<int>(Between(random, 1, 1500));
      Write(first, static_cast<int>(Between(random, first, 1500)), 1);
      REQUIRE(ValueAt(*database, "sum_over_time(m[30m])", At(1800)) == 1500);
    }
  });
}

TEST_CASE_FIXTURE(MinuteTier, "a bucket that was replaced does not return after a delete") {
  Write(11, 50, 1);
  Compact();
  database.Write(Every(1500 * kNanosPerMilli, "m", At(1), At(60), [](Timestamp) { return 2; }));
  CHECK(ValueAt(*database, "sum_over_time(m[1m])", At(60)) == 80);
  const Selector all = Named("m");
  const bool refused = Must(database->Delete({&all, 1}, {At(0), At(3)})).has_value();
  CheckMinute(refused ? 40 : 38, refused ? 80 : 76, false);
}

TEST_CASE("infinities, huge numbers and times before 1970 act in tiers as in raw data") {
  const std::vector<double> odd = {INFINITY, -INFINITY, NAN, kStale, -0.0, 1e308, 5e-324, -7};
  ForEachSeed(2, [&](std::mt19937_64& random) {
    Rig rig({{{}, kDay, {{kMinute, kForever}}}});
    Rig twin;
    for (size_t kind = 0; kind < odd.size(); ++kind) {
      const auto points =
          Every(3 * kSecond, "m,kind=" + std::to_string(kind), -kHour, kHour, [&](Timestamp time) {
            const bool in_run = time / (3 * kMinute) % 5 == 1;
            return in_run || Between(random, 0, 30) == 0 ? odd[kind] : Between(random, 0, 99);
          });
      for (Rig* each : {&rig, &twin}) each->database.Write(points);
    }
    for (const int64_t width : {kMinute, 5 * kMinute}) {
      rig.SetRetention({{{{}, kDay, {{width, kForever}}}}});
      rig.Compact();
      REQUIRE(rig.held().Widths().contains(width));
      for (const int64_t window : {width, 3 * width}) {
        CheckExact(rig, twin, {-kHour, 2 * kHour, width}, window);
      }
    }
  });
}

TEST_CASE_FIXTURE(MinuteTier, "downsampling that races writes and deletes is never seen") {
  std::jthread compactor([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      CHECK(database->Compact().ok());
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  });
  int count = 0;
  for (int minute = 0; minute < 100; ++minute) {
    for (int third = 0; third < 3; ++third) {
      Write(60 * minute + 20 * third + 1, 60 * minute + 20 * third + 20, 1);
      count += 20;
      REQUIRE(ValueAt(*database, "count_over_time(m[2h])", At(7200)) == count);
    }
    if (minute % 4 != 3) continue;
    Delete(Named("m"), {At(60 * minute - 60) + 1, At(60 * minute)});
    count -= 60;
  }
  compactor = {};
  InEachState([&] { CHECK(ValueAt(*database, "count_over_time(m[2h])", At(7200)) == count); });
}

TEST_CASE("a backlog that is too large for memory is downsampled in steps") {
  Rig rig({{{}, kDay, {{kMinute, kForever}}}}, {.memory_bytes = 4 << 20});
  Rig twin;
  const auto saw = [](Timestamp time) { return std::fmod(Seconds(time), 7777) / 3; };
  for (Timestamp time = kStart; time < kStart + kDay; time += kHour) {
    const auto points = Every(kSecond, "m", time + kSecond, time + kHour, saw);
    for (Rig* each : {&rig, &twin}) each->database.Write(points);
  }
  rig.Pass(2 * kHour);
  CHECK(rig.database->GetStatistics().jobs[kDownsampleJob].runs > 1);
  CHECK(rig.held().times.empty());
  CheckExact(rig, twin, {kStart, kStart + kDay, 7 * kMinute}, 11 * kMinute);
}

TEST_CASE("tiers that change to finer, coarser or unrelated ones lose and double nothing") {
  for (const int minutes : {2, 12, 6, 10}) {
    CAPTURE(minutes);
    Rig rig({{{}, kDay, {{4 * kMinute, kForever}}}});
    Rig twin;
    const auto write = [&](int first, int last) {
      const auto saw = [](Timestamp time) { return std::fmod(Seconds(time), 777); };
      for (Rig* each : {&rig, &twin}) {
        each->database.Write(Every(5 * kSecond, "m", At(first), At(last), saw));
      }
    };
    write(5, 5000);
    rig.Compact();
    rig.SetRetention({{{{}, kDay, {{minutes * kMinute, kForever}}}}});
    write(5005, 14'400);
    const int64_t edge = std::lcm(4, minutes) * kMinute;
    rig.InEachState([&] { CheckExact(rig, twin, {kStart, At(18'000), edge}, edge); });
    CHECK(rig.held().Count() == 2880);
    CHECK(rig.held().buckets.back().width_ns == minutes * kMinute);
  }
}

TEST_CASE_FIXTURE(MinuteTier, "buckets outlive their policy, and expire under one with no tier") {
  Write(1, 600, 1);
  Compact();
  for (const Retention& retention : {Retention{}, Retention{{{{}, 20 * kDay}}}}) {
    SetRetention(retention);
    InEachState([&] { CHECK(held().Count() == 600); });
  }
  Pass(13 * kDay);
  CHECK(held().Count() == 0);
}

}  // namespace
}  // namespace varve::engine::test
