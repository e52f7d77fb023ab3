#include "render/report_file.h"

#include <fcntl.h>
#include <strings.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "util/error.h"
#include "util/fd.h"
#include "util/files.h"

namespace nanwatch {

void check_report_path(const std::string& path) {
  if (path.empty()) throw Error("a report needs a file\n  fix: add -o report.html");
  if (path == "-" || !std::filesystem::is_regular_file(path)) return;
  std::string start(std::string_view("<!doctype html").size(), '\0');
  const bool empty = std::ifstream(path).read(start.data(), std::ssize(start)).gcount() == 0;
  if (empty || ::strcasecmp(start.c_str(), "<!doctype html") == 0) return;
  throw Error("{} exists and is not a web page, so it was left alone\n  fix: give -o a new name",
              path);
}

void write_report(const std::string& path, std::string_view page) {
  const Fd file(path == "-" ? ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                            : ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file || !write_all(file.get(), page)) throw Error("cannot write {}: {}", path, errno_text());
}

}  // namespace nanwatch
