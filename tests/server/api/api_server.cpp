#include "tests/server/api/api_server.h"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <fstream>
#include <set>
#include <sstream>

namespace varve::server::test {
namespace {

ApiOptions OptionsWith(const Clock& clock, const std::function<void(ApiOptions&)>& adjust) {
  ApiOptions options = ApiOptions::ForMemory(uint64_t{1} << 30);
  options.clock = &clock;
  if (adjust) adjust(options);
  return options;
}

}  // namespace

ApiServer::ApiServer(const std::function<void(ApiOptions&)>& adjust)
    : api(OptionsWith(clock, adjust), {.path = folder.path() / "varve.toml"}) {
  api.Start(database);
}

Reply ApiServer::Configure(std::string_view toml) {
  std::ofstream(api.config().current()->path) << toml;
  return client.Post("/-/reload", "");
}

void ApiServer::Write(std::string_view lines) {
  const Reply reply = client.Post("/write?precision=s", lines);
  REQUIRE_MESSAGE(reply.status == 204, reply.body);
}

std::string ApiServer::Export(std::string_view selector, std::string_view more) {
  const Reply reply =
      client.Get(fmt::format("/api/v1/export?match[]={}{}", UrlEncode(selector), more));
  REQUIRE_MESSAGE(reply.status == 200, reply.body);
  std::multiset<std::string> lines;
  std::istringstream text(reply.body);
  for (std::string line; std::getline(text, line);) lines.insert(line);
  std::string sorted;
  for (const std::string& line : lines) sorted.append(line).append("\n");
  return sorted;
}

Reply ApiServer::Query(std::string_view expression, std::string_view more) {
  const bool is_range = more.contains("&step=");
  return client.Post(is_range ? "/api/v1/query_range" : "/api/v1/query",
                     fmt::format("query={}{}", UrlEncode(expression), more), kFormType);
}

std::string ApiServer::Data(std::string_view target) {
  constexpr std::string_view kOpening = R"({"status":"success","data":)";
  std::string body = client.Get(fmt::format("/api/v1/{}", target)).body;
  if (!body.starts_with(kOpening)) return body;
  return body.substr(kOpening.size(), body.size() - kOpening.size() - 1);
}

double ApiServer::Metric(std::string_view series) {
  const std::string page = client.Get("/metrics").body;
  const size_t at = page.find(fmt::format("\n{} ", series));
  return at == std::string::npos ? -1 : std::stod(page.substr(at + series.size() + 2));
}

}  // namespace varve::server::test
