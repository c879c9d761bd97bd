#include "server/config/files.h"

#include <glob.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <span>
#include <system_error>

#include "engine/base/error.h"

namespace varve::server {
namespace {

constexpr std::string_view kWildcards = "*?[\\";

std::string EscapeWildcards(const std::string& path) {
  std::string escaped;
  for (const char byte : path) {
    if (kWildcards.contains(byte)) escaped += '\\';
    escaped += byte;
  }
  return escaped;
}

// A folder that cannot be read must not pass for one with no files.
int StopsSearch(const char* /*folder*/, int error) { return error != ENOENT && error != ENOTDIR; }

}  // namespace

Result<std::string> ReadStart(const std::string& path, size_t max_bytes, std::string_view role) {
  constexpr size_t kPieceBytes = size_t{16} << 10;
  std::ifstream file(path, std::ios::binary);
  std::string text;
  while (file && text.size() <= max_bytes) {
    const size_t start = text.size();
    text.resize(std::min(start + kPieceBytes, max_bytes + 1));
    file.read(&text[start], static_cast<std::streamsize>(text.size() - start));
    text.resize(start + file.gcount());
  }
  if (file.is_open() && !file.bad()) return text;
  const std::string cause = std::generic_category().message(errno);
  return Error(StatusCode::kInvalid, "cannot read {} {:?}: {}", role, path, cause);
}

Result<std::vector<std::string>> FindFiles(const std::string& pattern, const std::string& origin) {
  const std::filesystem::path folder = std::filesystem::path(origin).parent_path();
  if (pattern.find_first_of(kWildcards) == std::string::npos) {
    return std::vector<std::string>{folder / pattern};
  }
  const std::string whole = std::filesystem::path(EscapeWildcards(folder)) / pattern;
  glob_t found{};
  const int outcome = glob(whole.c_str(), GLOB_MARK, StopsSearch, &found);
  std::vector<std::string> files;
  for (const std::string_view path : std::span(found.gl_pathv, found.gl_pathc)) {
    if (!path.ends_with('/')) files.emplace_back(path);
  }
  globfree(&found);
  if (outcome == 0 || outcome == GLOB_NOMATCH) return files;
  return Error(StatusCode::kInvalid, "cannot list a folder that {:?} names: check its permissions",
               pattern);
}

}  // namespace varve::server
