#include "engine/cluster/messages.h"

namespace varve::engine {

void Question::Put(Bytes& out) const {
  PutFixed(kind, out);
  PutVarint(released.size(), out);
  for (const uint64_t one : released) PutVarint(one, out);
  PutVarint(known_sequence, out);
  PutVarint(ticket, out);
  scope.Put(out);
  PutVarint(enough_texts, out);
  if (label) PutText(*label, out);
}

Question Question::Read(WireReader& reader) {
  Question question{reader.Fixed<Kind>(), std::vector<uint64_t>(reader.Count())};
  for (uint64_t& one : question.released) one = reader.Varint();
  question.known_sequence = reader.Varint();
  question.ticket = reader.Varint();
  question.scope = Tombstone::Read(reader);
  question.enough_texts = reader.Varint();
  if (!reader.empty()) question.label = reader.Text();
  if (question.kind > kFlush) reader.Fail();
  return question;
}

void Reply::Put(Bytes& out) const {
  PutText(node, out);
  PutVarint(history_revision, out);
  PutVarint(outbox ? 1 : 0, out);
  if (outbox) outbox->Put(out);
  PutVarint(ticket, out);
  PutFixed(times, out);
  PutText(chunk, out);
  if (!chunk.empty()) summary.Put(out);
  PutVarint(texts.size(), out);
  for (const std::string& text : texts) PutText(text, out);
}

Reply Reply::Read(WireReader& reader) {
  Reply reply{std::string(reader.Text()), reader.Varint()};
  if (reader.Varint() != 0) reply.outbox = Outbox::Read(reader);
  reply.ticket = reader.Varint();
  reply.times = reader.Fixed<TimeRange>();
  reply.chunk = reader.Text();
  if (!reply.chunk.empty()) reply.summary = ChunkSummary::Read(reader);
  reply.texts.resize(reader.Count());
  for (std::string& text : reply.texts) text = reader.Text();
  return reply;
}

}  // namespace varve::engine
