#include "server/client/export.h"

#include "engine/base/error.h"
#include "query/query.h"
#include "server/client/terminal.h"
#include "server/protocol/time_text.h"

namespace varve::client {
namespace {

// Counts the comments of line protocol that comes in pieces. An export has one for each omission.
class CommentCounter {
 public:
  void Add(std::string_view text) {
    for (size_t at = 0; (at = text.find('#', at)) != std::string_view::npos; ++at) {
      if ((at == 0 ? last_ : text[at - 1]) == '\n') ++count_;
    }
    if (!text.empty()) last_ = text.back();
  }
  uint64_t count() const { return count_; }

 private:
  char last_ = '\n';
  uint64_t count_ = 0;
};

void MentionAggregates(Connection& connection) {
  const Result<Document> aggregates = connection.Fetch("/api/v1/status/aggregates");
  if (!aggregates.ok() || aggregates->empty()) return;
  Tell(
      fmt::format("note: of {}, only the steps that can no longer be computed were exported; "
                  "configure the same "
                  "ones before importing, and the rest follow from the samples",
                  Counted(aggregates->size(), "aggregate")));
}

}  // namespace

Status Export(const Remote& remote, const ExportFlags& flags) {
  VARVE_ASSIGN(const TimeRange range, flags.span.Read(TimeRange()));
  Arguments arguments = {{"format", flags.format},
                         {"start", server::FormatSeconds(range.first)},
                         {"end", server::FormatSeconds(range.last)}};
  for (const std::string& selector : flags.selectors) {
    VARVE_TRY(WithCaret(query::ParseSelector(selector).status(), selector));
    arguments.emplace_back("match[]", selector);
  }
  if (flags.selectors.empty()) arguments.emplace_back("match[]", R"({__name__!=""})");
  // With all their inputs, steps would only stand in the way of the same aggregates elsewhere.
  const bool is_whole = flags.selectors.empty() && range == TimeRange() && flags.format == "jsonl";
  if (is_whole) arguments.emplace_back("steps", "final");

  CommentCounter omissions;
  bool is_empty = true;
  const auto print = [&](std::string_view text) {
    is_empty &= text.empty();
    if (flags.format == "lp") omissions.Add(text);
    return PrintVerbatim(text);
  };
  Connection connection(remote);
  VARVE_ASSIGN(const Reply reply, connection.Ask("/api/v1/export", arguments, print));
  VARVE_TRY(reply.Check());
  if (is_empty) Tell("No sample matches.");
  if (is_whole) MentionAggregates(connection);
  if (omissions.count() == 0) return {};
  return Error(StatusCode::kUnprocessable,
               "line protocol cannot hold all of it, as {} will show; --format jsonl can",
               Counted(omissions.count(), "comment"));
}

}  // namespace varve::client
