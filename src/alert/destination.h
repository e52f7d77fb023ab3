#pragma once

#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "model/time.h"
#include "util/enum_names.h"

namespace nanwatch {

// Somewhere that alerts go. Its URL is a credential: nothing here puts it in a name or a message.
struct Destination {
  enum class Kind { kWebhook, kSlack, kAlertmanager, kHook, kEmail, kHeartbeat };
  BOOST_DESCRIBE_NESTED_ENUM(Kind, kWebhook, kSlack, kAlertmanager, kHook, kEmail, kHeartbeat)

  Kind kind = Kind::kWebhook;
  std::string label;  // For people: "webhook", "slack 2".
  std::string url;
  std::vector<std::string> argv;  // Of a hook.
  std::string sender;             // These two are of an email, whose `url` is its SMTP server's.
  std::vector<std::string> recipients;

  // Names it in the key-value store: its kind and a checksum too short to give the URL away.
  [[nodiscard]] std::string id() const;
};

// A destination for each value, which is a URL or "@FILE" for a file of URLs, one a line. Throws
// when one is neither; `origin` is the flag or variable to blame.
[[nodiscard]] std::vector<Destination> web_destinations(Destination::Kind kind,
                                                        const std::vector<std::string>& values,
                                                        std::string_view origin);

// Throws when the program cannot be found.
[[nodiscard]] Destination hook_destination(std::vector<std::string> argv);

// One message goes to all `recipients`, through the server whose URL or "@FILE" is `smtp`. Without
// a `sender`, it comes from the first of them. Throws for a wrong address or URL.
[[nodiscard]] Destination email_destination(std::vector<std::string> recipients, std::string sender,
                                            const std::string& smtp);

struct Delivery {
  enum class Outcome { kDelivered, kTryAgain, kRefused };

  Outcome outcome = Outcome::kDelivered;
  std::string problem;
  Duration retry_after{};  // As the receiver asked.
};

// One try. Blocks for up to `limit`, or until asked to stop.
[[nodiscard]] Delivery deliver(const Destination& destination, const std::string& body,
                               Duration limit, const std::stop_token& stop = {});

}  // namespace nanwatch
