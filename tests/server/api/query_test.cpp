#include <doctest/doctest.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/server/api/api_server.h"

namespace varve::server::test {
namespace {

using nlohmann::json;

TEST_CASE_FIXTURE(ApiServer, "each type of result has Prometheus's shape") {
  Write("m,A=x,z=y value=1 10\nm,A=x,z=y value=2.5 20");
  const std::string metric = R"({"metric":{"A":"x","__name__":"m","z":"y"},)";
  CHECK(Data("query?query=1%2B1&time=4") == R"({"resultType":"scalar","result":[4,"2"]})");
  CHECK(Data("query?query='a'&time=4") == R"({"resultType":"string","result":[4,"a"]})");
  CHECK(Data("query?query=none") == R"({"resultType":"vector","result":[]})");
  CHECK(Data("query?query=m&time=20.25") ==
        R"({"resultType":"vector","result":[)" + metric + R"("value":[20.250,"2.5"]}]})");
  CHECK(Data("query?query=m[1m]&time=60") ==
        R"({"resultType":"matrix","result":[)" + metric + R"("values":[[10,"1"],[20,"2.5"]]}]})");
  CHECK(Data("query_range?query=sum(m)&start=0&end=25&step=12") ==
        R"({"resultType":"matrix","result":[{"metric":{},"values":[[12,"1"],[24,"2.5"]]}]})");
}

TEST_CASE_FIXTURE(ApiServer, "a query with no time sees what was written a moment ago") {
  CHECK(client.Post("/write", "m value=7").status == 204);
  CHECK(Query("m").Says(R"([1700000000.124,"7"])"));
}

TEST_CASE_FIXTURE(ApiServer, "times and steps are read in every spelling") {
  for (const auto& [text, time] : std::initializer_list<std::pair<const char*, const char*>>{
           {"1700000000", "1700000000"},
           {"1.7e9", "1700000000"},
           {"1700000000.0004", "1700000000"},
           {"1700000000.9999999999", "1700000001"},
           {"+.5", "0.500"},
           {"-1.0016", "-1.002"},
           {"2023-11-14T22:13:20.05Z", "1700000000.050"},
           {"2023-11-14T23:13:20+01:00", "1700000000"},
           {"1700000000000", "9223372036.854"},
           {"-292273086-05-16T16:47:06Z", "-9223372036.855"},
       }) {
    const Reply reply = Query("1", "&time=" + UrlEncode(text));
    CHECK_MESSAGE(reply.Says(fmt::format(R"([{},"1"])", time)), text, reply.body);
  }
  for (const std::string step : {"90", "90.0004", "1m30s", "90000ms"}) {
    CHECK(Query("1", "&start=0&end=179&step=" + step).Says(R"([[0,"1"],[90,"1"]])"));
  }
}

TEST_CASE_FIXTURE(ApiServer, "a form and the URL are read together, the form first") {
  const Reply reply = client.Post("/api/v1/query?query=1&time=5", Zip("query=2"),
                                  kFormType + "Content-Encoding: gzip\r\n");
  CHECK(reply.Says(R"([5,"2"])"));
}

TEST_CASE_FIXTURE(ApiServer, "lookback_delta and limit apply") {
  Write("m,h=a value=1 0\nm,h=b value=1 0");
  CHECK(Query("count(m)", "&time=400").Says(R"("result":[])"));
  CHECK(Query("count(m)", "&time=400&lookback_delta=10m").Says(R"([400,"2"])"));
  const json cut = json::parse(Query("m", "&time=0&limit=1").body);
  CHECK(cut["data"]["result"].size() == 1);
  CHECK(cut["warnings"] == json::array({"results truncated due to limit"}));
  for (const std::string limit : {"0", "2"}) {
    CHECK(!Query("m", "&time=0&limit=" + limit).Says("warnings"));
  }
}

TEST_CASE_FIXTURE(ApiServer, "a bad parameter is named") {
  for (const auto& [target, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"query", "\"query\""},
           {"query?query=sum(", "1:5: parse error"},
           {"query?query=1&time=noon", "\"time\""},
           {"query?query=1&time=NaN", "\"time\""},
           {"query?query=1&timeout=soon", "\"timeout\""},
           {"query?query=1&limit=-1", "\"limit\""},
           {"query?query=1&lookback_delta=-1", "\"lookback_delta\""},
           {"query?query=%", "escape"},
           {"query?query=%ff", "parse error"},
           {"query_range?query=1&end=1&step=1", "\"start\""},
           {"query_range?query=1&start=2&end=1&step=1", "\"end\""},
           {"query_range?query=1&start=1&end=2", "\"step\""},
           {"query_range?query=1&start=1&end=2&step=0", "\"step\""},
           {"query_range?query=1&start=0&end=11001&step=1", "11000 points"},
           {"query_range?query=m[1m]&start=1&end=2&step=1", "range vector"},
           {"series", "match[]"},
           {"series?match[]={a=''}", "\"match[]\""},
           {"label/%ff/values", "label name"},
           {"export", "match[]"},
           {"export?match[]=m&format=xml", "xml"},
           {"format_query?query=(", "parse error"},
       }) {
    const Reply reply = client.Get(std::string("/api/v1/") + target);
    CAPTURE(reply.body);
    CHECK(reply.status == 400);
    const json failure = json::parse(reply.body);
    CHECK(failure["status"] == "error");
    CHECK(failure["errorType"] == "bad_data");
    CHECK(failure["error"].get<std::string>().contains(cause));
  }
  CHECK(Query("1", "&start=0&end=11000&step=1").status == 200);
}

TEST_CASE_FIXTURE(ApiServer, "a query without an answer is 422") {
  Write("a value=1 0\nb value=1 0");
  const Reply reply = Query(R"(-{__name__=~"a|b"})", "&time=0");
  CHECK(reply.status == 422);
  CHECK(json::parse(reply.body)["errorType"] == "execution");
}

TEST_CASE_FIXTURE(ApiServer, "a long answer is streamed whole, plain or packed") {
  constexpr int kSeries = 300;
  std::string lines;
  for (int i = 0; i < kSeries; ++i) lines += fmt::format("m,i={0} value={0}.5 0\n", i);
  Write(lines);
  const std::string target = "/api/v1/query_range?query=m&start=0&end=299.5&step=0.5";
  const Reply reply = client.Get(target);
  CHECK(reply.header("transfer-encoding") == "chunked");
  CHECK((Unzip(client.Get(target, "Accept-Encoding: gzip\r\n").body) == reply.body));

  const json result = json::parse(reply.body)["data"]["result"];
  CHECK(result.size() == kSeries);
  for (const json& series : result) {
    const json last = json::array({299.5, series["metric"]["i"].get<std::string>() + ".5"});
    REQUIRE(series["values"].size() == 600);
    CHECK(series["values"].back() == last);
  }
}

TEST_CASE_FIXTURE(ApiServer, "look-ups honour their selectors, time range and limit") {
  Write("m,h=a value=1 100\nm,h=b,a_b.é=c value=1 7200\nn,x/y=z value=1 100");
  for (int pass = 0; pass < 2; ++pass) {
    CHECK(Data("labels") == R"(["__name__","a_b.é","h","x/y"])");
    CHECK(Data("labels?match[]=m&end=100") == R"(["__name__","h"])");
    CHECK(Data("label/__name__/values?match[]=m&match[]=n") == R"(["m","n"])");
    CHECK(Data("label/h/values?start=7000&end=7300") == R"(["b"])");
    CHECK(Data("label/h/values?limit=1") ==
          R"(["a"],"warnings":["results truncated due to limit"])");
    CHECK(Data("label/U__a__b_2e__e9_/values") == R"(["c"])");
    CHECK(Data("label/a_b.%C3%A9/values") == R"(["c"])");
    CHECK(Data("label/x%2Fy/values") == R"(["z"])");
    CHECK(Data("label/U__h_/values") == "[]");
    CHECK(Data("series?match[]=m&match[]={h='a'}&end=200") == R"([{"__name__":"m","h":"a"}])");
    CHECK(client.Post("/api/v1/admin/compact", "").status == 204);
  }
}

TEST_CASE_FIXTURE(ApiServer, "Grafana's other calls are answered") {
  const std::vector<engine::MetricMetadata> families = {{"a", "counter", "\"A\"", ""},
                                                        {"b", "gauge", "B", "bytes"}};
  CHECK(Data("metadata") == "{}");
  REQUIRE(database.UpdateMetadata(families).ok());
  CHECK(Data("metadata?limit=1") == R"({"a":[{"type":"counter","help":"\"A\"","unit":""}]})");
  CHECK(Data("metadata?metric=b&limit=-1") ==
        R"({"b":[{"type":"gauge","help":"B","unit":"bytes"}]})");
  CHECK(Data("rules") == R"({"groups":[]})");
  CHECK(Data("query_exemplars?query=test&start=1700000000000") == "[]");
  CHECK(Data("format_query?query=sum(a)by(b)") == R"json("sum by (b) (a)")json");
  const json build = json::parse(Data("status/buildinfo"));
  CHECK(build["version"].is_string());
  CHECK(!build.contains("features"));
}

TEST_CASE_FIXTURE(ApiServer, "status/tsdb ranks names and labels, sealed or not") {
  Write("m,h=a x=1,y=1 1");
  CHECK(client.Post("/api/v1/admin/compact", "").status == 204);
  Write("m,h=a x=1 2\nm,h=bb x=1 3\nm,h=c x=1 3");
  CHECK(json::parse(Data("status/tsdb?limit=2")) == json::parse(R"({
    "headStats": {"numSeries": 4, "numLabelPairs": 5, "chunkCount": 1,
                  "minTime": 1000, "maxTime": 3000},
    "seriesCountByMetricName": [{"name": "m_x", "value": 3}, {"name": "m_y", "value": 1}],
    "labelValueCountByLabelName": [{"name": "h", "value": 3}, {"name": "__name__", "value": 2}],
    "memoryInBytesByLabelName": [{"name": "__name__", "value": 44}, {"name": "h", "value": 9}],
    "seriesCountByLabelValuePair": [{"name": "__name__=m_x", "value": 3},
                                    {"name": "h=a", "value": 2}]})"));
}

TEST_CASE_FIXTURE(ApiServer, "an export's bounds are exact to the nanosecond") {
  CHECK(client
            .Post("/write",
                  "m f=1i 1700000000000000001\nm f=2i 1700000000000000002\n"
                  "m f=3i 1700000000000000003")
            .status == 204);
  CHECK(Export("m_f", "&start=1700000000.000000002&end=2023-11-14T22:13:20.000000002Z") ==
        "m f=2i 1700000000000000002\n");
  CHECK(client.Get("/api/v1/export?match[]=m_f&format=csv")
            .header("content-type")
            .starts_with("text/csv"));
}

TEST_CASE_FIXTURE(ApiServer, "a series longer than one read is exported whole and in order") {
  std::string lines = fmt::format("m f=0i {}\n", kMinTimestamp);
  for (int i = 0; i < 300'000; ++i) lines += fmt::format("m f={0}i {0}\n", i);
  lines += fmt::format("m f=0i {}\n", kMaxTimestamp);
  CHECK(client.Post("/write", lines).status == 204);
  for (int pass = 0; pass < 2; ++pass) {
    CHECK((client.Get("/api/v1/export?match[]=m_f").body == lines));
    CHECK(client.Post("/api/v1/admin/compact", "").status == 204);
  }
}

}  // namespace
}  // namespace varve::server::test
