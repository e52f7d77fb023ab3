// The only file that includes Beast, which is slow to compile.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <list>
#include <optional>
#include <thread>

#include "serve/http.h"
#include "serve/peer.h"
#include "util/error.h"
#include "util/log.h"

namespace nanwatch::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

std::string head_of(const Response& response, bool keep_alive) {
  const auto status = beast::http::int_to_status(response.status);
  return fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: {}\r\n"
      "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n{}{}\r\n",
      response.status, std::string(beast::http::obsolete_reason(status)), response.content_type,
      response.body.size(), keep_alive ? "keep-alive" : "close",
      response.status == 401 ? "WWW-Authenticate: Bearer\r\n" : "",
      response.status == 405 ? "Allow: GET, HEAD\r\n" : "");
}

// Asio leaves descriptors open in child processes, where a hook could keep the port busy.
void close_on_exec(int fd) { ::fcntl(fd, F_SETFD, FD_CLOEXEC); }

bool is_other_users(tcp::socket& socket) {
  if (const auto user = peer_user(socket.native_handle())) return *user != ::geteuid();
  error_code gone;
  asio::ip::address client = socket.remote_endpoint(gone).address();
  if (gone || client == socket.local_endpoint(gone).address()) return true;
  if (client.is_v6() && client.to_v6().is_v4_mapped())
    client = make_address_v4(asio::ip::v4_mapped, client.to_v6());
  return client.is_loopback();
}

}  // namespace

struct Server::State {
  struct Lane {
    std::atomic<std::size_t> queued = 0;
    asio::thread_pool thread{1};
  };

  void accept();
  void run();

  Limits limits;
  Address address;
  Handler handler;
  std::atomic<bool> stopping = false;
  asio::io_context io{1};
  tcp::acceptor acceptor{io};
  asio::steady_timer pause{io};
  std::list<std::shared_ptr<Session>> sessions;  // The one that asked longest ago is first.
  std::array<Lane, 2> lanes;
  std::thread thread;
};

// One connection. Everything but the deferred work itself happens on the server's thread.
class Server::Session : public std::enable_shared_from_this<Session> {
 public:
  Session(State& server, tcp::socket socket)
      : server_(server),
        socket_(std::move(socket)),
        timer_(server.io),
        other_users_(is_other_users(socket_)) {}

  void read() {
    parser_.emplace();
    parser_->header_limit(server_.limits.header_bytes);
    after(server_.limits.to_read, &Session::close);
    beast::http::async_read_header(
        socket_, input_, *parser_,
        [self = shared_from_this()](error_code error, std::size_t) { self->on_request(error); });
  }

  void close() {
    closed_ = true;
    working_.reset();
    error_code ignored;
    socket_.close(ignored);  // NOLINT(bugprone-unused-return-value): it repeats `ignored`.
    timer_.cancel();
    server_.sessions.remove(shared_from_this());
  }

  [[nodiscard]] bool working() const { return working_ != nullptr; }

 private:
  void after(std::chrono::milliseconds limit, void (Session::*action)()) {
    timer_.expires_after(limit);
    timer_.async_wait([self = shared_from_this(), action, turn = ++turn_](error_code error) {
      if (!error && turn == self->turn_ && !self->closed_) (*self.*action)();
    });
  }

  void on_request(error_code error) {
    using beast::http::verb;
    if (closed_) return;
    keep_alive_ = false;
    head_only_ = !error && parser_->get().method() == verb::head;
    if (error == beast::http::error::header_limit) {
      return write(error_response(
          431, fmt::format("a request may take at most {} bytes", server_.limits.header_bytes)));
    }
    if (error == beast::http::error::end_of_stream) return close();
    if (error && error != beast::http::error::body_limit) {
      return write(error_response(400, "not an HTTP request: " + error.message()));
    }
    const auto& message = parser_->get();
    if (message.method() != verb::get && message.method() != verb::head) {
      return write(error_response(405, "this server is read-only: use GET"));
    }
    if (error || !parser_->is_done()) return write(error_response(413, "no route takes a body"));
    keep_alive_ = message.keep_alive();
    server_.sessions.remove(shared_from_this());
    server_.sessions.push_back(shared_from_this());
    answer({std::string(message.target()), std::string(message[beast::http::field::host]),
            std::string(message[beast::http::field::authorization]), other_users_});
  }

  void answer(const Request& request) {
    Reply reply;
    try {
      reply = server_.handler(request);
    } catch (const std::exception& problem) {
      reply = error_response(500, problem.what());
    }
    if (auto* response = std::get_if<Response>(&reply)) return write(std::move(*response));
    defer(std::get<Deferred>(std::move(reply)));
  }

  void defer(Deferred deferred) {
    State::Lane& lane = server_.lanes.at(static_cast<std::size_t>(deferred.lane));
    if (lane.queued >= server_.limits.queued_per_lane) {
      return write(error_response(503, "too many queries are waiting: try again shortly"));
    }
    ++lane.queued;
    working_ = std::make_shared<Session*>(this);
    after(server_.limits.to_work, &Session::give_up);
    asio::post(lane.thread, [&server = server_, &lane, wanted = std::weak_ptr(working_),
                             work = std::move(deferred.work)] {
      const auto check = [&] {
        if (server.stopping || wanted.expired()) throw Error("the query was dropped");
      };
      Response response;
      try {
        check();
        response = work(check);
      } catch (const std::exception& problem) {
        response = error_response(500, problem.what());
      }
      asio::post(server.io, [wanted, response = std::move(response)]() mutable {
        if (const auto session = wanted.lock()) (*session)->write(std::move(response));
      });
      --lane.queued;
    });
  }

  void give_up() {
    write(error_response(503, "the query took too long: ask for one rank, or try again later"));
  }

  void write(Response response) {
    working_.reset();
    head_ = head_of(response, keep_alive_);
    body_ = head_only_ ? "" : std::move(response.body);
    after(server_.limits.to_write, &Session::close);
    const std::array parts{asio::buffer(std::as_const(head_)), asio::buffer(std::as_const(body_))};
    asio::async_write(socket_, parts, [self = shared_from_this()](error_code error, std::size_t) {
      std::string().swap(self->body_);
      if (error || self->closed_) return self->close();
      if (self->keep_alive_) return self->read();
      ::shutdown(self->socket_.native_handle(), SHUT_WR);
      self->after(1s, &Session::close);
      self->drain();
    });
  }

  // Closing with input unread resets the connection, and the client may lose the answer.
  void drain() {
    input_.clear();
    socket_.async_read_some(input_.prepare(16384),
                            [self = shared_from_this()](error_code error, std::size_t) {
                              error ? self->close() : self->drain();
                            });
  }

  State& server_;
  tcp::socket socket_;
  asio::steady_timer timer_;
  bool other_users_;
  std::uint64_t turn_ = 0;  // Tells a timer that fired too late to be cancelled.
  beast::flat_buffer input_;
  std::optional<beast::http::request_parser<beast::http::empty_body>> parser_;
  std::shared_ptr<Session*> working_;  // Set while deferred work is awaited.
  std::string head_;
  std::string body_;
  bool keep_alive_ = false;
  bool head_only_ = false;
  bool closed_ = false;
};

void Server::State::accept() {
  acceptor.async_accept([this](error_code error, tcp::socket socket) {
    if (error) {  // Out of descriptors, most likely. Trying again at once would spin.
      pause.expires_after(100ms);
      pause.async_wait([this](error_code) { accept(); });
      return;
    }
    accept();
    close_on_exec(socket.native_handle());
    if (sessions.size() >= limits.connections) {
      // Refusing the newcomer instead would let idle clients lock everyone out.
      const auto idle = std::ranges::find_if(sessions, [](auto& each) { return !each->working(); });
      if (idle == sessions.end()) return;
      std::shared_ptr(*idle)->close();
    }
    sessions.push_back(std::make_shared<Session>(*this, std::move(socket)));
    sessions.back()->read();
  });
}

void Server::State::run() {
  while (!io.stopped()) {
    try {
      io.run();
    } catch (const std::exception& problem) {  // Losing a client must not end the daemon.
      log::warning("HTTP server: {}", problem.what());
    }
  }
}

Server::Server(const Address& address, Limits limits) : state_(std::make_unique<State>()) {
  state_->limits = limits;
  tcp::acceptor& acceptor = state_->acceptor;
  try {
    const auto found =
        tcp::resolver(state_->io)
            .resolve(address.host, std::to_string(address.port), tcp::resolver::numeric_service);
    const tcp::endpoint endpoint = *found.begin();
    acceptor.open(endpoint.protocol());
    close_on_exec(acceptor.native_handle());
    acceptor.set_option(tcp::acceptor::reuse_address(true));
    acceptor.bind(endpoint);
    acceptor.listen();
    state_->address = {endpoint.address().to_string(), acceptor.local_endpoint().port()};
  } catch (const boost::system::system_error& problem) {
    throw Error("cannot listen on {}: {}", address.text(), problem.code().message());
  }
}

Server::~Server() {
  state_->stopping = true;
  state_->io.stop();
  if (state_->thread.joinable()) state_->thread.join();
  const auto busy = [&] { return state_->lanes[0].queued + state_->lanes[1].queued > 0; };
  for (int waits = 0; waits < 200 && busy(); ++waits) std::this_thread::sleep_for(5ms);
  // A read on a dead file system may never return, and its thread still needs the state.
  if (busy()) std::ignore = state_.release();
}

Address Server::address() const { return state_->address; }

void Server::start(Handler handler) {
  state_->handler = std::move(handler);
  state_->accept();
  state_->thread = std::thread([state = state_.get()] { state->run(); });
}

}  // namespace nanwatch::http
