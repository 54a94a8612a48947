// Names and messages, as they stand in the trace.
#include <cxxabi.h>

#include <string_view>

#include "tracer.h"

namespace tracer {

std::string demangled(const std::string& symbol) {
  if (symbol.rfind("_Z", 0) != 0) return symbol;  // or a kernel named `f` would become `float`
  char* const text = abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr);
  std::string name = text ? text : symbol;
  std::free(text);
  return name;
}

std::string on_one_line(const char* text) {
  std::string line;
  for (const char character : std::string_view(text ? text : "")) {
    if (character == '\n') line += "\\n";
    else if (character == '\r') line += "\\r";
    else line += character;
  }
  return line;
}

}  // namespace tracer
