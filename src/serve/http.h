#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <variant>

// A small read-only HTTP server on threads of its own.
namespace nanwatch::http {

struct Request {
  std::string target;  // Path and query, still percent-encoded.
  std::string host;
  std::string authorization;
  // From this machine, and not known to be of the user that the server runs as.
  bool from_other_user = false;
};

struct Response {
  int status = 200;
  std::string content_type;
  std::string body;
};

// {"error": message}
[[nodiscard]] Response error_response(int status, std::string_view message);

// Work for another thread. It may outlive the server, so it owns all that it uses.
struct Deferred {
  enum class Lane { kMemory, kDisk };  // Each has one thread, so a slow disk holds up nothing else.

  Lane lane = Lane::kMemory;
  // Long work calls `check` often, which throws once the answer is no longer wanted.
  std::function<Response(const std::function<void()>& check)> work;
};

using Reply = std::variant<Response, Deferred>;

// Called for GET and HEAD on the server's thread, so it must return at once.
using Handler = std::function<Reply(const Request&)>;

struct Limits {
  std::uint32_t header_bytes = 8192;
  std::size_t connections = 64;
  std::size_t queued_per_lane = 16;
  std::chrono::milliseconds to_read{10000};  // A whole request, counted from the previous answer.
  std::chrono::milliseconds to_work{30000};
  std::chrono::milliseconds to_write{30000};
};

struct Address {
  std::string host;
  std::uint16_t port = 0;  // 0: any free one.

  // Reads "HOST:PORT", "[IPV6]:PORT", or a port alone for loopback. Throws.
  [[nodiscard]] static Address parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  // These two expect a host in numbers, as Server::address() gives.
  [[nodiscard]] bool is_loopback() const { return host.starts_with("127.") || host == "::1"; }
  [[nodiscard]] bool is_wildcard() const { return host == "0.0.0.0" || host == "::"; }
};

class Server {
 public:
  // Binds the address, or throws. Clients wait until start().
  explicit Server(const Address& address, Limits limits = {});
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  // Drops its clients. Work that is stuck is left behind after a second.
  ~Server();

  [[nodiscard]] Address address() const;
  void start(Handler handler);

 private:
  struct State;
  class Session;
  std::unique_ptr<State> state_;
};

}  // namespace nanwatch::http
