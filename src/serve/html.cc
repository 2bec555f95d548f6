#include "serve/html.h"

#include <fmt/format.h>

#include "serve/page.h"

namespace stepscope {
namespace {

std::string Page(std::string_view head, std::string_view body) {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Stepscope</title>
<link rel="icon" href="data:,">
{}
</head>
<body>
<div id="app"></div>
{}
</body>
</html>
)",
                     head, body);
}

// Without a "<", no text can end the element that it stands in.
std::string WithoutTags(std::string_view json) {
  std::string safe;
  for (const char c : json) {
    if (c == '<') {
      safe += "\\u003c";
    } else {
      safe += c;
    }
  }
  return safe;
}

}  // namespace

std::string ViewerPage() {
  return Page(R"(<link rel="stylesheet" href="app.css">)", R"(<script src="app.js"></script>)");
}

std::string OfflineReport(std::string_view data) {
  constexpr std::string_view kPolicy =
      "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "
      "base-uri 'none'; form-action 'none'";
  return Page(
      fmt::format("<meta http-equiv=\"Content-Security-Policy\" content=\"{}\">\n<style>{}</style>",
                  kPolicy, PageStyle()),
      fmt::format(
          "<script type=\"application/json\" id=\"report\">{}</script>\n<script>{}</script>",
          WithoutTags(data), PageScript()));
}

}  // namespace stepscope
