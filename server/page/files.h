#pragma once

// The explore page's files, which the build makes from src/ and puts into the program.

#include <span>
#include <string_view>

namespace varve::server {

struct PageFile {
  std::string_view path;
  std::string_view media_type;
  bool immutable;  // Its path holds a hash of its content.
  std::string_view content;
};

std::span<const PageFile> PageFiles();

}  // namespace varve::server
