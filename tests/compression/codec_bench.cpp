// Measures the size and speed of the codecs, with plain Gorilla beside them.
//
//   codec_bench [--benchmark_filter=REGEX ...] [LINE_PROTOCOL_FILE]
//
// Without a file it measures the synthetic shapes of columns.h, in long and in short blocks.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <stdexcept>

#include "compression/gorilla.h"
#include "tests/compression/line_file.h"

namespace varve::compression {
namespace {

struct Block {
  Type type;
  Column values;
};

struct Dataset {
  // Cuts `column` into the fewest blocks, of even length.
  void Add(Type type, const Column& column) {
    const size_t parts = (column.size() + kMaxBlockValues - 1) / kMaxBlockValues;
    for (size_t part = 0; part < parts; ++part) {
      blocks.push_back({type, Column(column.begin() + part * column.size() / parts,
                                     column.begin() + (part + 1) * column.size() / parts)});
    }
  }

  std::string name;
  size_t samples = 0;  // What bytes and time are divided by.
  std::vector<Block> blocks;
};

struct Codec {
  const char* name;
  void (*encode)(const Block& block, Bytes& out);
  bool (*decode)(Type type, std::string_view block, std::span<int64_t> out);
};

template <Effort kEffort>
void EncodeAt(const Block& block, Bytes& out) {
  Encode(block.type, block.values, kEffort, out);
}

// Gorilla takes every value as a float. Times take the fast path, which is delta-of-delta at worst.
void EncodeAsGorilla(const Block& block, Bytes& out) {
  if (block.type == Type::kTimestamps) return EncodeAt<Effort::kFast>(block, out);
  if (block.type == Type::kFloats) return EncodeGorilla(block.values, out);
  Scratch<double> floats;
  std::ranges::copy(block.values, floats.items.begin());
  EncodeGorilla(BitsOf(floats.first(block.values.size())), out);
}

bool DecodeAsGorilla(Type type, std::string_view block, std::span<int64_t> out) {
  return Decode(type == Type::kTimestamps ? type : Type::kFloats, block, out);
}

constexpr std::array kCodecs = {Codec{"gorilla", EncodeAsGorilla, DecodeAsGorilla},
                                Codec{"fast", EncodeAt<Effort::kFast>, Decode},
                                Codec{"best", EncodeAt<Effort::kBest>, Decode}};

void Report(benchmark::State& state, const Dataset& data, size_t bytes) {
  using benchmark::Counter;
  state.counters["bytes/sample"] = static_cast<double>(bytes) / data.samples;
  state.counters["time/sample"] =
      Counter(data.samples, Counter::kIsIterationInvariantRate | Counter::kInvert);
}

void MeasureEncoding(benchmark::State& state, const Dataset* data, const Codec* codec) {
  Bytes out;
  while (state.KeepRunning()) {
    out.clear();
    for (const Block& block : data->blocks) codec->encode(block, out);
  }
  Report(state, *data, out.size());
}

void MeasureDecoding(benchmark::State& state, const Dataset* data, const Codec* codec) {
  Bytes encoded;
  std::vector<size_t> starts = {0};
  for (const Block& block : data->blocks) {
    codec->encode(block, encoded);
    starts.push_back(encoded.size());
  }
  Scratch<int64_t> out;
  while (state.KeepRunning()) {
    for (size_t i = 0; i < data->blocks.size(); ++i) {
      const auto& [type, values] = data->blocks[i];
      const std::string_view block(&encoded[starts[i]], starts[i + 1] - starts[i]);
      if (!codec->decode(type, block, out.first(values.size()))) {
        return state.SkipWithError("a block did not decode");
      }
    }
  }
  Report(state, *data, encoded.size());
}

std::vector<Dataset> SyntheticDatasets() {
  // Too many for a branch predictor to learn, and few enough to stay in cache, as a head does.
  constexpr size_t kSamples = 64 * kMaxBlockValues;
  std::vector<Dataset> datasets;
  for (const size_t count : {kMaxBlockValues, size_t{16}}) {
    for (const Shape& shape : TypicalShapes()) {
      Dataset data{std::string(shape.name) + '/' + std::to_string(count), kSamples};
      Random random(1);
      for (size_t i = 0; i < kSamples / count; ++i) data.Add(shape.type, shape.make(random, count));
      datasets.push_back(std::move(data));
    }
  }
  return datasets;
}

// The fields of a line share its timestamp, so times and values add up to the cost of a sample.
std::vector<Dataset> FileDatasets(const char* path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot be opened");
  Dataset times{"times"};
  Dataset values{"values"};
  for (const auto& [key, table] : ReadTables(file)) {
    times.Add(Type::kTimestamps, table.times);
    for (const auto& [name, field] : table.fields) {
      values.Add(field.type, field.values);
      times.samples = values.samples += field.values.size();
    }
  }
  if (values.samples == 0) throw std::runtime_error("holds no samples");
  return {times, values};
}

void Run(const std::vector<Dataset>& datasets) {
  for (const Dataset& data : datasets) {
    for (const Codec& codec : kCodecs) {
      const std::string name = data.name + '/' + codec.name;
      benchmark::RegisterBenchmark((name + "/encode").c_str(), MeasureEncoding, &data, &codec);
      benchmark::RegisterBenchmark((name + "/decode").c_str(), MeasureDecoding, &data, &codec);
    }
  }
  benchmark::RunSpecifiedBenchmarks();
}

}  // namespace
}  // namespace varve::compression

int main(int argc, char** argv) {
  using namespace varve::compression;
  benchmark::Initialize(&argc, argv);
  if (argc > 2) {
    std::cerr << "usage: codec_bench [--benchmark_filter=REGEX ...] [LINE_PROTOCOL_FILE]\n";
    return EXIT_FAILURE;
  }
  try {
    Run(argc == 2 ? FileDatasets(argv[1]) : SyntheticDatasets());
  } catch (const std::exception& error) {
    std::cerr << argv[argc - 1] << ": " << error.what() << '\n';
    return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}
