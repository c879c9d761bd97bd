// What the protocols in protobuf share. A broken message is thrown, as protozero does it, and each
// protocol catches that.

#pragma once

#include <protozero/pbf_reader.hpp>
#include <string_view>

namespace varve::server {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

struct BrokenProtobuf : protozero::exception {
  explicit BrokenProtobuf(const char* why) : cause(why) {}
  const char* what() const noexcept override { return cause; }

  const char* cause;
};

inline pbf_reader& Typed(pbf_reader& field, pbf_wire_type type) {
  if (field.wire_type() != type) throw BrokenProtobuf("a field has the wrong wire type");
  return field;
}

[[gnu::always_inline]] inline std::string_view BytesOf(pbf_reader& field) {
  const protozero::data_view bytes = Typed(field, pbf_wire_type::length_delimited).get_view();
  return {bytes.data(), bytes.size()};
}
inline uint64_t VarintOf(pbf_reader& field) {
  return Typed(field, pbf_wire_type::varint).get_uint64();
}
inline int32_t ZigZagOf(pbf_reader& field) {
  return Typed(field, pbf_wire_type::varint).get_sint32();
}
// The bits of a fixed64, an sfixed64 or a double.
inline int64_t WordOf(pbf_reader& field) {
  return Typed(field, pbf_wire_type::fixed64).get_sfixed64();
}

inline pbf_reader FieldsOf(std::string_view message) { return {message.data(), message.size()}; }

// Calls visit(bytes) for each field of a message that has the number.
void ForEachField(std::string_view message, uint32_t number, const auto& visit) {
  for (pbf_reader field = FieldsOf(message); field.next(number);) visit(BytesOf(field));
}

// Both append a field of repeated numbers, which may be packed or not. They stop once `out` has
// one more than `most`, since a number takes far more memory there than in a message.
void AppendVarints(pbf_reader& field, size_t most, auto& out) {
  const auto append = [&](uint64_t number) {
    if (out.size() <= most) out.push_back(number);
  };
  if (field.wire_type() != pbf_wire_type::length_delimited) return append(VarintOf(field));
  for (const uint64_t number : field.get_packed_uint64()) append(number);
}
void AppendWords(pbf_reader& field, size_t most, auto& out) {
  const auto append = [&](int64_t word) {
    if (out.size() <= most) out.push_back(word);
  };
  if (field.wire_type() != pbf_wire_type::length_delimited) return append(WordOf(field));
  for (const int64_t word : field.get_packed_sfixed64()) append(word);
}

}  // namespace varve::server
