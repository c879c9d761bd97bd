#include "engine/store/identity.h"

#include <random>

#include "compression/wire.h"
#include "engine/base/error.h"

namespace varve::engine {

Identity Identity::New() {
  std::random_device entropy;
  std::uniform_int_distribution<uint64_t> any;
  return {{any(entropy), any(entropy)}};
}

Result<Identity> Identity::Read(const SmallFile& file) {
  const Result<std::string> bytes = file.Read();
  VARVE_TRY(bytes.status());
  WireReader reader(*bytes);
  Identity identity{{reader.Fixed<uint64_t>(), reader.Fixed<uint64_t>()}};
  if (!reader.empty()) identity.copied_through = reader.Varint();
  if (!reader.done()) return Damage(file.path(), FileFormat::kHeaderBytes, "it is malformed");
  return identity;
}

Status Identity::Write(const SmallFile& file) const {
  Bytes bytes;
  PutFixed(database, bytes);
  if (copied_through) PutVarint(*copied_through, bytes);
  return file.Replace(bytes.view());
}

Status EnsureIdentity(const SmallFile& file) {
  const Status read = file.Read().status();
  if (read.code() == StatusCode::kNotFound) return Identity::New().Write(file);
  return read.code() == StatusCode::kCorruption ? Status() : read;
}

Status NoteWriteBesideLog(const SmallFile& file) {
  const Result<Identity> identity = Identity::Read(file);
  Status noted = identity.status();
  if (identity.ok() && identity->copied_through) noted = Identity{identity->database}.Write(file);
  // No backup writes over a folder whose identity is damaged.
  if (noted.ok() || noted.code() == StatusCode::kCorruption) return {};
  return {StatusCode::kUnavailable, std::string(noted.message())};
}

}  // namespace varve::engine
