#include "server/http/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>
#include <new>
#include <system_error>

#include "engine/base/error.h"

namespace varve::server {
namespace {

using std::chrono::steady_clock;

// The first of this thread's errors says most: the later ones only name who passed it on.
Status LoadFailure(std::string_view what, const std::string& path, std::string_view expected) {
  const auto code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) {
    return Error(StatusCode::kInvalid, "cannot read the {} {:?}: {}", what, path,
                 std::generic_category().message(ERR_GET_REASON(code)));
  }
  const char* const reason = ERR_reason_error_string(code);
  return Error(StatusCode::kInvalid, "cannot use the {} {:?} ({}): it must be {}", what, path,
               reason == nullptr ? "unknown fault" : reason, expected);
}

// Copies into `record` as much as fits of `pieces`, from the offset `skipped` on.
size_t Gather(std::span<const std::string_view> pieces, size_t skipped, std::span<char> record) {
  size_t size = 0;
  for (const std::string_view piece : pieces) {
    if (size == record.size()) break;
    const size_t start = std::min(skipped, piece.size());
    skipped -= start;
    size += piece.copy(record.data() + size, record.size() - size, start);
  }
  return size;
}

}  // namespace

Certificate::Certificate() : context_(SSL_CTX_new(TLS_server_method()), SSL_CTX_free) {
  SSL_CTX* const context = context_.get();
  if (context == nullptr) throw std::bad_alloc();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // HTTP's own framing shows whether a request was cut off.
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context, SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_read_ahead(context, 1);
  // Clients resume by tickets, which cost the server no memory.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  // OpenSSL would ask for a passphrase on the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
}

Result<Certificate> Certificate::Load(const std::string& cert_path, const std::string& key_path) {
  Certificate certificate;
  SSL_CTX* const context = certificate.context_.get();
  ERR_clear_error();
  if (SSL_CTX_use_certificate_chain_file(context, cert_path.c_str()) != 1) {
    return LoadFailure("certificate", cert_path, "PEM, with the server's own certificate first");
  }
  if (SSL_CTX_use_PrivateKey_file(context, key_path.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return LoadFailure("key", key_path, "the certificate's own, in PEM and without a passphrase");
  }
  return certificate;
}

bool Certificate::HasExpired() const {
  return X509_cmp_current_time(X509_get0_notAfter(SSL_CTX_get0_certificate(context_.get()))) < 0;
}

TlsSession::TlsSession(const Socket& socket, const Certificate& certificate,
                       std::chrono::milliseconds tick)
    : socket_(socket), tick_(tick), ssl_(SSL_new(certificate.context_.get()), SSL_free) {
  if (ssl_ == nullptr || SSL_set_fd(ssl_.get(), socket.NonBlockingDescriptor()) != 1) {
    throw std::bad_alloc();
  }
}

template <typename Operation>
Result<bool> TlsSession::Complete(steady_clock::time_point deadline, const Operation& operation) {
  while (true) {
    ERR_clear_error();
    const int result = operation();
    if (result == 1) return true;
    const int error = SSL_get_error(ssl_.get(), result);
    if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) return ClientLeft();
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now());
    if (left.count() <= 0) return false;
    socket_.Await(error == SSL_ERROR_WANT_READ ? Socket::kInput : Socket::kRoom, left);
  }
}

Result<bool> TlsSession::Handshake() {
  return Complete(steady_clock::now() + tick_, [&] { return SSL_accept(ssl_.get()); });
}

Result<size_t> TlsSession::Receive(std::span<char> room, Socket::Fill fill) {
  const auto deadline = steady_clock::now() + tick_;
  size_t received = 0;
  do {
    size_t count = 0;
    const Result<bool> done = Complete(deadline, [&] {
      return SSL_read_ex(ssl_.get(), room.data() + received, room.size() - received, &count);
    });
    if (!done.ok() && received == 0) return done.status();
    if (!done.ok() || !*done) break;
    received += count;
  } while (fill == Socket::Fill::kWhole && received < room.size());
  return received;
}

// Small pieces share a record. After a timeout the next call gathers the same record again, as
// OpenSSL requires.
Result<size_t> TlsSession::Send(std::span<const std::string_view> pieces) {
  const auto deadline = steady_clock::now() + tick_;
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record;
  size_t sent = 0;
  while (const size_t size = Gather(pieces, sent, record)) {
    size_t count = 0;
    VARVE_ASSIGN(const bool done, Complete(deadline, [&] {
                   return SSL_write_ex(ssl_.get(), record.data(), size, &count);
                 }));
    if (!done) break;
    sent += count;
  }
  return sent;
}

void TlsSession::StopSending() {
  if (SSL_is_init_finished(ssl_.get()) != 0) SSL_shutdown(ssl_.get());
}

}  // namespace varve::server
