#include <fmt/core.h>
#include <snappy.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <vector>

#include "tests/bench/generator/workloads.h"

namespace varve::bench {
namespace {

constexpr int kSamplesPerRequest = 2'000;
// A service restarts about once in six hours of scrapes, and its counters begin again at zero.
constexpr double kRestartChance = 1.0 / 1'440;
constexpr double kGiB = 1 << 30;

using Labels = std::map<std::string, std::string>;

// How a series moves from one scrape to the next.
enum class Motion : uint8_t {
  kConstant,
  kWalk,     // A gauge, which steps by about `pace`.
  kCount,    // A counter of events, `pace` a scrape on average.
  kBucket,   // Counts the events of the series before it, and `pace` more.
  kLatency,  // Adds about `pace` for each event of the series before it.
};

struct Series {
  std::string labels;  // Encoded, as they start a TimeSeries message.
  Motion motion;
  double pace;
  double units;  // A whole number. The value is `units * multiplier / divisor`.
  double multiplier = 1;
  double divisor = 1;
  bool resets = false;
};

// Gathers samples into remote-write bodies.
class SampleBatcher {
 public:
  explicit SampleBatcher(std::ostream& out) : out_(out) {}

  void Add(const Series& series, int64_t time_ms) {
    const double value = series.units * series.multiplier / series.divisor;
    sample_.clear();
    protozero::pbf_writer sample(sample_);
    if (value != 0) sample.add_double(1, value);
    sample.add_int64(2, time_ms);
    time_series_ = series.labels;
    protozero::pbf_writer(time_series_).add_message(2, sample_);
    protozero::pbf_writer(request_).add_message(1, time_series_);
    if (++samples_ == kSamplesPerRequest) Flush();
  }

  void Flush() {
    if (samples_ == 0) return;
    std::string body;
    snappy::Compress(request_.data(), request_.size(), &body);
    WriteBody(body, out_);
    request_.clear();
    samples_ = 0;
  }

 private:
  std::ostream& out_;
  std::string sample_;
  std::string time_series_;
  std::string request_;
  int samples_ = 0;
};

// One machine and the HTTP service on it.
class Target {
 public:
  Target(int number, const Shape& shape, Random& random)
      : random_(&random),
        offset_ms_(random.Below(static_cast<int>(shape.interval_ms))),
        scrapes_so_far_(random.Between(1e3, 1e5)) {
    constexpr std::array kJobs = {"api", "auth", "billing", "catalog", "search"};
    constexpr std::array kRegions = {"eu-west-1", "us-east-1", "us-west-2"};
    common_ = {{"instance", fmt::format("node-{}.example.net:9100", number)},
               {"job", kJobs[number % kJobs.size()]},
               {"region", kRegions[number % kRegions.size()]},
               {"env", number % 7 == 6 ? "staging" : "production"}};
    Add("up", {}, Motion::kConstant, 0, 1);
    Add("scrape_samples_scraped", {}, Motion::kConstant, 0, 198);
    AddProcessors();
    AddMemory();
    AddDevices();
    AddFileSystems();
    Add("node_boot_time_seconds", {}, Motion::kConstant, 0, 1.7e9 + number * 61);
    Add("node_uname_info", {{"machine", "x86_64"}, {"release", "6.1.0-18-amd64"}},
        Motion::kConstant, 0, 1);

    const size_t first_of_service = series_.size();
    Add("app_build_info", {{"version", fmt::format("2.{}.0", random.Below(4))}}, Motion::kConstant,
        0, 1);
    AddProcess();
    for (const char* handler : {"/", "/login", "/api/items", "/api/cart", "/admin", "/healthz"}) {
      AddHandler(handler);
    }
    for (size_t i = first_of_service; i < series_.size(); ++i) {
      series_[i].resets = series_[i].motion >= Motion::kCount;
    }
  }

  int offset_ms() const { return offset_ms_; }

  void Scrape(int64_t step_time_ms, SampleBatcher& batcher) {
    const bool restarted = random_->Chance(kRestartChance);
    double events = 0;
    for (Series& series : series_) {
      if (restarted && series.resets) series.units = 0;
      series.units = std::max(0.0, series.units + Change(series, events));
      batcher.Add(series, step_time_ms + offset_ms_);
    }
  }

 private:
  // `events` carries what one series counted to the next.
  double Change(const Series& series, double& events) {
    switch (series.motion) {
      case Motion::kConstant:
        return 0;
      case Motion::kWalk:
        return std::round(series.pace * random_->Normal());
      case Motion::kCount:
        return events = Events(series.pace);
      case Motion::kBucket:
        return events += Events(series.pace);
      case Motion::kLatency:
        return std::round(events * series.pace * random_->Between(0.8, 1.2));
    }
    return 0;
  }

  // A Poisson count; a large one is near enough normal, which is much quicker to draw.
  double Events(double mean) {
    if (mean == 0) return 0;
    if (mean < 10) return static_cast<double>(random_->Poisson(mean));
    return std::max(0.0, std::round(mean + std::sqrt(mean) * random_->Normal()));
  }

  Series& Add(const std::string& name, Labels labels, Motion motion, double pace, double units) {
    labels.insert(common_.begin(), common_.end());
    labels["__name__"] = name;
    std::string encoded;
    protozero::pbf_writer time_series(encoded);
    for (const auto& [key, value] : labels) {
      protozero::pbf_writer label(time_series, 1);
      label.add_string(1, key);
      label.add_string(2, value);
    }
    return series_.emplace_back(Series{std::move(encoded), motion, pace, std::round(units)});
  }

  Series& AddCounter(const std::string& name, const Labels& labels, double pace) {
    return Add(name, labels, Motion::kCount, pace, pace * scrapes_so_far_);
  }

  // Memory and file systems move by whole pages.
  void AddPages(const std::string& name, const Labels& labels, double pace, double bytes) {
    constexpr double kPageBytes = 4096;
    Add(name, labels, Motion::kWalk, pace, bytes / kPageBytes).multiplier = kPageBytes;
  }

  void AddProcessors() {
    const double busy = random_->Between(20, 600);  // Ticks, of the 1,500 between scrapes.
    const std::map<std::string, double> ticks = {
        {"idle", 1500 - busy}, {"user", busy * 0.8}, {"system", busy * 0.18},
        {"iowait", 0.3},       {"softirq", 0.5},     {"irq", 0},
        {"nice", 0},           {"steal", 0}};
    for (const char* cpu : {"0", "1", "2", "3"}) {
      for (const auto& [mode, pace] : ticks) {
        AddCounter("node_cpu_seconds_total", {{"cpu", cpu}, {"mode", mode}}, pace).divisor = 100;
      }
    }
    for (const int minutes : {1, 5, 15}) {
      Add(fmt::format("node_load{}", minutes), {}, Motion::kWalk, 6.0 / minutes, busy / 4).divisor =
          100;
    }
    AddCounter("node_context_switches_total", {}, busy * 200);
    AddCounter("node_intr_total", {}, busy * 90);
    AddCounter("node_forks_total", {}, 4);
  }

  void AddMemory() {
    const double total = 16 * kGiB;
    const double available = total * random_->Between(0.03, 0.8);
    AddPages("node_memory_MemTotal_bytes", {}, 0, total);
    AddPages("node_memory_MemAvailable_bytes", {}, 300, available);
    AddPages("node_memory_MemFree_bytes", {}, 300, available * 0.3);
    AddPages("node_memory_Cached_bytes", {}, 20, available * 0.6);
    AddPages("node_memory_Buffers_bytes", {}, 1, available * 0.05);
    AddPages("node_memory_SwapTotal_bytes", {}, 0, 2 * kGiB);
    AddPages("node_memory_SwapFree_bytes", {}, 0, 2 * kGiB);
  }

  void AddDevices() {
    // The second device of each kind is idle, as spares are.
    for (const int unit : {0, 1}) {
      const double load = unit == 0 ? random_->Between(0.2, 5) : 0;
      const Labels network = {{"device", fmt::format("eth{}", unit)}};
      for (const std::string prefix : {"node_network_receive", "node_network_transmit"}) {
        AddCounter(prefix + "_bytes_total", network, load * 2e6);
        AddCounter(prefix + "_packets_total", network, load * 3e3);
        AddCounter(prefix + "_errs_total", network, 0);
      }
      const Labels disk = {{"device", fmt::format("nvme{}n1", unit)}};
      AddCounter("node_disk_reads_completed_total", disk, load * 0.2);
      AddCounter("node_disk_writes_completed_total", disk, load * 40);
      AddCounter("node_disk_read_bytes_total", disk, load).multiplier = 4096;
      AddCounter("node_disk_written_bytes_total", disk, load * 300).multiplier = 4096;
      AddCounter("node_disk_io_time_seconds_total", disk, load * 30).divisor = 1000;
    }
  }

  void AddFileSystems() {
    int partition = 0;
    for (const char* mount : {"/boot", "/", "/var"}) {
      const double pace = 8.0 * partition;
      const double size = (1 + 100 * partition) * kGiB;
      const Labels labels = {{"device", fmt::format("/dev/nvme0n1p{}", ++partition)},
                             {"fstype", "ext4"},
                             {"mountpoint", mount}};
      AddPages("node_filesystem_size_bytes", labels, 0, size);
      AddPages("node_filesystem_avail_bytes", labels, pace, size * random_->Between(0.02, 0.9));
      Add("node_filesystem_files", labels, Motion::kConstant, 0, size / 16384);
      Add("node_filesystem_files_free", labels, Motion::kWalk, pace / 40, size / 20000);
    }
  }

  void AddProcess() {
    AddCounter("process_cpu_seconds_total", {}, random_->Between(10, 400)).divisor = 100;
    AddPages("process_resident_memory_bytes", {}, 40, random_->Between(0.1, 2) * kGiB);
    Add("process_start_time_seconds", {}, Motion::kConstant, 0, 1.703e9);
    Add("process_max_fds", {}, Motion::kConstant, 0, 65536);
    Add("process_open_fds", {}, Motion::kWalk, 0.6, 80);
    Add("go_goroutines", {}, Motion::kWalk, 1.5, 200);
    Add("go_threads", {}, Motion::kConstant, 0, 14);
    Add("http_requests_in_flight", {}, Motion::kWalk, 0.7, 5);
  }

  void AddHandler(const char* handler) {
    // Traffic spans orders of magnitude: from a request in two minutes to seven a second.
    const double requests = std::pow(10, random_->Between(-0.9, 2));
    const std::map<std::string, double> shares = {
        {"200", 0.95}, {"302", 0.03}, {"404", 0.015}, {"500", 0.005}};
    for (const auto& [code, share] : shares) {
      AddCounter("http_requests_total", {{"handler", handler}, {"method", "GET"}, {"code", code}},
                 requests * share);
    }

    // Latency is log-normal.
    const double median_seconds = random_->Between(0.01, 0.15);
    const std::string name = "http_request_duration_seconds";
    Motion motion = Motion::kCount;
    double below = 0;
    for (const char* bound :
         {"0.005", "0.01", "0.025", "0.05", "0.1", "0.25", "0.5", "1", "2.5", "5", "10", "+Inf"}) {
      const double within = requests * std::erfc(std::log(median_seconds / std::stod(bound))) / 2;
      Add(name + "_bucket", {{"handler", handler}, {"le", bound}}, motion, within - below,
          within * scrapes_so_far_);
      motion = Motion::kBucket;
      below = within;
    }
    const double mean_ms = median_seconds * 1280;
    const double count = requests * scrapes_so_far_;
    Add(name + "_sum", {{"handler", handler}}, Motion::kLatency, mean_ms, count * mean_ms).divisor =
        1000;
    Add(name + "_count", {{"handler", handler}}, Motion::kBucket, 0, below * scrapes_so_far_);
  }

  Random* random_;
  int offset_ms_;
  double scrapes_so_far_;
  Labels common_;
  std::vector<Series> series_;
};

}  // namespace

void WriteFleet(const Shape& shape, std::ostream& out) {
  Random random;
  std::vector<Target> targets;
  targets.reserve(shape.sources);
  for (int number = 0; number < shape.sources; ++number) {
    targets.emplace_back(number, shape, random);
  }
  std::stable_sort(targets.begin(), targets.end(),
                   [](const Target& a, const Target& b) { return a.offset_ms() < b.offset_ms(); });

  SampleBatcher batcher(out);
  for (int step = 0; step < shape.steps; ++step) {
    for (Target& target : targets) target.Scrape(shape.TimeMs(step), batcher);
  }
  batcher.Flush();
}

}  // namespace varve::bench
