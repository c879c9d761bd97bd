#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>
#include <string>
#include <vector>

#include "tests/bench/generator/line_batcher.h"
#include "tests/bench/generator/workloads.h"

namespace varve::bench {
namespace {

std::string_view Pick(std::initializer_list<std::string_view> choices, Random& random) {
  return choices.begin()[random.Below(static_cast<int>(choices.size()))];
}

class Host {
 public:
  Host(int number, Random& random) {
    const std::string_view region =
        Pick({"us-east-1", "us-west-1", "us-west-2", "eu-west-1", "eu-central-1", "ap-southeast-1",
              "ap-southeast-2", "ap-northeast-1", "sa-east-1"},
             random);
    // One draw a statement, since the order in which arguments are evaluated is open.
    key_ = fmt::format("cpu,hostname=host_{},region={}", number, region);
    key_ += fmt::format(",datacenter={}{}", region, Pick({"a", "b", "c"}, random));
    key_ += fmt::format(",rack={}", random.Below(100));
    key_ += fmt::format(",os={}", Pick({"Ubuntu16.10", "Ubuntu16.04LTS", "Ubuntu15.10"}, random));
    key_ += fmt::format(",arch={}", Pick({"x64", "x86"}, random));
    key_ += fmt::format(",team={}", Pick({"SF", "NYC", "LON", "CHI"}, random));
    key_ += fmt::format(",service={}", random.Below(20));
    key_ += fmt::format(",service_version={}", random.Below(2));
    key_ += fmt::format(",service_environment={}", Pick({"production", "staging", "test"}, random));
    for (double& usage : usages_) usage = random.Between(0, 100);
  }

  // Takes one step of each field's walk, and puts the reading in `line`.
  void Report(int64_t time_ms, Random& random, std::string& line) {
    line = key_;
    for (size_t field = 0; field < kFields.size(); ++field) {
      usages_[field] = std::clamp(usages_[field] + random.Normal(), 0.0, 100.0);
      line.append(field == 0 ? " " : ",").append(kFields[field]).push_back('=');
      line.append(fmt::format_int(static_cast<int>(usages_[field])).c_str()).push_back('i');
    }
    line.append(" ").append(fmt::format_int(time_ms * kNanosPerMilli).c_str());
  }

 private:
  static constexpr std::array<std::string_view, 10> kFields = {
      "usage_user", "usage_system",  "usage_idle",  "usage_nice",  "usage_iowait",
      "usage_irq",  "usage_softirq", "usage_steal", "usage_guest", "usage_guest_nice"};

  std::string key_;
  std::array<double, kFields.size()> usages_{};
};

class Probe {
 public:
  Probe(int number, Random& random)
      : key_(fmt::format("climate,model={},probe=probe_{},site=site_{}",
                         Pick({"th200", "th310", "mx5"}, random), number, number / 40)),
        celsius_(random.Between(5, 30)),
        humidity_(random.Between(30, 80)),
        vibration_(random.Between(0.5, 4)) {}

  std::string Report(int64_t time_ms, Random& random) {
    celsius_ += 0.03 * random.Normal();
    humidity_ = std::clamp(humidity_ + 0.15 * random.Normal(), 0.0, 100.0);
    vibration_ *= std::exp(0.002 * random.Normal());
    return fmt::format("{} temperature={:.2f},humidity={:.1f},vibration={} {}", key_, celsius_,
                       humidity_, vibration_, time_ms * kNanosPerMilli);
  }

 private:
  std::string key_;
  double celsius_;
  double humidity_;
  double vibration_;
};

// A server whose traffic follows the time of day, with rare spikes and reboots.
class Server {
 public:
  Server(int number, Random& random)
      : key_(fmt::format("node,host=host_{}", number)),
        usual_rate_(random.Between(20, 200)),
        memory_pages_(random.Between(500'000, 2'000'000)) {}

  void Report(int64_t time_ms, double seconds, Random& random, std::string& line) {
    constexpr int64_t kDayMs = 86'400'000;
    if (random.Chance(seconds / (60 * 86'400))) requests_ = errors_ = sent_ = received_ = busy_ = 0;
    const double hour_angle = 2 * std::numbers::pi * static_cast<double>(time_ms % kDayMs) / kDayMs;
    drift_ = 0.99 * drift_ + 0.02 * random.Normal();
    const double spike = random.Chance(1e-4) ? 3 : 1;
    const double demand = (1 + 0.5 * std::sin(hour_angle)) * std::exp(drift_) * spike;

    const double expected = usual_rate_ * demand * seconds;
    const double served = std::max(0.0, expected + std::sqrt(expected) * random.Normal());
    const double cpu = std::min(100.0, 25 * demand * random.Between(0.9, 1.1));
    requests_ += std::llround(served);
    errors_ += random.Chance(0.02 * spike) ? 1 + random.Below(5) : 0;
    sent_ += std::llround(served * random.Between(9000, 11'000));
    received_ += std::llround(served * random.Between(500, 700));
    busy_ += std::llround(cpu * seconds * 10);
    load_ += (cpu / 25 - load_) / 6;
    celsius_ += (40 + cpu / 3 - celsius_) / 20;
    memory_pages_ = std::clamp(memory_pages_ + random.Between(-200, 200), 2e5, 4e6);

    line.clear();
    fmt::format_to(std::back_inserter(line),
                   "{} cpu={},load={},celsius={},memory={}i,sessions={}i,"
                   "requests={}i,errors={}i,sent={}i,received={}i,busy_ms={}i {}000000",
                   key_, std::round(cpu * 10) / 10, std::round(load_ * 100) / 100,
                   std::round(celsius_ * 2) / 2, std::llround(memory_pages_) * 4096,
                   std::llround(served / seconds), requests_, errors_, sent_, received_, busy_,
                   time_ms);
  }

 private:
  std::string key_;
  double usual_rate_;
  double memory_pages_;
  double drift_ = 0;
  double load_ = 1;
  double celsius_ = 50;
  int64_t requests_ = 0;
  int64_t errors_ = 0;
  int64_t sent_ = 0;
  int64_t received_ = 0;
  int64_t busy_ = 0;
};

template <typename Source>
std::vector<Source> MakeSources(const Shape& shape, Random& random) {
  std::vector<Source> sources;
  sources.reserve(shape.sources);
  for (int number = 0; number < shape.sources; ++number) sources.emplace_back(number, random);
  return sources;
}

}  // namespace

void WriteCpu(const Shape& shape, std::ostream& out) {
  Random random;
  LineBatcher batcher(out);
  std::vector<Host> hosts = MakeSources<Host>(shape, random);
  std::string line;
  for (int step = 0; step < shape.steps; ++step) {
    for (Host& host : hosts) {
      host.Report(shape.TimeMs(step), random, line);
      batcher.Add(line);
    }
  }
  batcher.Flush();
}

void WriteSensors(const Shape& shape, std::ostream& out) {
  constexpr double kLateShare = 0.02;
  constexpr int kMostStepsLate = 60;
  constexpr int kJitterMs = 50;

  Random random;
  LineBatcher batcher(out);
  std::vector<Probe> probes = MakeSources<Probe>(shape, random);
  std::multimap<int, std::string> late;  // By the step after which the line arrives.
  for (int step = 0; step < shape.steps; ++step) {
    for (Probe& probe : probes) {
      std::string line = probe.Report(shape.TimeMs(step) + random.Below(kJitterMs), random);
      if (random.Chance(kLateShare)) {
        const int arrival = step + 1 + random.Below(kMostStepsLate);
        late.emplace(std::min(arrival, shape.steps - 1), std::move(line));
      } else {
        batcher.Add(line);
      }
    }
    for (auto due = late.begin(); due != late.end() && due->first == step; due = late.erase(due)) {
      batcher.Add(due->second);
    }
  }
  batcher.Flush();
}

void WriteHistory(const Shape& shape, std::ostream& out) {
  Random random;
  LineBatcher batcher(out);
  std::vector<Server> servers = MakeSources<Server>(shape, random);
  std::string line;
  for (int step = 0; step < shape.steps; ++step) {
    for (Server& server : servers) {
      server.Report(shape.TimeMs(step), static_cast<double>(shape.interval_ms) / 1000, random,
                    line);
      batcher.Add(line);
    }
  }
  batcher.Flush();
}

}  // namespace varve::bench
