// Specialised below for each struct and enum of the headers.
template <class T> struct Layout : std::false_type {};

// All state lives in these by-value objects, so any number of threads can print at once.
struct Printer {
  std::string& text;
  int depth;
  bool may_follow_strings;  // not inside a union, whose bytes may be another member's

  template <class T> void print(const T& value) const;

  template <class... Values> void format(const char* pattern, Values... values) const {
    char buffer[64];
    std::snprintf(buffer, sizeof buffer, pattern, values...);
    text += buffer;
  }

  void quoted(const char* characters, std::size_t length, char quote) const {
    text += quote;
    for (std::size_t i = 0; i < length; ++i) {
      const unsigned char c = characters[i];
      if (c == quote || c == '\\') format("\\%c", c);
      else if (c == '\n') text += "\\n";
      else if (c < ' ' || c > '~') format("\\x%02x", c);
      else text += characters[i];
    }
    text += quote;
  }
};

struct Fields {
  Printer printer;
  const char* separator = "";

  void label(const char* name) {
    printer.text.append(separator).append(name).append("=");
    separator = ", ";
  }
  template <class T> void field(const char* name, const T& value) {
    label(name);
    printer.print(value);
  }
  template <class T> void overlaid(const char* name, const T& value) {
    label(name);
    Printer{printer.text, printer.depth, false}.print(value);
  }
  void unbounded(const char* name) {
    label(name);
    printer.text += "[...]";
  }
};

template <class T> void Printer::print(const T& value) const {
  using Plain = std::remove_cv_t<T>;
  if constexpr (std::is_array_v<T>) {
    if constexpr (std::is_same_v<std::remove_extent_t<T>, char>) {
      quoted(value, strnlen(value, std::extent_v<T>), '"');
    } else {
      text += '[';
      for (std::size_t i = 0; i < std::extent_v<T>; ++i) {
        if (i) text += ", ";
        print(value[i]);
      }
      text += ']';
    }
  } else if constexpr (std::is_pointer_v<Plain>) {
    const Plain pointer = value;
    if constexpr (std::is_same_v<Plain, char*> || std::is_same_v<Plain, const char*>) {
      if (pointer && may_follow_strings) return quoted(pointer, std::strlen(pointer), '"');
    }
    format("%#jx", static_cast<std::uintmax_t>(reinterpret_cast<std::uintptr_t>(pointer)));
  } else if constexpr (std::is_enum_v<Plain>) {
    if constexpr (Layout<Plain>::value) {
      if (const char* name = Layout<Plain>::name(Plain(value))) return void(text += name);
    }
    text += std::to_string(+static_cast<std::underlying_type_t<Plain>>(value));
  } else if constexpr (std::is_same_v<Plain, char>) {
    const char character = value;
    quoted(&character, 1, '\'');
  } else if constexpr (std::is_floating_point_v<Plain>) {
    format("%.*Lg", sizeof(Plain) == sizeof(float) ? 7 : 15, static_cast<long double>(value));
  } else if constexpr (std::is_integral_v<Plain> && sizeof(Plain) <= sizeof(std::uintmax_t)) {
    text += std::to_string(+value);
  } else if constexpr (Layout<Plain>::value) {
    text += '{';
    if (descends(depth)) Layout<Plain>::print(Fields{Printer{text, depth + 1, may_follow_strings}}, value);
    else text += "...";
    text += '}';
  } else {
    text += "{?}";  // declared in a system header
  }
}

// One write, which the stream's flags do not affect and another thread cannot split.
template <class T> std::ostream& write(std::ostream& out, const T& value) {
  std::string text;
  Printer{text, 0, true}.print(value);
  return out.write(text.data(), static_cast<std::streamsize>(text.size()));
}
