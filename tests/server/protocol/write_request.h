#pragma once

// Builds the protobuf messages of remote write.

#include <bit>
#include <cstdint>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <utility>
#include <vector>

namespace varve::server::test {

inline std::string Nested(uint32_t field, const std::string& content) {
  std::string message;
  protozero::pbf_writer(message).add_bytes(field, content);
  return message;
}

inline std::string Varint(uint32_t field, uint64_t value) {
  std::string message;
  protozero::pbf_writer(message).add_uint64(field, value);
  return message;
}

inline std::string Double(uint32_t field, double value) {
  std::string message;
  protozero::pbf_writer(message).add_double(field, value);
  return message;
}

inline std::string LabelField(const std::string& name, const std::string& value) {
  return Nested(1, Nested(1, name) + Nested(2, value));
}

// Zeros are left out, as senders do.
inline std::string SampleField(double value, int64_t time_ms) {
  std::string sample;
  protozero::pbf_writer writer(sample);
  if (std::bit_cast<uint64_t>(value) != 0) writer.add_double(1, value);
  if (time_ms != 0) writer.add_int64(2, time_ms);
  return Nested(2, sample);
}

// The fields of a Histogram of integers, whose buckets 1 and 2 hold 2 and 3.
inline std::string HistogramFields() {
  return Varint(1, 5) + Double(3, 9) + Nested(11, Varint(1, 2) + Varint(2, 2)) +
         Nested(12, "\x04\x02") + Varint(15, 1);
}

using LabelList = std::vector<std::pair<std::string, std::string>>;

// One series of a request. `rest` follows its labels.
inline std::string SeriesField(const LabelList& labels, const std::string& rest) {
  std::string series;
  for (const auto& [name, value] : labels) series += LabelField(name, value);
  return Nested(1, series + rest);
}

}  // namespace varve::server::test
