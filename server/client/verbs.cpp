#include "server/client/verbs.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <memory>

#include "server/client/export.h"
#include "server/client/import/import.h"
#include "server/client/query.h"
#include "server/client/status.h"
#include "server/client/terminal.h"

namespace varve::client {
namespace {

constexpr std::string_view kCommonHelp = R"(
VARVE_TOKEN holds the secret for a server that has tokens. NO_COLOR turns colour off.
Exit codes: 0 done, 1 failed, 2 bad usage or input, 3 done in part, 4 server unreachable or busy.)";

int ExitCodeOf(StatusCode code) {
  switch (code) {
    case StatusCode::kOk:
      return 0;
    case StatusCode::kInvalid:
      return 2;
    case StatusCode::kUnprocessable:
      return 3;
    case StatusCode::kUnavailable:
      return 4;
    default:
      return 1;
  }
}

struct AllFlags {
  Remote remote;
  ImportFlags import;
  ExportFlags export_;
  QueryFlags query;
  StatusFlags status;
};

CLI::App& AddVerb(CLI::App& app, const char* name, const char* purpose, std::string_view examples,
                  Remote& remote) {
  CLI::App& verb = *app.add_subcommand(name, purpose);
  verb.footer(fmt::format("Examples:{}\n{}", examples, kCommonHelp));
  verb.add_option("--url", remote.url, "The server; by default VARVE_URL, or " + Remote().url)
      ->type_name("URL");
  verb.add_option("--ca-file", remote.ca_file, "The authority for https; by default VARVE_CA_FILE")
      ->type_name("FILE");
  return verb;
}

// A flag that takes one value each time it is given.
template <typename Value>
CLI::Option* Add(CLI::App& verb, const char* name, const char* type, Value& value,
                 const char* meaning) {
  return verb.add_option(name, value, meaning)->type_name(type)->allow_extra_args(false);
}

CLI::Option* AddChoice(CLI::App& verb, const char* name, const std::vector<std::string>& choices,
                       std::string& value, const char* meaning) {
  return Add(verb, name, "WORD", value, meaning)->check(CLI::IsMember(choices).description(""));
}

void AddSpan(CLI::App& verb, SpanFlags& span, const char* end_name, const char* end_meaning) {
  CLI::Option* since = Add(verb, "--since", "DURATION", span.since, "How far back, such as 6h");
  Add(verb, "--start", "TIME", span.start, "Unix seconds, 2024-05-01 (UTC) or RFC 3339")
      ->excludes(since);
  Add(verb, end_name, "TIME", span.end, end_meaning);
}

void AddCsv(CLI::App& verb, csv::Flags& flags) {
  verb.option_defaults()->group("For CSV");
  Add(verb, "--measurement", "NAME", flags.measurement, "Name the series NAME_column");
  Add(verb, "--time", "COLUMN", flags.time, "The time; twice for a date and a time of day");
  Add(verb, "--tag", "COLUMN", flags.tags, "A label, as any column of text is by default");
  Add(verb, "--text", "COLUMN", flags.texts, "A series of strings");
  Add(verb, "--number", "COLUMN", flags.numbers, "A series of numbers");
  Add(verb, "--ignore", "COLUMN", flags.ignored, "A column to leave out");
  Add(verb, "--columns", "A,B,C", flags.columns, "The names, for a file with no header")
      ->delimiter(',');
  Add(verb, "--header", "LINE", flags.header_line, "The line that has the names");
  Add(verb, "--timezone", "ZONE", flags.timezone, "UTC, local, +02:00 or a name like Europe/Oslo");
  AddChoice(verb, "--date-order", {"dmy", "mdy", "ymd"}, flags.date_order,
            "dmy, mdy or ymd, for a date like 01/02/2024");
  AddChoice(verb, "--repeated-hour", {"first", "second", "in-order"}, flags.repeated_hour,
            "first, second or in-order, when clocks go back");
  AddChoice(verb, "--decimal", {"point", "comma"}, flags.decimal,
            "point or comma, for a number like 1,234");
  verb.add_flag("--serial-dates", flags.serial_dates, "Times count days, as in a spreadsheet");
}

const CLI::App& AddImport(CLI::App& app, ImportFlags& flags, Remote& remote) {
  CLI::App& verb = AddVerb(app, "import", "Load files of line protocol, CSV or JSON Lines", R"(
  varve import history.lp.gz --db telegraf
  varve import cellar.csv --timezone Europe/Oslo --label room=cellar --dry-run
  varve export --url http://old:8086 | varve import -)",
                           remote);
  verb.add_option("FILE", flags.files, "Plain or gzip; - is standard input")->type_name("");
  AddChoice(verb, "--format", {"lp", "csv", "jsonl", "prometheus", "openmetrics"}, flags.format,
            "lp, csv, jsonl, prometheus or openmetrics; by default what the file looks like");
  Add(verb, "--db", "NAME", flags.database, "The db label, as a write's db parameter gives it");
  Add(verb, "--label", "NAME=VALUE", flags.labels, "A label for every series; may be repeated");
  Add(verb, "--precision", "UNIT", flags.precision, "Of timestamps: ns, us, ms, s, m, h or auto");
  Add(verb, "--encoding", "NAME", flags.encoding, "If not UTF-8: windows-1252, utf-16 and so on");
  Add(verb, "--retry-for", "DURATION", flags.retry_for,
      "How long to wait for a busy server; by default 5m");
  verb.add_flag("--dry-run", flags.dry_run, "List the series and times, and send nothing");
  AddCsv(verb, flags.csv);
  return verb;
}

const CLI::App& AddExport(CLI::App& app, ExportFlags& flags, Remote& remote) {
  CLI::App& verb = AddVerb(app, "export", "Write samples and buckets to standard output", R"(
  varve export | gzip > everything.jsonl.gz
  varve export '{db="telegraf"}' --since 7d --format lp
  varve export room_temp --start 2024-05-01 --end 2024-06-01 --format csv > may.csv)",
                           remote);
  verb.add_option("SELECTOR", flags.selectors, "The series; by default all")->type_name("");
  AddChoice(verb, "--format", {"jsonl", "lp", "csv"}, flags.format,
            "jsonl, the default, holds everything; or lp or csv");
  AddSpan(verb, flags.span, "--end", "The last time to include");
  return verb;
}

const CLI::App& AddQuery(CLI::App& app, QueryFlags& flags, Remote& remote) {
  CLI::App& verb = AddVerb(app, "query", "Evaluate PromQL, now or over a span of time", R"(
  varve query 'topk(5, cpu_usage)'
  varve query 'sum by (host) (rate(net_bytes_recv[5m]))' --since 6h
  varve query room_temp --since 7d --step 1h --format csv)",
                           remote);
  verb.add_option("EXPRESSION", flags.expression, "PromQL")->type_name("")->required();
  AddChoice(verb, "--format", {"table", "plot", "json", "csv"}, flags.format,
            "table, plot, json or csv; by default a span is a plot");
  AddSpan(verb, flags.span, "--end,--time", "The end of the span, or the one time; by default now");
  Add(verb, "--step", "DURATION", flags.step, "Between points; by default what fits");
  return verb;
}

const CLI::App& AddStatus(CLI::App& app, StatusFlags& flags, Remote& remote) {
  CLI::App& verb = AddVerb(app, "status", "Show what a server holds and does", R"(
  varve status
  varve status --top 30 --url https://metrics.example.org)",
                           remote);
  AddChoice(verb, "--format", {"table", "json"}, flags.format, "table or json");
  Add(verb, "--top", "N", flags.top, "How many metrics and labels to list; by default 10");
  return verb;
}

}  // namespace

std::function<std::optional<int>()> AddVerbs(CLI::App& app) {
  const auto flags = std::make_shared<AllFlags>();
  Remote& remote = flags->remote;
  // These are defaults, which flags replace. The token has no flag, which other users could read.
  for (const auto& [name, setting] :
       {std::pair("VARVE_URL", &remote.url), std::pair("VARVE_TOKEN", &remote.token),
        std::pair("VARVE_CA_FILE", &remote.ca_file)}) {
    const char* const value = std::getenv(name);
    if (value != nullptr && *value != '\0') *setting = value;
  }
  const std::vector<std::pair<const CLI::App*, std::function<Status()>>> verbs = {
      {&AddImport(app, flags->import, remote),
       [=] { return Import(flags->remote, flags->import); }},
      {&AddExport(app, flags->export_, remote),
       [=] { return Export(flags->remote, flags->export_); }},
      {&AddQuery(app, flags->query, remote), [=] { return Query(flags->remote, flags->query); }},
      {&AddStatus(app, flags->status, remote),
       [=] { return ShowStatus(flags->remote, flags->status); }}};
  return [verbs]() -> std::optional<int> {
    for (const auto& [verb, run] : verbs) {
      if (!verb->parsed()) continue;
      const Status status = run();
      if (!status.ok()) Tell(fmt::format("varve: {}", status.message()));
      return ExitCodeOf(status.code());
    }
    return std::nullopt;
  };
}

}  // namespace varve::client
