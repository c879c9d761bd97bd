#pragma once

#include <string>

#include "engine/base/folder.h"
#include "engine/store/manifest.h"

namespace varve::engine {

// The files of a data folder.
struct DataFolder {
  DataFolder(FileSystem& file_system, const std::string& directory)
      : lock_path(directory + "/LOCK"),
        reserve_path(directory + "/RESERVE"),
        manifest(Manifest::FileIn(file_system, directory)),
        metadata(file_system, directory, "METADATA", {"VARVEMET", 1}),
        log(file_system, directory + "/log", ".log"),
        chunks(file_system, directory + "/chunks", ".chunk") {}

  std::string lock_path;
  std::string reserve_path;
  SmallFile manifest;
  SmallFile metadata;
  NumberedFiles log;
  NumberedFiles chunks;
};

}  // namespace varve::engine
