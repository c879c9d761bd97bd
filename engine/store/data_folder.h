#pragma once

#include <string>

#include "engine/base/folder.h"
#include "engine/store/manifest.h"

namespace varve::engine {

// The files of a data folder.
struct DataFolder {
  DataFolder(FileSystem& file_system, const std::string& directory)
      : path(directory),
        lock_path(directory + "/LOCK"),
        reserve_path(directory + "/RESERVE"),
        identity(file_system, directory, "ID", {"VARVEIDN", 1}),
        manifest(Manifest::FileIn(file_system, directory)),
        metadata(file_system, directory, "METADATA", {"VARVEMET", 1}),
        bucket(file_system, directory, "BUCKET", {"VARVEBKT", 1}),
        log(file_system, directory + "/log", ".log"),
        chunks(file_system, directory + "/chunks", ".chunk") {}

  FileSystem& file_system() const { return log.file_system(); }

  std::string path;
  std::string lock_path;
  std::string reserve_path;
  SmallFile identity;
  SmallFile manifest;
  SmallFile metadata;
  SmallFile bucket;  // Names the one that the data has moved to, if it has.
  NumberedFiles log;
  NumberedFiles chunks;
};

}  // namespace varve::engine
