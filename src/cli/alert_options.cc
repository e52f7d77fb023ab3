#include "cli/alert_options.h"

#include <iterator>
#include <sstream>

#include "alert/test_alert.h"
#include "util/error.h"

namespace nanwatch {

std::vector<Option> alert_options(AlertOptions& options) {
  return {
      {"--webhook", &options.webhooks, "URL",
       "POST each alert as JSON; @FILE or $NANWATCH_WEBHOOK keeps the URL out of ps"},
      {"--slack", &options.slack, "URL", "A Slack incoming webhook; or @FILE, $NANWATCH_SLACK"},
      {"--alertmanager", &options.alertmanagers, "URL",
       "Repeat for each member of a cluster; or @FILE, $NANWATCH_ALERTMANAGER"},
      {"--hook", &options.hook, "PROGRAM", "Run this for each alert, with its JSON on stdin"},
      {"--hook-arg", &options.hook_arguments, "WORD", "An argument of the hook; repeatable"},
  };
}

std::vector<Destination> destinations_of(const AlertOptions& options) {
  using Kind = Destination::Kind;
  std::vector<Destination> destinations;
  const auto add = [&](Kind kind, std::vector<std::string> values, const char* variable) {
    std::string origin = fmt::format("--{}", name_of(kind));
    if (const char* text = std::getenv(variable); text != nullptr && values.empty()) {
      std::istringstream words(text);
      values.assign(std::istream_iterator<std::string>(words), {});
      origin = variable;
    }
    for (Destination& one : web_destinations(kind, values, origin)) {
      destinations.push_back(std::move(one));
    }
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
  return destinations;
}

bool send_test(const AlertOptions& options) {
  const std::vector<Destination> destinations = destinations_of(options);
  if (destinations.empty()) {
    throw Error(
        "--send-test has nowhere to send\n  fix: give --webhook, --slack, --alertmanager, --hook "
        "or a --config that has one");
  }
  return send_test_alert(destinations);
}

}  // namespace nanwatch
