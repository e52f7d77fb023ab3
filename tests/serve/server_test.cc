#include <arpa/inet.h>
#include <doctest/doctest.h>

#include <array>
#include <filesystem>
#include <future>
#include <thread>

#include "serve/fixtures.h"
#include "serve/service.h"
#include "util/fd.h"
#include "util/files.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;

class Client {
 public:
  explicit Client(std::uint16_t port) : socket_(::socket(AF_INET, SOCK_STREAM, 0)) {
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    const timeval hung{60, 0};
    ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &hung, sizeof hung);
    REQUIRE(::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) ==
            0);
  }

  bool send(std::string_view bytes) {
    return ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) > 0;
  }

  // All that comes until the server closes the connection.
  std::string rest() {
    std::string all;
    std::array<char, 4096> buffer{};
    ssize_t got = 0;
    while ((got = ::read(socket_.get(), buffer.data(), buffer.size())) > 0) {
      all.append(buffer.data(), got);
    }
    REQUIRE((got == 0 || errno == ECONNRESET));
    return all;
  }

 private:
  Fd socket_;
};

std::string get(std::string_view target) { return fmt::format("GET {} HTTP/1.0\r\n\r\n", target); }

std::string answer_to(std::uint16_t port, std::string_view request) {
  Client client(port);
  client.send(request);
  return client.rest();
}

std::string status_of(const std::string& answer) { return answer.substr(9, 3); }

// Answers with the target. /slow works until it is dropped.
struct EchoServer {
  explicit EchoServer(const http::Limits& limits = {}) : server({"127.0.0.1", 0}, limits) {
    server.start([this](const http::Request& request) -> http::Reply {
      using Lane = http::Deferred::Lane;
      if (request.target == "/throw") throw std::runtime_error("broken");
      if (request.target != "/slow") {
        return http::Deferred{Lane::kMemory, [=](const auto&) {
                                return http::Response{200, "text/plain", request.target};
                              }};
      }
      return http::Deferred{Lane::kDisk, [this](const auto& check) -> http::Response {
                              slow_started = true;
                              slow_started.notify_all();
                              for (;; std::this_thread::sleep_for(1ms)) check();
                            }};
    });
  }

  std::atomic<bool> slow_started = false;
  http::Server server;
  std::uint16_t port = server.address().port;
};

TEST_CASE("one connection carries several requests, and HEAD has no body") {
  const EchoServer echo;
  const std::string answer =
      answer_to(echo.port, "GET /one HTTP/1.1\r\n\r\nHEAD /two HTTP/1.1\r\n\r\n" + get("/three"));
  CHECK(answer.find("\r\n\r\n/oneHTTP/1.1 200 OK") != std::string::npos);
  CHECK(answer.find("/two") == std::string::npos);
  CHECK(answer.ends_with("\r\n\r\n/three"));
}

TEST_CASE("a bad request gets its refusal, and the server goes on") {
  const EchoServer echo;
  const auto status = [&](const std::string& request) {
    return status_of(answer_to(echo.port, request));
  };
  CHECK(status(get("/" + std::string(100000, 'a'))) == "431");
  CHECK(status("GET / HTTP/1.1\r\nContent-Length: 9999999999\r\n\r\n") == "413");
  CHECK(status("GET / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n") == "413");
  CHECK(status("POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi") == "405");
  CHECK(status("\x16\x03\x01 hello\r\n\r\n") == "400");
  CHECK(status(get("/throw")) == "500");
  CHECK(status(get("/")) == "200");
}

TEST_CASE("a client that drips its request is dropped") {
  const EchoServer echo({.to_read = 100ms});
  Client client(echo.port);
  client.send("GET /");
  int drips = 0;
  while (client.send("a") && ++drips < 4000) std::this_thread::sleep_for(10ms);
  CHECK(drips < 4000);
  CHECK(client.rest().empty());
}

TEST_CASE("idle clients make room for a new one") {
  const EchoServer echo({.connections = 4, .to_read = 1h});
  std::vector<Client> idle;
  idle.reserve(10);
  for (int i = 0; i < 10; ++i) idle.emplace_back(echo.port);
  CHECK(status_of(answer_to(echo.port, get("/"))) == "200");
  CHECK(idle.front().rest().empty());
}

TEST_CASE("a slow query holds up neither other routes nor the exit") {
  auto echo = std::make_unique<EchoServer>(http::Limits{.queued_per_lane = 1, .to_work = 1h});
  Client slow(echo->port);
  slow.send(get("/slow"));
  echo->slow_started.wait(false);
  CHECK(status_of(answer_to(echo->port, get("/"))) == "200");
  CHECK(status_of(answer_to(echo->port, get("/slow"))) == "503");
  echo.reset();
  CHECK(slow.rest().empty());
}

TEST_CASE("a query is given up at its time limit") {
  const EchoServer echo({.to_work = 50ms});
  CHECK(status_of(answer_to(echo.port, get("/slow"))) == "503");
}

TEST_CASE("addresses are read as people write them") {
  CHECK(http::Address::parse("9000").text() == "127.0.0.1:9000");
  CHECK(http::Address::parse("[::1]:0").host == "::1");
  CHECK(http::Address::parse("[::]:80").text() == "[::]:80");
  for (const char* bad : {"", "node07", "a:65536", "a:-1", "http://a:80"}) {
    CHECK_THROWS(std::ignore = http::Address::parse(bad));
  }
}

TEST_CASE("the file_sd target names the port in use, and the daemon waits to be scraped") {
  const TempDir folder;
  const EchoServer other_job;
  auto status = std::make_shared<DaemonStatus>();
  const Routes routes{.status = [&] { return status; }};
  ServiceSettings settings{other_job.server.address(), false, folder.path("sd"), "4711"};
  CHECK_THROWS(std::ignore = start_service(settings, routes));
  settings.any_port_will_do = true;
  auto service = start_service(settings, routes);

  const std::string target =
      read_small_file(std::filesystem::directory_iterator(folder.path("sd"))->path(), 1000);
  const auto port = static_cast<std::uint16_t>(std::stoi(target.substr(target.find(".1:") + 3)));
  CHECK(target == fmt::format(R"([{{"targets":["127.0.0.1:{}"],"labels":{{"slurm_job":"4711"}}}}])"
                              "\n",
                              port));
  REQUIRE(port != other_job.port);

  Verdict verdict = healthy_verdict(1);
  verdict.latest().status = Status::kDiverged;
  service->update(run_of(verdict));
  CHECK(!service->busy());  // Nothing scrapes it.
  CHECK(status_of(answer_to(port, get("/metrics"))) == "200");
  CHECK(service->busy());
  status->runs = {run_of(verdict)};
  CHECK(status_of(answer_to(port, get("/metrics"))) == "200");
  CHECK(!service->busy());

  service.reset();
  CHECK(std::filesystem::is_empty(folder.path("sd")));
}

}  // namespace
}  // namespace nanwatch
