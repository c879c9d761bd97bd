#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "tests/server/api/api_server.h"

namespace varve::server::test {
namespace {

using nlohmann::json;

constexpr std::string_view kDelete = "/api/v1/admin/tsdb/delete_series";
constexpr std::string_view kMinutes =
    "[[policy]]\nraw = '1d'\ntiers = [{ every = '1m', keep = 'forever' }]";

struct RetentionServer : ApiServer {
  Reply Delete(std::string_view parameters) {
    return client.Post(fmt::format("{}?{}", kDelete, parameters), "");
  }
  void Compact() { REQUIRE(client.Post("/api/v1/admin/compact", "").status == 204); }

  // `g` is t at every second t from 1 on.
  void WriteRamp(int seconds) {
    std::string lines;
    for (int time = 1; time <= seconds; ++time) lines += fmt::format("g value={0} {0}\n", time);
    Write(lines);
  }
  void DownsampleRamp(int seconds) {
    REQUIRE(Configure(kMinutes).status == 200);
    WriteRamp(seconds);
    Compact();
  }
  std::string Exported(std::string_view parameters) {
    return client.Get(fmt::format("/api/v1/export?match[]=g&{}", parameters)).body;
  }
};

TEST_CASE_FIXTURE(RetentionServer, "a reload takes a good file, and a bad one changes nothing") {
  Write("door value=1 1000\nfan value=1 1000");
  const auto seen = [&](std::string_view more = "") {
    return json::parse(Query(R"({__name__!=""})", fmt::format("&time=2000{}", more)).body)
        .at("/data/result"_json_pointer)
        .size();
  };
  CHECK(seen() == 0);
  CHECK(Configure("[[policy]]\nmatch = 'door'\nlookback = 'forever'").status == 200);
  CHECK(seen() == 1);
  CHECK(seen("&lookback_delta=1m") == 0);

  const Reply reply = Configure("[[policy]]\nlookbak = '1h'");
  CHECK(reply.status == 400);
  CHECK(reply.Says("varve.toml:2: unknown key 'lookbak': did you mean 'lookback'?"));
  CHECK(Metric("varve_config_last_reload_successful") == 0);
  std::filesystem::remove(api.config().current()->path);
  CHECK(client.Post("/-/reload", "").status == 400);
  CHECK(seen() == 1);

  CHECK(Configure("[[policy]]\nmatch = 'door'\n[[policy]]\nlookback = '1h'").status == 200);
  CHECK(Query("door or fan", "&time=2000").Says("fan"));
  CHECK(seen() == 1);
  CHECK(Metric("varve_config_last_reload_successful") == 1);
}

TEST_CASE_FIXTURE(RetentionServer, "a delete takes its range to the nanosecond") {
  Write("g value=1 1\ng value=2 2\ng value=3 3\nh value=2 2");
  CHECK(Delete("match[]=g&start=1.000000001&end=2.999999999").status == 204);
  CHECK(Export() == "g value=1 1000000000\ng value=3 3000000000\nh value=2 2000000000\n");
  client.Send(Head("PUT", fmt::format("{}?match[]={}", kDelete, UrlEncode(R"({__name__=~".+"})")),
                   ContentLength(0)));
  CHECK(client.Receive().status == 204);
  CHECK(Export().empty());
}

TEST_CASE_FIXTURE(RetentionServer, "a delete that may take more than was meant is refused") {
  Write("g value=1 1");
  for (const char* parameters :
       {"", "start=0&end=9", "match[]=", "match=g", "match[]=g&strat=5", "match[]=g&End=0",
        "match[]=g&from=5", "match[]=g&start=", "match[]=g&start=0&start=5",
        "match[]=g&start=5&end=0", "match[]=g&start=yesterday", "match[]=g&end=1705000000000",
        "match[]=g&end=1705000000000000000"}) {
    CHECK_MESSAGE(Delete(parameters).status == 400, parameters);
  }
  for (const char* selector : {"{}", R"({__name__=~".*"})", R"({host!="a"})"}) {
    CHECK_MESSAGE(Delete("match[]=" + UrlEncode(selector)).status == 400, selector);
  }
  const std::string target = fmt::format("{}?match[]=g", kDelete);
  CHECK(client.Post(target, R"({"start":5})", "Content-Type: application/json\r\n").status == 400);
  CHECK(client.Get(target).status == 405);
  for (const std::string& path : {target, std::string("/-/reload")}) {
    CHECK(client.Post(path, "", "Origin: https://page.example\r\n").status == 403);
  }
  CHECK(Export() == "g value=1 1000000000\n");
}

TEST_CASE_FIXTURE(RetentionServer, "a delete sees a tag called value, and never a string's text") {
  Write("door value=\"open\" 1\ndoor value=\"error\" 2\ng,value=a value=1 1");
  CHECK(Delete("match[]=" + UrlEncode(R"(door{value!="open"})")).Says("by their text"));
  CHECK(Delete("end=9999999999&match[]=" + UrlEncode(R"(g{value="a"})")).status == 204);
  CHECK(Export() == "door value=\"error\" 2000000000\ndoor value=\"open\" 1000000000\n");
}

TEST_CASE_FIXTURE(RetentionServer, "a delete that cuts a bucket names ranges that work") {
  DownsampleRamp(360);
  const auto count = [&] { return Query("count_over_time(g[6m])", "&time=360"); };
  const Reply reply = Delete("match[]=g&start=90&end=270");
  CHECK(reply.status == 422);
  CHECK(reply.Says("a 1m bucket"));
  CHECK(reply.Says("wider range that works is start=60.000000001&end=300 "));
  CHECK(reply.Says("narrower one is start=120.000000001&end=240\""));
  CHECK(Delete("match[]=g&end=1970-01-01T00:01:30Z").Says("is end=1970-01-01T00:02:00Z "));
  CHECK(count().Says(R"("360")"));

  CHECK(Delete("match[]=g&start=120.000000001&end=240").status == 204);
  CHECK(count().Says(R"("240")"));
  CHECK(Delete("match[]=g&start=1970-01-01T00:01:00.000000001Z&end=300").status == 204);
  CHECK(count().Says(R"("120")"));
}

TEST_CASE_FIXTURE(RetentionServer, "every export format tells buckets from samples") {
  DownsampleRamp(120);
  CHECK(Exported("") ==
        "# only the 1m tier holds 120 samples from 1970-01-01T00:00:01Z to 1970-01-01T00:02:00Z; "
        "use format=jsonl for its buckets: g{}\n");
  CHECK(Exported("start=70&end=80").starts_with("# only the 1m tier holds 60 samples"));
  CHECK(Exported("end=60").starts_with("# only the 1m tier holds 60 samples"));
  CHECK(Exported("format=csv&end=60") ==
        "name,labels,time,type,value\r\n"
        "\"g\",\"{}\",1970-01-01T00:01:00Z,1m count,60\r\n"
        "\"g\",\"{}\",1970-01-01T00:01:00Z,1m mean,30.5\r\n"
        "\"g\",\"{}\",1970-01-01T00:01:00Z,1m min,1\r\n"
        "\"g\",\"{}\",1970-01-01T00:01:00Z,1m max,60\r\n");
  CHECK(json::parse(Exported("format=jsonl&start=90")) == R"({
    "metric": {"__name__": "g"}, "measurement": "g", "field": "value", "time": "120000000000",
    "type": "bucket", "value": {"every": "1m", "end": "120000000000", "count": "60",
      "first_time": "61000000000", "last_time": "120000000000", "first": 61, "last": 120,
      "min": 61, "max": 120, "sum": 5430, "reset_sum": 0}})"_json);

  Write("g value=-1 70\ng value=-2 500");
  const std::string text = Exported("format=jsonl");
  CHECK(std::ranges::count(text, '\n') == 4);
  CHECK(text.find(R"("sum":1830)") < text.find(R"("value":-1)"));
  CHECK(text.find(R"("value":-1)") < text.find(R"("sum":5430)"));
  CHECK(text.find(R"("sum":5430)") < text.find(R"("value":-2)"));
}

TEST_CASE_FIXTURE(RetentionServer, "an export that is read in parts gives each bucket once") {
  constexpr int kBuckets = 60'000;
  REQUIRE(Configure("[[policy]]\nraw = '1d'\ntiers = [{ every = '10s', keep = '99y' }]").status ==
          200);
  WriteRamp(10 * kBuckets);
  Compact();
  CHECK(Metric("varve_chunk_buckets") == kBuckets);
  CHECK(std::ranges::count(Exported("format=jsonl"), '\n') == kBuckets);
  const std::string comment = Exported("");
  CHECK(comment.starts_with("# only the 10s tier holds 600000 samples"));
  CHECK(std::ranges::count(comment, '\n') == 1);
}

TEST_CASE_FIXTURE(RetentionServer, "the status API shows what the policies will do, and did") {
  REQUIRE(
      Configure("[[policy]]\nmatch = 'old'\nraw = '1d'\n[[policy]]\nmatch = '{__name__=~\"g|s\"}'\n"
                "raw = '1d'\ntiers = [{ every = '1m', keep = 'forever' }]")
          .status == 200);
  WriteRamp(120);
  Write("old value=1 1\ns value=\"text\" 1\nother value=1 1");
  CHECK(Metric("varve_samples_written_expired_total") == 1);
  json preview = json::parse(Data("status/retention"));
  CHECK(preview["heldUntil"] == "2023-11-14T23:13:20.123456789Z");
  CHECK(preview["policies"][0]["nextExpiry"]["at"] == preview["heldUntil"]);
  CHECK(preview["policies"][1]["line"] == 4);
  CHECK(preview["policies"][1]["series"] == 2);
  CHECK(preview["policies"][1]["nextDownsampling"]["bytes"] > 0);
  CHECK(preview["policies"][1]["nextExpiry"].is_null());
  CHECK(preview["unmatched"]["metrics"] == R"([{"name": "other", "series": 1}])"_json);

  Compact();
  preview = json::parse(Data("status/retention"));
  CHECK(preview["policies"][0]["series"] == 0);
  REQUIRE(preview["policies"][1]["levels"].size() == 1);
  CHECK(preview["policies"][1]["levels"][0]["level"] == "1m");
  CHECK(preview["policies"][1]["levels"][0]["keptRawSeries"] == 1);
  const json job = json::parse(Data("status/jobs")).at(engine::kDownsampleJob);
  CHECK(job["name"] == "downsample");
  CHECK(job["lastRun"] == preview["now"]);
  CHECK(job["lastError"].is_null());
  CHECK(Metric(R"(varve_background_last_run_timestamp_seconds{task="expire"})") > 1.7e9);
  CHECK(Metric(R"(varve_background_failing{task="expire"})") == 0);
}

TEST_CASE_FIXTURE(RetentionServer, "a full quota refuses writes until it is raised") {
  WriteRamp(120);
  REQUIRE(Configure("max_disk = '100B'").status == 200);
  CHECK(Metric("varve_max_disk_bytes") == 100);
  const Reply reply = client.Post("/write", "h value=1 1");
  CHECK(reply.status == 503);
  CHECK(reply.header("retry-after") == "5");
  CHECK(reply.Says("max_disk is 100"));
  CHECK(Query("count_over_time(g[2m])", "&time=120").Says(R"("120")"));
  REQUIRE(Configure("").status == 200);
  Write("h value=1 1");
}

}  // namespace
}  // namespace varve::server::test
