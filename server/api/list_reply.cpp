#include "server/api/list_reply.h"

#include <algorithm>

#include "server/api/read.h"
#include "server/json/text.h"

namespace varve::server {
namespace {

// One task: long enough to be worth waking a thread for, and short enough to share out evenly.
constexpr size_t kPieceBytes = size_t{64} << 10;

void AppendNotes(std::string_view key, const std::vector<std::string>& notes, Bytes& out) {
  if (notes.empty()) return;
  out.push_back(',');
  json::AppendString(key, out);
  out.Append(":[");
  for (const std::string& note : notes) {
    json::AppendString(note, out);
    out.push_back(',');
  }
  out.back() = ']';
}

std::string Opening(const Envelope& envelope) {
  std::string text = R"({"status":"success","data":)";
  if (!envelope.result_type.empty()) {
    text.append(R"({"resultType":")").append(envelope.result_type).append(R"(","result":)");
  }
  return text += '[';
}

Bytes Closing(const Envelope& envelope) {
  Bytes text;
  text.push_back(']');
  if (!envelope.stats.empty()) text.Append(R"(,"stats":)" + envelope.stats);
  if (!envelope.result_type.empty()) text.push_back('}');
  AppendNotes("warnings", envelope.warnings, text);
  AppendNotes("infos", envelope.infos, text);
  text.push_back('}');
  return text;
}

// The indexes at which the next round's pieces start, and that at which it ends.
std::vector<size_t> PlanRound(const json::List& list, size_t next, size_t count, size_t max_bytes) {
  std::vector<size_t> bounds = {next};
  for (size_t round_bytes = 0; next < count && round_bytes < max_bytes;) {
    size_t bytes = 0;
    while (next < count && bytes < kPieceBytes) bytes += list.EstimateBytes(next++);
    bounds.push_back(next);
    round_bytes += bytes;
  }
  return bounds;
}

}  // namespace

Status SendList(Call& call, const json::List& list, Envelope envelope) {
  const size_t count = std::min(list.size(), envelope.limit);
  if (count < list.size()) envelope.warnings.emplace_back("results truncated due to limit");
  const std::string opening = Opening(envelope);
  const Bytes closing = Closing(envelope);
  call.exchange.response().content_type = kJsonType;

  std::vector<BufferPool::Loan> buffers;
  std::vector<std::string_view> pieces = {opening};
  for (size_t next = 0;; pieces.clear()) {
    const std::vector<size_t> bounds =
        PlanRound(list, next, count, PrintBytes(call.services.options));
    const size_t piece_count = bounds.size() - 1;
    while (buffers.size() < piece_count) buffers.push_back(call.services.reply_buffers.Borrow());
    VARVE_TRY(call.services.threads.ParallelFor(piece_count, [&](size_t piece, size_t) {
      // On this thread's stack, because the buffers' sizes would share a cache line.
      Bytes out = std::move(*buffers[piece]);
      out.clear();
      for (size_t index = bounds[piece]; index < bounds[piece + 1]; ++index) {
        if (index != 0) out.push_back(',');
        list.Append(index, out);
      }
      *buffers[piece] = std::move(out);
      return Status();
    }));
    for (size_t piece = 0; piece < piece_count; ++piece) pieces.push_back(buffers[piece]->view());
    next = bounds.back();
    if (next == count) break;
    VARVE_TRY(call.exchange.Send(pieces));
  }
  pieces.push_back(closing.view());
  return call.exchange.Finish(pieces);
}

}  // namespace varve::server
