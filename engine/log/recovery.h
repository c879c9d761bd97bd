#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "engine/base/folder.h"
#include "engine/head/head.h"
#include "engine/head/row_table.h"

namespace varve::engine {

// Where the log goes on.
struct LogPosition {
  uint64_t segment = 0;         // It has no records yet, and may have no file.
  uint64_t previous_bytes = 0;  // Of the segment before.
};

struct RecoveredLog {
  std::vector<ClosedHead> heads;  // Oldest first.
  LogPosition next;
};

using OnReplay = std::function<void(const TableView&, const Entries&)>;

// Replays the segments after `sealed_through` into `table` and a head each, and removes the others.
Result<RecoveredLog> RecoverLog(const NumberedFiles& files, uint64_t sealed_through,
                                RowTable& table, const OnReplay& on_replay);

}  // namespace varve::engine
