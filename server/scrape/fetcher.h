#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>

#include "compression/buffer.h"
#include "server/scrape/job.h"

namespace varve::server::scrape {

// Whether the fetcher can use it. Libcurl would quote a bad one in its error, password and all.
bool IsProxyUrl(const std::string& url);

// Fetches from many targets at once on one thread, so that a slow one delays no other.
class Fetcher {
 public:
  // What a target gave. Its memory counts against the fetcher's for as long as it lives.
  struct Page {
    explicit Page(std::atomic<size_t>& held) : held_bytes(held) {}
    Page(const Page&) = delete;
    ~Page() { held_bytes -= body.size(); }

    void* owner = nullptr;  // As given to Start.
    Status status;
    Bytes body;
    size_t max_bytes = 0;
    bool is_packed = false;
    bool is_open_metrics = false;
    double seconds = 0;
    std::atomic<size_t>& held_bytes;
  };

  // No page may take more than `max_bytes`. Once all take that together, large ones fail.
  explicit Fetcher(size_t max_bytes);
  ~Fetcher();

  void Start(const Target& target, void* owner);
  // Returns the fetches that ended, once there are any, or when woken or out of patience.
  std::vector<std::unique_ptr<Page>> Await(std::chrono::milliseconds patience);

  // Other threads may call these two.
  void Wake();
  // Leaves the page as plain text, or failed.
  void Unpack(Page& page);

 private:
  class Transfer;

  Status TooLarge(const Page& page, bool alone) const;

  const size_t max_bytes_;
  std::atomic<size_t> held_bytes_ = 0;
  std::mutex large_page_mutex_;  // So that no two count on the same room.
  void* const multi_;
  std::map<void*, std::unique_ptr<Transfer>> transfers_;  // By their handles.
  std::vector<std::unique_ptr<Page>> ended_;
};

}  // namespace varve::server::scrape
