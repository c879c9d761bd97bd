# The vocabulary that the engine shares with its callers.
add_library(varve_base STATIC
  aggregate.cpp
  aggregate/record.cpp
  aggregate/roster.cpp
  base/hash.cpp
  base/local_file_system.cpp
  base/logging.cpp
  base/thread_pool.cpp
  base/time.cpp
  base/time_ranges.cpp
  erase/tombstone.cpp
  model/histogram.cpp
  model/histogram_math.cpp
  model/matcher.cpp
  model/regex_shape.cpp)
target_link_libraries(varve_base
  PUBLIC varve_compression fmt::fmt Threads::Threads
  PRIVATE spdlog::spdlog PkgConfig::re2 PkgConfig::xxhash)

add_library(varve_engine STATIC
  aggregate/aging.cpp
  aggregate/collision.cpp
  aggregate/keeper.cpp
  aggregate/ledger.cpp
  aggregate/materializer.cpp
  aggregate/shelf.cpp
  aggregate/spot_steps.cpp
  aggregate/step_folder.cpp
  aggregate/step_import.cpp
  aggregate/step_joiner.cpp
  aggregate/step_selection.cpp
  aggregate/write_watcher.cpp
  base/cache.cpp
  base/folder.cpp
  chunk/bucket_block.cpp
  chunk/chunk.cpp
  chunk/chunk_source.cpp
  chunk/chunk_writer.cpp
  chunk/column.cpp
  chunk/paged_file.cpp
  chunk/row_group.cpp
  chunk/sections.cpp
  chunk/summary.cpp
  chunk/timeline.cpp
  chunk/value_block.cpp
  database.cpp
  erase/erasures.cpp
  head/head.cpp
  head/head_reader.cpp
  head/head_source.cpp
  head/row_columns.cpp
  head/row_table.cpp
  head/table_index.cpp
  import/bucket_import.cpp
  import/bucket_source.cpp
  index/postings.cpp
  index/row_set.cpp
  index/sort.cpp
  log/record.cpp
  log/recovery.cpp
  log/segment.cpp
  merge/downsampler.cpp
  merge/merged_dictionary.cpp
  merge/planner.cpp
  merge/rewrite.cpp
  merge/row_merger.cpp
  read/extent_finder.cpp
  read/label_keeper.cpp
  read/label_lookup.cpp
  read/lane.cpp
  read/scan.cpp
  read/selection.cpp
  read/source.cpp
  read/stitcher.cpp
  retention/ager.cpp
  retention/grace.cpp
  retention/previewer.cpp
  retention/stage.cpp
  retention/survey.cpp
  retention/write_ages.cpp
  store/arrival.cpp
  store/deletion.cpp
  store/identity.cpp
  store/inventory.cpp
  store/job_board.cpp
  store/live_chunk.cpp
  store/manifest.cpp
  store/merger.cpp
  store/metadata_store.cpp
  store/publisher.cpp
  store/reserve.cpp
  store/scheduler.cpp
  store/sealer.cpp
  store/stock.cpp
  write/catalog.cpp
  write/clash_court.cpp
  write/committer.cpp
  write/resolved_batch.cpp
  write/spellings.cpp
  write/write_queue.cpp)
target_link_libraries(varve_engine
  PUBLIC varve_base varve_compression
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::inlined_vector hwy::hwy hwy::hwy_contrib ${ROARING_LIBRARY})

# What keeps the data in a bucket that several processes share.
add_library(varve_cluster STATIC
  cluster/board.cpp
  cluster/deleter.cpp
  cluster/founding.cpp
  cluster/history_files.cpp
  cluster/joint_snapshot.cpp
  cluster/layout.cpp
  cluster/maintainer.cpp
  cluster/messages.cpp
  cluster/object_cache.cpp
  cluster/peers.cpp
  cluster/reader.cpp
  cluster/remote_chunks.cpp
  cluster/routine.cpp
  cluster/seat.cpp
  cluster/sweeper.cpp
  cluster/tail_server.cpp
  cluster/writer.cpp
  node.cpp)
target_link_libraries(varve_cluster PUBLIC varve_engine PRIVATE absl::cleanup)

# What works on a data folder from outside a server.
add_library(varve_recovery STATIC
  backup/backup.cpp
  backup/chunk_store.cpp
  backup/folder_copy.cpp
  check/census.cpp
  check/chunk_damage.cpp
  check/chunk_losses.cpp
  check/column_verifier.cpp
  check/examiner.cpp
  check/files.cpp
  check/log_damage.cpp
  check/mend.cpp
  check/moment.cpp
  check/repair.cpp
  check/reporter.cpp
  check/salvage.cpp)
target_link_libraries(varve_recovery PUBLIC varve_engine PRIVATE absl::flat_hash_map)
