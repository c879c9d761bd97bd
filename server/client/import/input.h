#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "compression/buffer.h"
#include "engine/base/status.h"
#include "engine/base/time.h"

namespace varve::client {

// A window that moves over the text of a file, plain or gzip, in UTF-8.
class Input {
 public:
  // The path "-" is standard input. An `encoding`, as iconv names them, is converted from.
  static Result<Input> Open(const std::string& path, const std::string& encoding);
  Input(Input&&) noexcept;
  ~Input();

  // Reads on until the window has `bytes`, or the rest of the file.
  Status Fill(size_t bytes);
  Bytes& window() { return window_; }
  // Whether the window reaches the end.
  bool ended() const { return ended_; }

  // Moves the window's first `bytes` into `out`, whose memory it takes in exchange.
  void Take(size_t bytes, Bytes& out);

  // Printable.
  const std::string& name() const { return name_; }
  // How much of the file was read, as it lies on disk.
  uint64_t position() const;
  // When the file was last changed. For a pipe, when it was opened.
  Timestamp time() const { return time_; }

 private:
  class Stream;

  Input(std::string name, Timestamp time, std::unique_ptr<Stream> stream);

  std::string name_;
  Timestamp time_;
  std::unique_ptr<Stream> stream_;
  Bytes window_;
  bool ended_ = false;
};

}  // namespace varve::client
