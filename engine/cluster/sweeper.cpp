#include "engine/cluster/sweeper.h"

#include <charconv>
#include <set>

#include "engine/cluster/history_files.h"

namespace varve::engine {
namespace {

// The number that an object's name starts with. Others' objects have none, and are left alone.
uint64_t NumberOf(std::string_view key) {
  const std::string_view name = key.substr(key.rfind('/') + 1);
  uint64_t number = UINT64_MAX;
  if (name.ends_with(".chunk")) std::from_chars(name.data(), name.data() + name.size(), number);
  return number;
}

}  // namespace

Status Sweeper::Sweep(const History& published, uint64_t epoch, const Board::View& view) {
  const Time now = std::chrono::steady_clock::now();
  if (now < next_sweep_) return {};
  next_sweep_ = now + after_ / 4;
  VARVE_ASSIGN(const std::vector<std::string> garbage, FindGarbage(published, epoch));

  auto before = std::exchange(seen_, {});
  const auto is_old = [&](const std::string& key, uint64_t nonce) {
    const Time since = before.try_emplace({key, nonce}, now).first->second;
    seen_[{key, nonce}] = since;
    return now - since >= after_;
  };
  std::vector<std::string> doomed;
  std::set<std::string_view> held;
  for (const auto& [key, hold] : view.holds) {
    if (is_old(key, hold->nonce)) doomed.push_back(key);
    held.insert(hold->keys.begin(), hold->keys.end());
  }
  for (const std::string& key : garbage) {
    if (is_old(key, 0) && !held.contains(key)) doomed.push_back(key);
  }
  for (const std::string& key : doomed) VARVE_TRY(store_.Remove(key));
  return {};
}

// A later maintainer's chunks, and parcels that are yet to be adopted, may be published any moment.
Result<std::vector<std::string>> Sweeper::FindGarbage(const History& published, uint64_t epoch) {
  const std::set<std::string> listed = published.KeysWith({});
  std::vector<std::string> garbage;
  for (const std::string_view prefix : {keys::kSamples, keys::kSteps}) {
    VARVE_ASSIGN(const auto entries, store_.List(prefix));
    for (const auto& [key, version] : entries) {
      if (NumberOf(key) < HistoryFiles::FirstChunkOf(epoch + 1) && !listed.contains(key)) {
        garbage.push_back(key);
      }
    }
  }
  for (const auto& [node, adopted] : published.adopted) {
    VARVE_ASSIGN(const auto entries, store_.List(keys::Of(keys::kParcels, node + "/")));
    for (const auto& [key, version] : entries) {
      if (NumberOf(key) <= adopted) garbage.push_back(key);
    }
  }
  return garbage;
}

}  // namespace varve::engine
