#include "server/client/import/input.h"

#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>

#include "engine/base/error.h"
#include "server/client/terminal.h"
#include "server/protocol/text.h"

namespace varve::client {

// zlib passes on what is not gzip as it is.
class Input::Stream {
 public:
  explicit Stream(int descriptor) : file_(gzdopen(descriptor, "rb"), gzclose) {
    gzbuffer(file_.get(), kBufferBytes);
  }

  bool ConvertFrom(const std::string& encoding) {
    iconv_t converter = iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<intptr_t>(converter) != -1) converter_.reset(converter);
    return converter_ != nullptr;
  }

  // Appends about `bytes` to `out`, and returns whether the file has ended.
  Result<bool> Read(size_t bytes, Bytes& out) {
    Bytes& raw = converter_ ? unconverted_ : out;
    const size_t before = raw.size();
    const size_t got = gzfread(raw.Extend(bytes), 1, bytes, file_.get());
    raw.resize(before + got);
    int error = Z_OK;
    gzerror(file_.get(), &error);
    if (error == Z_ERRNO) return Status(StatusCode::kIo, std::strerror(errno));
    if (error != Z_OK) {
      return Error(StatusCode::kInvalid, "its gzip is {}",
                   error == Z_BUF_ERROR ? "cut off" : "damaged");
    }
    if (converter_) VARVE_TRY(Convert(got < bytes, out));
    return got < bytes;
  }

  uint64_t position() const { return std::max<z_off_t>(gzoffset(file_.get()), 0); }

 private:
  static constexpr unsigned kBufferBytes = 32 << 10;
  // No encoding has a character that is shorter than this share of its UTF-8.
  static constexpr size_t kMostGrowth = 12;

  Status Convert(bool is_last, Bytes& out) {
    char* from = unconverted_.data();
    size_t left = unconverted_.size();
    size_t room = left * kMostGrowth;
    char* to = out.Extend(room);
    const bool stopped =
        iconv(converter_.get(), &from, &left, &to, &room) == static_cast<size_t>(-1);
    out.resize(out.size() - room);
    if (stopped && (errno != EINVAL || is_last)) {
      return {StatusCode::kInvalid, "it is not in the encoding that --encoding names"};
    }
    std::memmove(unconverted_.data(), from, left);
    unconverted_.resize(left);
    return {};
  }

  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file_;
  std::unique_ptr<void, decltype(&iconv_close)> converter_{nullptr, iconv_close};
  Bytes unconverted_;
};

Result<Input> Input::Open(const std::string& path, const std::string& encoding) {
  std::string name = path == "-" ? "stdin" : Printable(path);
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY);
  if (descriptor < 0) return Error(StatusCode::kIo, "{}: {}", name, std::strerror(errno));
  struct stat about{};
  const bool is_file = fstat(descriptor, &about) == 0 && S_ISREG(about.st_mode);
  const Timestamp time = is_file ? about.st_mtim.tv_sec * kNanosPerSecond + about.st_mtim.tv_nsec
                                 : SystemClock().Now();
  auto stream = std::make_unique<Stream>(descriptor);
  if (!encoding.empty() && !stream->ConvertFrom(encoding)) {
    return Error(StatusCode::kInvalid, "--encoding: {} is unknown; `iconv -l` lists the names",
                 server::Quoted(encoding));
  }
  return Input(std::move(name), time, std::move(stream));
}

Input::Input(std::string name, Timestamp time, std::unique_ptr<Stream> stream)
    : name_(std::move(name)), time_(time), stream_(std::move(stream)) {}
Input::Input(Input&&) noexcept = default;
Input::~Input() = default;

Status Input::Fill(size_t bytes) {
  while (!ended_ && window_.size() < bytes) {
    const Result<bool> ended = stream_->Read(bytes - window_.size(), window_);
    if (!ended.ok()) return Error(ended.status().code(), "{}: {}", name_, ended.status().message());
    ended_ = *ended;
  }
  return {};
}

void Input::Take(size_t bytes, Bytes& out) {
  out.clear();
  out.Append(window_.view().substr(bytes));
  window_.resize(bytes);
  window_.swap(out);
}

uint64_t Input::position() const { return stream_->position(); }

}  // namespace varve::client
