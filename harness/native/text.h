// Reads text from left to right.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

constexpr size_t nowhere = std::string_view::npos;

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_hex_digit(char c) { return is_digit(c) || (c >= 'a' && c <= 'f'); }
inline bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
inline bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
inline bool is_word(char c) { return is_lower(c) || c == '_' || is_digit(c) || is_upper(c); }
inline bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
// Printable ASCII that needs no escape in JSON or CSV.
inline bool is_plain(char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; }

inline bool starts_with(std::string_view text, std::string_view start) {
  return text.size() >= start.size() && std::memcmp(text.data(), start.data(), start.size()) == 0;
}

inline bool ends_with(std::string_view text, std::string_view end) {
  return text.size() >= end.size() && std::memcmp(text.data() + text.size() - end.size(), end.data(), end.size()) == 0;
}

// The first line with its line feed, or nothing if the text has no whole line.
inline std::string_view first_line(std::string_view text) {
  size_t end = text.find('\n');
  return text.substr(0, end == nowhere ? 0 : end + 1);
}

// A whole line without its LF or CR LF.
inline std::string_view without_line_end(std::string_view line) {
  line.remove_suffix(ends_with(line, "\r\n") ? 2 : 1);
  return line;
}

// Whether the text starts with eight digits, and their value. Reading them together makes times much cheaper.
inline bool read_eight_digits(std::string_view text, uint64_t& value) {
  static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
  constexpr uint64_t each_byte = 0x0101010101010101;
  if (text.size() < sizeof value) return false;
  std::memcpy(&value, text.data(), sizeof value);
  value ^= '0' * each_byte;  // a digit becomes its value, and any other character becomes 10 or more
  if (((value | (value + 6 * each_byte)) & 0xF0 * each_byte) != 0) return false;
  value = (value * 10 + (value >> 8)) & 0x00FF00FF00FF00FF;  // pairs of digits
  value = (value * 100 + (value >> 16)) & 0x0000FFFF0000FFFF;  // fours
  value = (value * 10'000 + (value >> 32)) & 0xFFFFFFFF;
  return true;
}

// The part of a text that is still to be read. A method that returns false or nothing has consumed nothing.
class Text {
 public:
  explicit Text(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }
  bool is_at_end() const { return rest_.empty(); }

  // What was consumed since `rest()` returned `earlier`.
  std::string_view since(std::string_view earlier) const { return {earlier.data(), earlier.size() - rest_.size()}; }

  bool skip(std::string_view start) {
    if (!starts_with(rest_, start)) return false;
    rest_.remove_prefix(start.size());
    return true;
  }

  bool skip_last(std::string_view end) {
    if (!ends_with(rest_, end)) return false;
    rest_.remove_suffix(end.size());
    return true;
  }

  // Consumes so many characters, or as many as there are.
  std::string_view take(size_t count) {
    std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  template <bool (*is_wanted)(char)>
  std::string_view take_while() {
    size_t count = 0;
    while (count < rest_.size() && is_wanted(rest_[count])) ++count;
    return take(count);
  }

  template <bool (*is_wanted)(char)>
  std::string_view take_last_while() {
    size_t kept = rest_.size();
    while (kept > 0 && is_wanted(rest_[kept - 1])) --kept;
    std::string_view taken = rest_.substr(kept);
    rest_.remove_suffix(taken.size());
    return taken;
  }

  bool skip_digits() { return !take_while<is_digit>().empty(); }

  // Reads a decimal number, unless it has more digits than `most_digits` or does not fit.
  bool read(int64_t& number, size_t most_digits = 19) {
    uint64_t value = 0;
    size_t count = 0;
    for (uint64_t eight = 0; read_eight_digits(rest_.substr(count), eight); count += 8) {
      value = value * 100'000'000 + eight;
    }
    for (; count < rest_.size() && is_digit(rest_[count]); ++count) value = value * 10 + (rest_[count] - '0');
    if (count == 0 || count > most_digits || value > INT64_MAX) return false;
    number = static_cast<int64_t>(value);
    rest_.remove_prefix(count);
    return true;
  }

 private:
  std::string_view rest_;
};

template <bool (*is_wanted)(char)>
bool has_only(std::string_view text) {
  return Text(text).take_while<is_wanted>().size() == text.size();
}
