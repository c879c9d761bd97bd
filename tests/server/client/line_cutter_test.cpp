#include "server/client/import/line_cutter.h"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <fstream>
#include <random>

#include "server/protocol/line_protocol.h"
#include "tests/server/scratch_folder.h"

namespace varve::client {
namespace {

// What the server's parser finds in a body that starts after `lines_before`.
void Describe(std::string_view body, uint32_t& lines_before, std::vector<std::string>& found) {
  engine::WriteBatch batch;
  const Result<server::IngestReport> report = server::CheckLineProtocol(body, {}, batch);
  REQUIRE(report.ok());
  const engine::Word* word = batch.words.data();
  for (const auto& point : batch.points) {
    std::string text = fmt::format("{} {} {}", lines_before + point.origin, point.key, point.time);
    for (const auto& field : batch.layouts[point.layout]) {
      const bool is_text = field.type == engine::ValueType::kString;
      text += is_text ? engine::TextOf(*word, batch.text_pool.view()) : std::to_string(*word);
      ++word;
    }
    found.push_back(text);
  }
  lines_before += report->lines;
}

TEST_CASE("the pieces of a file hold the points that the whole does") {
  const std::vector<std::string> lines = {
      "m f=1 1\n",
      "m,t=a\"b f=2 2\r\n",
      "m\\ n,t=#1 q\"=3,s=\"a\\\"\" 3\n",
      "m s=\"a\nm f=666 6\n# CONTEXT-DATABASE:x\nb\",t=\"\n\" 4\n",
      "  m s=\"\\\\\",f=1i 5\n",
      "m f=bad,s=\"\nm f=666 6\nx\" 6\n",
      "m s=\"left open 7\n",
      "# a comment with one \" quote\n",
      "\xEF\xBB\xBFm s=\"\n\" 8\n",
      "\n",
  };
  const server::test::ScratchFolder folder;
  for (unsigned seed = 0; seed < 400; ++seed) {
    std::mt19937 random(seed);
    std::string text;
    for (int i = 0; i < 14; ++i) text += lines[random() % lines.size()];
    if (seed % 2 == 0) text.pop_back();
    INFO("seed ", seed, ":\n", text);
    std::ofstream(folder.path() / "lines") << text;

    std::vector<std::string> whole;
    uint32_t whole_lines = 0;
    Describe(text, whole_lines, whole);
    std::vector<std::string> pieced;
    uint32_t pieced_lines = 0;
    Result<Input> input = Input::Open(folder.path() / "lines", "");
    const auto sink = [&](Piece& piece) {
      Describe(piece.text.view(), pieced_lines, pieced);
      return Status();
    };
    REQUIRE(CutIntoPieces(*input, {}, sink, 1 + random() % 60).ok());
    REQUIRE(pieced == whole);
    REQUIRE(pieced_lines == whole_lines);
  }
}

}  // namespace
}  // namespace varve::client
