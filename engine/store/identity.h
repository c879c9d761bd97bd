#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "engine/base/folder.h"

namespace varve::engine {

// Tells one database from another, so that a backup never replaces another's data.
struct Identity {
  static Identity New();
  static Result<Identity> Read(const SmallFile& file);
  Status Write(const SmallFile& file) const;

  std::array<uint64_t, 2> database;  // Random. A backup has its source's.
  // In a backup, the last log segment that was copied. Any later one holds writes of its own.
  std::optional<uint64_t> copied_through;
};

// Gives a new one to a folder that has none. A damaged one hinders only backups, and is left.
Status EnsureIdentity(const SmallFile& file);
// Keeps a later backup from erasing a write that no log will show. Fails with kUnavailable.
Status NoteWriteBesideLog(const SmallFile& file);

}  // namespace varve::engine
