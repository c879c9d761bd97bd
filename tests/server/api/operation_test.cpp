#include <doctest/doctest.h>
#include <fmt/core.h>

#include <thread>
#include <vector>

#include "tests/server/api/api_server.h"

namespace varve::server::test {
namespace {

// Takes far longer than any test waits, and little memory.
constexpr std::string_view kEndlessQuery =
    "/api/v1/query_range?start=0&end=11000&step=1&query="
    "quantile_over_time(scalar(vector(time()/11000)),sin(vector(time()))[5d:1s])";

TEST_CASE("until the database is open, the server is healthy but asks for patience") {
  Api api(ApiOptions::ForMemory(uint64_t{1} << 30));
  const RunningServer server(api);
  Client client(server.port());
  CHECK(client.Get("/-/healthy").status == 200);
  CHECK(client.Get("/-/ready").status == 503);
  const Reply reply = client.Post("/write", "m f=1");
  CHECK(reply.body == R"({"error":"the server is starting"})");
  CHECK(reply.header("retry-after") == "5");
}

TEST_CASE_FIXTURE(ApiServer, "an unknown path or method is never a success") {
  CHECK(client.Get("/-/ready").status == 200);
  for (const char* path : {"/", "/writes", "/write/", "/api/v1/label/values", "/api/v1/alerts"}) {
    CHECK_MESSAGE(client.Post(path, "m f=1").status == 404, path);
  }
  CHECK(client.Get("/api/v1/nothing").Says(R"("errorType":"not_found")"));
  const Reply reply = client.Get("/api/v1/admin/compact");
  CHECK(reply.status == 405);
  CHECK(reply.header("allow") == "POST");
}

TEST_CASE_FIXTURE(ApiServer, "a web page from elsewhere can neither write nor read") {
  for (const char* headers : {
           "Origin: https://page.example\r\n",
           "Origin: http://localhost:3000\r\n",
           "Origin: null\r\n",
           "Sec-Fetch-Site: cross-site\r\nSec-Fetch-Dest: script\r\n",
           "Sec-Fetch-Site: same-site\r\n",
           "Host: page.example:8086\r\nOrigin: http://page.example:8086\r\n",
           "Host: 127.0.0.1.page.example\r\n",
           "Host: page.example.\r\n",
           "Host: page:8086\r\n",
           "Host: page.internal\r\n",
           "Host: localhost.page.example\r\n",
       }) {
    CAPTURE(headers);
    CHECK(client.Post("/write", "m f=1", headers).status == 403);
    CHECK(client.Get("/api/v1/labels", headers).status == 403);
  }
  const char* const link = "Sec-Fetch-Site: cross-site\r\nSec-Fetch-Dest: document\r\n";
  CHECK(client.Post("/write", "m f=1", link).status == 403);
  CHECK(client.Get("/query?q=CREATE+DATABASE+d", link).status == 403);
  CHECK(Export().empty());

  for (const char* headers : {
           link,
           "Host: 127.0.0.1:8086\r\nOrigin: http://127.0.0.1:8086\r\n",
           "Host: [::1]:8086\r\n",
           "Host: host.docker.internal:8086\r\n",
           "Origin: https://proxy.example\r\nSec-Fetch-Site: same-origin\r\n",
       }) {
    const Reply reply = client.Get("/api/v1/labels", headers);
    CHECK_MESSAGE(reply.status == 200, headers);
    CHECK(reply.header("access-control-allow-origin").empty());
  }
}

TEST_CASE("under --no-auth any host name will do, but no other origin") {
  ApiServer varve([](ApiOptions& options) { options.exposure = Exposure::kIntended; });
  const std::string host = "Host: varve.example\r\n";
  CHECK(varve.client.Get("/ping", host).status == 204);
  CHECK(varve.client.Get("/ping", host + "Origin: http://page.example\r\n").status == 403);
}

TEST_CASE("a query waits for its turn, within its timeout") {
  ApiServer varve([](ApiOptions& options) { options.light_queries = 1; });
  varve.database.reads_held = true;
  Client first(varve.server.port());
  first.Send(Head("GET", "/api/v1/query?query=1"));
  REQUIRE(Eventually([&] { return varve.database.snapshots == 1; }));
  Client second(varve.server.port());
  second.Send(Head("GET", "/api/v1/labels"));
  REQUIRE(Eventually([&] { return varve.Metric("varve_queries_waiting") == 1; }));

  const Reply late = varve.Query("1", "&timeout=30ms");
  CHECK(late.status == 503);
  CHECK(late.Says(R"("errorType":"timeout")"));
  varve.Write("m f=1 1");
  CHECK(varve.database.snapshots == 1);

  varve.database.reads_held = false;
  CHECK(first.Receive().status == 200);
  CHECK(second.Receive().Says("__name__"));
}

TEST_CASE("a query that outgrows its light share runs again, up to the limit") {
  ApiServer varve([](ApiOptions& options) {
    options.light_query_bytes = 1 << 20;
    options.query_limits.max_memory_bytes = 32 << 20;
  });
  CHECK(varve.Query("count_over_time(vector(time())[3d:1s])").Says(R"("259200")"));
  CHECK(varve.database.snapshots == 2);
  const Reply reply = varve.Query("count_over_time(vector(time())[300d:1s])");
  CHECK(reply.status == 422);
  CHECK(reply.Says("limit"));
}

TEST_CASE_FIXTURE(ApiServer, "a running query ends with its time, its client or the server") {
  const auto runs = [&](double count) {
    return Eventually([&] { return Metric("varve_queries_running") == count; });
  };
  CHECK(client.Get(fmt::format("{}&timeout=0.05", kEndlessQuery)).Says("timed out after 0.05 s"));

  Client impatient(server.port());
  impatient.Send(Head("GET", kEndlessQuery));
  CHECK(runs(1));
  impatient.StopSending();
  CHECK(impatient.Receive().status == 499);

  Client patient(server.port());
  patient.Send(Head("GET", kEndlessQuery));
  CHECK(runs(1));
  server.Stop();
  CHECK(patient.Receive().Says(R"("errorType":"unavailable")"));
}

TEST_CASE_FIXTURE(ApiServer, "each client reads its own writes while others write and compact") {
  constexpr int kClients = 4;
  constexpr int kWrites = 25;
  std::vector<std::jthread> threads(kClients);
  for (int id = 0; id < kClients; ++id) {
    threads[id] = std::jthread([&, id] {
      Client own(server.port());
      const std::string count =
          fmt::format("/api/v1/query?time=99&query=count_over_time(m{}[1h])", id);
      for (int i = 1; i <= kWrites; ++i) {
        CHECK(own.Post("/write?precision=s", fmt::format("m{} value=1 {}", id, i)).status == 204);
        CHECK(own.Get(count).Says(fmt::format(R"([99,"{}"])", i)));
        CHECK(own.Get(i % 2 == 0 ? "/metrics" : "/api/v1/export?match[]=m0").status == 200);
        if (i % 10 == id) CHECK(own.Post("/api/v1/admin/compact", "").status == 204);
      }
    });
  }
  threads.clear();
  CHECK(Metric("varve_samples_written_total") == kClients * kWrites);
  CHECK(Metric(R"(varve_query_duration_seconds_bucket{kind="instant",le="+Inf"})") >=
        kClients * (kWrites - 1));
  CHECK(Metric(R"(varve_write_duration_seconds_count{protocol="line"})") == kClients * kWrites);
  CHECK(Metric(R"(varve_background_runs_total{task="seal"})") >= 1);
  CHECK(Metric("process_resident_memory_bytes") > 1 << 20);
}

}  // namespace
}  // namespace varve::server::test
