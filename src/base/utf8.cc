#include "base/utf8.h"

namespace stepscope {

std::optional<char32_t> TakeCodePoint(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  if (lead < 0xC2 || lead > 0xF4) return std::nullopt;

  const int followers = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
  // The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
  unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  unsigned high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  char32_t code = lead & (0x3FU >> followers);
  for (int i = 0; i < followers; ++i, low = 0x80, high = 0xBF) {
    const unsigned byte = text.empty() ? 0 : static_cast<unsigned char>(text.front());
    if (byte < low || byte > high) return std::nullopt;
    code = code << 6 | (byte & 0x3F);
    text.remove_prefix(1);
  }
  return code;
}

void AppendUtf8(std::string& out, char32_t code) {
  if (IsHighSurrogate(code) || IsLowSurrogate(code)) code = kReplacementCharacter;
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  const int followers = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out += static_cast<char>(0xFF80U >> followers | code >> (6 * followers));
  for (int i = followers - 1; i >= 0; --i)
    out += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

bool MendUtf8(std::string& text) {
  std::string mended;
  bool changed = false;
  for (std::string_view rest = text; !rest.empty();) {
    const std::optional<char32_t> code = TakeCodePoint(rest);
    changed |= !code;
    AppendUtf8(mended, code.value_or(kReplacementCharacter));
  }
  text = std::move(mended);
  return changed;
}

}  // namespace stepscope
