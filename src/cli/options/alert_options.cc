#include "cli/options/alert_options.h"

#include <algorithm>
#include <iterator>
#include <sstream>

#include "alert/test_alert.h"
#include "cli/flag_values.h"
#include "util/error.h"

namespace nanwatch {
namespace {

std::vector<std::string> words_of_variable(const char* variable) {
  const char* text = std::getenv(variable);
  std::istringstream words(text != nullptr ? text : "");
  return {std::istream_iterator<std::string>(words), {}};
}

std::vector<Destination> urls_of(Destination::Kind kind, const std::vector<std::string>& values,
                                 const char* variable) {
  return values.empty() ? web_destinations(kind, words_of_variable(variable), variable)
                        : web_destinations(kind, values, fmt::format("--{}", name_of(kind)));
}

}  // namespace

std::vector<Option> alert_options(AlertOptions& options) {
  return {
      {"--webhook", &options.webhooks, "URL",
       "POST each alert as JSON; @FILE or $NANWATCH_WEBHOOK keeps the URL out of ps"},
      {"--slack", &options.slack, "URL", "A Slack incoming webhook; or @FILE, $NANWATCH_SLACK"},
      {"--alertmanager", &options.alertmanagers, "URL",
       "Repeat for each member of a cluster; or @FILE, $NANWATCH_ALERTMANAGER"},
      {"--hook", &options.hook, "PROGRAM", "Run this for each alert, with its JSON on stdin"},
      {"--hook-arg", &options.hook_arguments, "WORD", "An argument of the hook; repeatable"},
      {"--email", &options.emails, "ADDRESS",
       "Mail each alert here; repeatable, or $NANWATCH_EMAIL"},
      {"--smtp", &options.smtp, "SERVER",
       "The mail server, as smtp://HOST or smtps://USER:PASSWORD@HOST; or @FILE, $NANWATCH_SMTP"},
      {"--email-from", &options.email_from, "ADDRESS", "The sender (default: the first --email)"},
      {"--heartbeat", &options.heartbeats, "URL",
       "GET this for as long as nanwatch is alive; or @FILE, $NANWATCH_HEARTBEAT"},
      {"--heartbeat-every", &options.heartbeat_seconds, "SECONDS", "How often (default: 60)"},
  };
}

std::vector<Destination> destinations_of(const AlertOptions& options) {
  using Kind = Destination::Kind;
  std::vector<Destination> destinations;
  const auto add = [&](Kind kind, const std::vector<std::string>& values, const char* variable) {
    std::ranges::move(urls_of(kind, values, variable), std::back_inserter(destinations));
  };
  add(Kind::kWebhook, options.webhooks, "NANWATCH_WEBHOOK");
  add(Kind::kSlack, options.slack, "NANWATCH_SLACK");
  add(Kind::kAlertmanager, options.alertmanagers, "NANWATCH_ALERTMANAGER");
  if (!options.hook.empty()) {
    std::vector<std::string> argv = options.hook_arguments;
    argv.insert(argv.begin(), options.hook);
    destinations.push_back(hook_destination(std::move(argv)));
  } else if (!options.hook_arguments.empty()) {
    throw Error("--hook-arg has no program to go to\n  fix: add --hook PROGRAM");
  }
  std::vector<std::string> emails =
      options.emails.empty() ? words_of_variable("NANWATCH_EMAIL") : options.emails;
  if (!emails.empty()) {
    const char* server = options.smtp.empty() ? std::getenv("NANWATCH_SMTP") : options.smtp.c_str();
    destinations.push_back(
        email_destination(std::move(emails), options.email_from, server != nullptr ? server : ""));
  }
  return destinations;
}

std::vector<Destination> heartbeats_of(const AlertOptions& options) {
  return urls_of(Destination::Kind::kHeartbeat, options.heartbeats, "NANWATCH_HEARTBEAT");
}

Duration heartbeat_interval(const AlertOptions& options) {
  return of_seconds(within(options.heartbeat_seconds.value_or(60), 1, 86400, "--heartbeat-every"));
}

bool send_test(const AlertOptions& options) {
  std::vector<Destination> destinations = destinations_of(options);
  std::ranges::move(heartbeats_of(options), std::back_inserter(destinations));
  if (destinations.empty()) {
    throw Error(
        "--send-test has nowhere to send\n  fix: give --webhook, --slack, --alertmanager, --email, "
        "--hook or a --config that has one");
  }
  return send_test_alert(destinations);
}

}  // namespace nanwatch
