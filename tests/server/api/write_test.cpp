#include <doctest/doctest.h>
#include <snappy.h>
#include <zstd.h>

#include <nlohmann/json.hpp>

#include "tests/server/api/api_server.h"
#include "tests/server/protocol/write_request.h"

namespace varve::server::test {
namespace {

using nlohmann::json;

constexpr std::array kLinePaths = {"/write", "/api/v2/write", "/api/v3/write_lp"};
const std::string kProtobuf = "Content-Type: application/x-protobuf\r\n";
const std::string kSnappy = "Content-Encoding: snappy\r\n";

std::string Snappy(const std::string& message) {
  std::string block;
  snappy::Compress(message.data(), message.size(), &block);
  return block;
}

std::string Zstd(const std::string& message) {
  std::string frame(ZSTD_compressBound(message.size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), message.data(), message.size(), 1));
  return frame;
}

std::string OneSample(const std::string& name) {
  return SeriesField({{"__name__", name}}, SampleField(1.5, 1000));
}

TEST_CASE_FIXTURE(ApiServer, "each API has its own default precision and names its database") {
  for (const auto& [target, line] : std::initializer_list<std::pair<const char*, const char*>>{
           {"/write", "a f=1 1"},
           {"//write?db=d&rp=autogen&precision=h&u=root&p=root", "b f=1 1"},
           {"/write?db=d&rp=week&precision=u", "c f=1 1"},
           {"/api/v2/write?org=o&bucket=d/autogen", "d f=1 1"},
           {"/api/v2/write?bucket=d/week&precision=ms", "e f=1 1"},
           {"/api/v3/write_lp?db=d&no_sync=true", "f f=1 1"},
           {"/write?rp=week&precision=s", "g f=1"},
       }) {
    // What curl sends by default, and yet no form.
    CHECK_MESSAGE(client.Post(target, line, kFormType).status == 204, target);
  }
  CHECK(Export() ==
        "a f=1 1\n"
        "b,db=d f=1 3600000000000\n"
        "c,db=d/week f=1 1000\n"
        "d,db=d f=1 1\n"
        "e,db=d/week f=1 1000000\n"
        "f,db=d f=1 1000000000\n"
        "g f=1 1700000000000000000\n");
}

TEST_CASE_FIXTURE(ApiServer, "an empty write succeeds") {
  for (const char* path : kLinePaths) {
    CHECK(client.Post(path, "", "Content-Encoding: gzip\r\n").status == 204);
  }
  CHECK(client.Post("/api/v1/write", Snappy(""), kProtobuf + kSnappy).status == 204);
}

TEST_CASE_FIXTURE(ApiServer, "a bad line is reported in the dialect of its API") {
  const auto refusal = [&](const char* target) {
    const Reply reply = client.Post(target, "m f=1 1\nm f=2,g\xff 2\nm f=3 3");
    CHECK(reply.status == 400);
    CHECK(reply.header("content-type") == "application/json");
    CHECK(!reply.header("x-influxdb-version").empty());
    return json::parse(reply.body);
  };
  const std::string summary =
      "partial write of line protocol occurred: 2 lines stored, 1 refused; line 2: ";

  CHECK(refusal("/api/v3/write_lp?accept_partial=false")["data"].size() == 1);
  CHECK(Export().empty());

  CHECK(refusal("/write")["error"].get<std::string>().starts_with(summary));
  const json v2 = refusal("/api/v2/write");
  CHECK(v2["code"] == "invalid");
  CHECK(v2["message"].get<std::string>().starts_with(summary));
  const json v3 = refusal("/api/v3/write_lp?precision=ns");
  CHECK(v3["error"].get<std::string>().starts_with(summary));
  CHECK(v3["data"][0]["line_number"] == 2);
  CHECK(v3["data"][0]["original_line"] == "m f=2,g\\xff 2");
  CHECK(Export() == "m f=1 1\nm f=3 3\n");
  CHECK(Metric(R"(varve_write_stored_total{protocol="line"})") == 6);
  CHECK(Metric(R"(varve_write_refused_total{protocol="line"})") == 4);
}

TEST_CASE_FIXTURE(ApiServer, "a quoted line cannot make Telegraf retry forever") {
  const Reply reply = client.Post("/write", "log text=\"database not found\",");
  CHECK(reply.status == 400);
  CHECK(!reply.Says("database not found"));
}

TEST_CASE("a request that is broken or too large stores nothing") {
  ApiServer varve([](ApiOptions& options) { options.max_body_bytes = 1 << 20; });
  const auto post = [&](const std::string& target, const std::string& body, const char* coding) {
    return Client(varve.server.port())
        .Post(target, body, std::string("Content-Encoding: ") + coding + "\r\n");
  };
  const std::string line = "m f=1 1\n";
  const std::string packed = Zip(line);
  const std::string huge = line + std::string(1 << 20, '\n');
  for (const std::string path : kLinePaths) {
    CHECK(post(path, packed.substr(0, packed.size() - 10), "gzip").status == 400);
    CHECK(post(path, huge, "identity").status == 413);
    CHECK(post(path, Zip(huge), "gzip").status == 413);
    CHECK(post(path, line, "br").status == 415);
    CHECK(post(path + "?precision=days", line, "identity").Says("unknown precision"));

    Client client(varve.server.port());
    client.Send(Head("POST", path, ContentLength(100)) + line);
    client.StopSending();
    CHECK(client.Receive().status == 400);
  }
  CHECK(json::parse(post("/api/v2/write", huge, "identity").body)["code"] == "request too large");
  CHECK(varve.Export().empty());

  const std::string block = Snappy(huge);
  CHECK(varve.client.Post("/api/v1/write", block).status == 413);
  CHECK(varve.client.Post("/api/v1/write", block, "User-Agent: vmagent\r\n").status == 400);
}

TEST_CASE_FIXTURE(ApiServer, "a full disk tells every sender to try again") {
  database.disk_full = true;
  std::vector<Reply> replies = {client.Post("/api/v1/write", Snappy(OneSample("m")))};
  for (const char* path : kLinePaths) replies.push_back(client.Post(path, "m f=1"));
  const std::string gauge = Nested(1, "m") + Nested(5, Nested(1, Double(3, 1) + Double(4, 1)));
  replies.push_back(
      client.Post("/api/v1/otlp/v1/metrics", Nested(1, Nested(2, Nested(2, gauge))), kProtobuf));
  for (const Reply& reply : replies) {
    CHECK(reply.status == 503);
    CHECK(reply.header("retry-after") == "5");
    CHECK(reply.Says("No space left"));
  }
  CHECK(Metric(R"(varve_write_failures_total{protocol="line"})") == 3);
}

TEST_CASE_FIXTURE(ApiServer, "remote write takes snappy and zstd") {
  const std::string zstd = "Content-Encoding: zstd\r\n";
  const std::string typed =
      "Content-Type: application/x-protobuf;proto=prometheus.WriteRequest\r\n";
  CHECK(client.Post("/api/v1/write?get_vm_proto_version=1", "").body == "1");
  CHECK(client.Post("/api/v1/write", Snappy(OneSample("a")), typed + kSnappy).status == 204);
  CHECK(client.Post("/api/v1/write?db=d", Zstd(OneSample("b")), kProtobuf + zstd).status == 204);
  CHECK(client.Post("/api/v1/write", Snappy(OneSample("c")), kProtobuf + zstd).status == 204);
  CHECK(Export() ==
        "a value=1.5 1000000000\nb,db=d value=1.5 1000000000\nc value=1.5 1000000000\n");
}

TEST_CASE_FIXTURE(ApiServer, "remote write refuses for good what can never succeed") {
  const std::string good = OneSample("m");
  const auto status = [&](const std::string& body, const std::string& headers) {
    return Client(server.port()).Post("/api/v1/write", body, headers).status;
  };
  CHECK(status(good, kProtobuf + kSnappy) == 400);
  CHECK(status(Snappy(good + "\x0a\x7f"), kProtobuf + kSnappy) == 400);
  CHECK(status(Zip(good), kProtobuf + "Content-Encoding: gzip\r\n") == 415);
  CHECK(status(Snappy(good), kFormType + kSnappy) == 415);
  const std::string typed = "Content-Type: application/x-protobuf; proto=io.prometheus.write.";
  CHECK(status(Snappy(good), typed + "v2.Request\r\n") == 400);
  CHECK(status(Snappy(good), typed + "v3.Request\r\n") == 415);
  CHECK(Export().empty());

  const std::string twice =
      SeriesField({{"__name__", "n"}, {"a", "1"}, {"a", "2"}}, SampleField(1, 1));
  const Reply reply = client.Post("/api/v1/write", Snappy(good + twice), kProtobuf + kSnappy);
  CHECK(reply.status == 400);
  CHECK(reply.body.starts_with("1 sample stored, 1 refused; series 2: "));
  CHECK(Export() == "m value=1.5 1000000000\n");
}

TEST_CASE_FIXTURE(ApiServer, "InfluxDB's clients get their handshake") {
  const Reply ping = client.Get("/ping");
  CHECK(ping.status == 204);
  CHECK(!ping.header("x-influxdb-build").empty());
  CHECK(json::parse(client.Get("/ping?verbose=true").body)["version"] ==
        ping.header("x-influxdb-version"));
  const json health = json::parse(client.Get("/health").body);
  CHECK(health["name"] == "influxdb");
  CHECK(health["status"] == "pass");

  CHECK(client.Post("/query", "q=" + UrlEncode(R"(CREATE DATABASE "a \"b\"")"), kFormType).body ==
        R"({"results":[{"statement_id":0}]})");
  CHECK(client.Post("/write?db=c&rp=week", "m f=1").status == 204);
  CHECK(client.Get("/query?q=show+databases;").body ==
        R"({"results":[{"statement_id":0,"series":[{"name":"databases","columns":["name"],)"
        R"("values":[["a \"b\""],["c"]]}]}]})");
  for (const std::string q : {"", "SELECT 1", "CREATE DATABASE", "SHOW DATABASES; DROP DATABASE c",
                              "CREATE DATABASE d; DROP DATABASE c"}) {
    CHECK_MESSAGE(client.Get("/query?q=" + UrlEncode(q)).status == 400, q);
  }
}

}  // namespace
}  // namespace varve::server::test
