#include "alert/destination.h"

#include <curl/curl.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <sstream>

#include "alert/email.h"
#include "util/error.h"
#include "util/files.h"
#include "util/hash.h"
#include "util/process.h"
#include "util/text.h"

namespace nanwatch {
namespace {

using Kind = Destination::Kind;
using Outcome = Delivery::Outcome;

constexpr std::size_t kMaxUrlFileBytes = 65536;
constexpr std::size_t kMostReplyBytes = 64;

template <typename T, typename Free>
auto owned(T* handle, Free free) {
  return std::unique_ptr<T, Free>(handle, free);
}

std::string part_of(CURLU* url, CURLUPart which) {
  char* text = nullptr;
  curl_url_get(url, which, &text, 0);
  return text == nullptr ? "" : owned(text, curl_free).get();
}

std::string checked_url(Kind kind, const std::string& text, std::string_view origin) {
  const auto url = owned(curl_url(), curl_url_cleanup);
  const CURLUcode problem = curl_url_set(url.get(), CURLUPART_URL, text.c_str(), 0);
  const std::string scheme = part_of(url.get(), CURLUPART_SCHEME);
  const std::string wanted = kind == Kind::kEmail ? "smtp" : "http";
  if (problem != CURLUE_OK || (scheme != wanted && scheme != wanted + "s")) {
    throw Error(
        "{0}: not an {1}:// or {1}s:// URL\n  fix: give the whole URL with no quotes or spaces, "
        "or @FILE for a file that holds it",
        origin, wanted);
  }
  if (kind != Kind::kAlertmanager) return text;
  std::string path = part_of(url.get(), CURLUPART_PATH);
  while (path.ends_with('/')) path.pop_back();
  if (!path.ends_with("/api/v2/alerts")) path += "/api/v2/alerts";
  curl_url_set(url.get(), CURLUPART_PATH, path.c_str(), 0);
  return part_of(url.get(), CURLUPART_URL);
}

std::vector<std::string> urls_in_file(Kind kind, const std::string& file) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string text = read_small_file(file, kMaxUrlFileBytes);
  if (text.find('\0') != std::string::npos) {
    throw Error("{} is not plain text\n  fix: save it as UTF-8, not UTF-16", file);
  }
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  std::erase(text, '\r');
  std::vector<std::string> urls;
  std::istringstream lines(text);
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    const std::string url(trimmed(line));
    if (url.empty() || url.starts_with('#')) continue;
    urls.push_back(checked_url(kind, url, fmt::format("{}:{}", file, number)));
  }
  if (urls.empty()) throw Error("{} holds no URL\n  fix: write one URL a line", file);
  return urls;
}

std::size_t keep_reply(char* bytes, std::size_t /*size*/, std::size_t count, void* target) {
  auto& reply = *static_cast<std::string*>(target);
  reply.append(bytes, std::min(count, kMostReplyBytes - reply.size()));
  return count;
}

// Through the multi interface, which is the only one that can be woken from another thread.
CURLcode perform(CURL* easy, const std::stop_token& stop) {
  const auto multi = owned(curl_multi_init(), curl_multi_cleanup);
  const std::stop_callback wake(stop, [&] { curl_multi_wakeup(multi.get()); });
  curl_multi_add_handle(multi.get(), easy);
  int running = 0;
  while (curl_multi_perform(multi.get(), &running) == CURLM_OK && running > 0 &&
         !stop.stop_requested()) {
    curl_multi_poll(multi.get(), nullptr, 0, 1000, nullptr);
  }
  const CURLMsg* done = curl_multi_info_read(multi.get(), &running);
  const CURLcode result = done != nullptr ? done->data.result : CURLE_ABORTED_BY_CALLBACK;
  curl_multi_remove_handle(multi.get(), easy);
  return result;
}

// A bundled libcurl knows only where the machine that built it keeps its certificates.
const char* certificate_file() {
  const char* chosen = std::getenv("SSL_CERT_FILE");
  if (chosen != nullptr && *chosen != 0) return chosen;
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem"}) {
    if (::access(file, R_OK) == 0) return file;
  }
  return nullptr;
}

auto request_to(const Destination& destination, Duration limit) {
  auto easy = owned(curl_easy_init(), curl_easy_cleanup);
  curl_easy_setopt(easy.get(), CURLOPT_URL, destination.url.c_str());
  curl_easy_setopt(easy.get(), CURLOPT_TIMEOUT_MS, static_cast<long>(limit.count()));
  curl_easy_setopt(easy.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy.get(), CURLOPT_QUICK_EXIT, 1L);  // Never wait for a hung DNS look-up.
  if (const char* file = certificate_file()) curl_easy_setopt(easy.get(), CURLOPT_CAINFO, file);
  return easy;
}

std::size_t give_message(char* bytes, std::size_t /*size*/, std::size_t count, void* source) {
  auto& left = *static_cast<std::string_view*>(source);
  const std::size_t given = left.copy(bytes, count);
  left.remove_prefix(given);
  return given;
}

Delivery send_email(const Destination& destination, const std::string& body, Duration limit,
                    const std::stop_token& stop) {
  const std::string message = fmt::format("From: nanwatch <{}>\r\nTo: {}\r\n{}", destination.sender,
                                          fmt::join(destination.recipients, ",\r\n "), body);
  std::string_view left = message;
  curl_slist* list = nullptr;
  for (const std::string& one : destination.recipients) list = curl_slist_append(list, one.c_str());
  const auto recipients = owned(list, curl_slist_free_all);
  const auto easy = request_to(destination, limit);
  curl_easy_setopt(easy.get(), CURLOPT_MAIL_FROM, destination.sender.c_str());
  curl_easy_setopt(easy.get(), CURLOPT_MAIL_RCPT, recipients.get());
  curl_easy_setopt(easy.get(), CURLOPT_UPLOAD, 1L);
  curl_easy_setopt(easy.get(), CURLOPT_READFUNCTION, give_message);
  curl_easy_setopt(easy.get(), CURLOPT_READDATA, &left);
  // A password never travels in the clear. A cluster's own relay needs none, and often has no
  // certificate that could be checked.
  if (destination.url.find('@') != std::string::npos)
    curl_easy_setopt(easy.get(), CURLOPT_USE_SSL, static_cast<long>(CURLUSESSL_ALL));
  const CURLcode code = perform(easy.get(), stop);
  if (code == CURLE_OK) return {};
  long reply = 0;
  curl_easy_getinfo(easy.get(), CURLINFO_RESPONSE_CODE, &reply);
  if (code == CURLE_USE_SSL_FAILED)
    return {Outcome::kRefused, "the server offers no STARTTLS, which a password needs"};
  if (reply < 400) return {Outcome::kTryAgain, curl_easy_strerror(code)};
  return {reply < 500 ? Outcome::kTryAgain : Outcome::kRefused,
          fmt::format("SMTP reply {}", reply)};
}

// A heartbeat has no body, and is a GET.
Delivery post(const Destination& destination, const std::string& body, Duration limit,
              const std::stop_token& stop) {
  // An empty Expect header saves a round trip on large bodies.
  const auto headers = owned(
      curl_slist_append(curl_slist_append(nullptr, "Content-Type: application/json"), "Expect:"),
      curl_slist_free_all);
  const auto easy = request_to(destination, limit);
  std::string reply;
  curl_easy_setopt(easy.get(), CURLOPT_USERAGENT, "nanwatch");
  if (destination.kind != Kind::kHeartbeat) {
    curl_easy_setopt(easy.get(), CURLOPT_HTTPHEADER, headers.get());
    curl_easy_setopt(easy.get(), CURLOPT_POSTFIELDS, body.c_str());
  }
  curl_easy_setopt(easy.get(), CURLOPT_WRITEFUNCTION, keep_reply);
  curl_easy_setopt(easy.get(), CURLOPT_WRITEDATA, &reply);
  // libcurl's detailed error text would name the host.
  if (const CURLcode code = perform(easy.get(), stop); code != CURLE_OK) {
    return {Outcome::kTryAgain, curl_easy_strerror(code)};
  }
  long status = 0;
  curl_off_t retry_after = 0;
  curl_easy_getinfo(easy.get(), CURLINFO_RESPONSE_CODE, &status);
  curl_easy_getinfo(easy.get(), CURLINFO_RETRY_AFTER, &retry_after);
  if (status / 100 == 2) return {};
  std::string problem = fmt::format("HTTP status {}", status);
  // Slack answers with a word such as channel_not_found. Other replies may repeat the URL.
  if (!reply.empty() && destination.url.find(reply) == std::string::npos &&
      reply.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == std::string::npos) {
    problem += " " + reply;
  }
  if (status / 100 == 3) problem += "; redirects are not followed";
  const bool passing = status == 408 || status == 429 || status >= 500;
  return {passing ? Outcome::kTryAgain : Outcome::kRefused, problem,
          std::chrono::seconds(std::clamp<curl_off_t>(retry_after, 0, 3600))};
}

}  // namespace

std::string Destination::id() const {
  const std::string target =
      fmt::format("{}{}{}", url, fmt::join(argv, "\n"), fmt::join(recipients, "\n"));
  return fmt::format("{}-{:08x}", name_of(kind), stable_hash(target) >> 32);
}

std::vector<Destination> web_destinations(Kind kind, const std::vector<std::string>& values,
                                          std::string_view origin) {
  std::vector<Destination> destinations;
  for (const std::string& value : values) {
    const std::vector<std::string> urls =
        value.starts_with('@')
            ? urls_in_file(kind, value.substr(1))
            : std::vector{checked_url(kind, std::string(trimmed(value)), origin)};
    for (const std::string& url : urls) {
      if (std::ranges::count(destinations, url, &Destination::url) > 0) continue;
      const std::string number =
          destinations.empty() ? "" : fmt::format(" {}", destinations.size() + 1);
      destinations.push_back({kind, std::string(name_of(kind)) + number, url});
    }
  }
  return destinations;
}

Destination hook_destination(std::vector<std::string> argv) {
  if (!is_program(argv.at(0))) {
    throw Error(
        "--hook: cannot find an executable '{}'\n  fix: name one program, and give each of its "
        "arguments with --hook-arg; no shell is involved",
        argv[0].substr(0, argv[0].find(' ')) + (argv[0].find(' ') < argv[0].size() ? " ..." : ""));
  }
  return {.kind = Kind::kHook, .label = "hook", .argv = std::move(argv)};
}

Destination email_destination(std::vector<std::string> recipients, std::string sender,
                              const std::string& smtp) {
  for (const std::string& address : recipients) check_email_address(address, "--email");
  if (sender.empty()) sender = recipients.at(0);
  check_email_address(sender, "--email-from");
  if (smtp.empty()) {
    throw Error("--email needs a mail server\n  fix: add --smtp smtp://HOST, or set NANWATCH_SMTP");
  }
  std::vector<Destination> servers = web_destinations(Kind::kEmail, {smtp}, "--smtp");
  if (servers.size() > 1)
    throw Error("{} holds more than one URL\n  fix: keep one", smtp.substr(1));
  servers[0].sender = std::move(sender);
  servers[0].recipients = std::move(recipients);
  return servers[0];
}

Delivery deliver(const Destination& destination, const std::string& body, Duration limit,
                 const std::stop_token& stop) {
  if (destination.kind != Kind::kHook) {
    static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (started != CURLE_OK) return {Outcome::kTryAgain, curl_easy_strerror(started)};
    return (destination.kind == Kind::kEmail ? send_email : post)(destination, body, limit, stop);
  }
  const CommandResult result = run_command(destination.argv, body + "\n", limit, stop);
  return {result.failure.empty() ? Outcome::kDelivered : Outcome::kTryAgain, result.failure};
}

}  // namespace nanwatch
