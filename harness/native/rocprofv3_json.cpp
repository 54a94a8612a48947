// Scans the events in an array of rocprofv3's JSON. An item is an object, and the comma after it.
#include "groups.h"
#include "text.h"

namespace {

bool is_blank(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }
bool is_in_a_string(char c) { return c != '"' && c != '\\'; }
bool is_no_quote_or_brace(char c) { return c != '"' && c != '{' && c != '}'; }

// Reads one object. Its key is its text, with 0 or "" in place of each value that differs from event to event.
class Event {
 public:
  Event(std::string_view rest, std::string& key, Row& row) : text_(rest), uncopied_(rest), key_(key), row_(row) {}

  // Returns its size, or 0 if it is in doubt or not whole.
  size_t read() {
    std::string_view whole = text_.rest();
    if (!text_.skip("{")) return 0;
    while (depth_ > 0) {
      text_.take_while<is_no_quote_or_brace>();
      if (text_.skip("{")) {
        ++depth_;
      } else if (text_.skip("}")) {
        --depth_;
      } else if (!read_string_or_member()) {
        return 0;
      }
    }
    key_.append(text_.since(uncopied_));
    return text_.since(whole).size();
  }

 private:
  bool read_string_or_member() {
    if (!text_.skip("\"")) return false;
    std::string_view name = text_.take_while<is_in_a_string>();
    if (!text_.skip("\"")) return skip_escapes();
    if (!text_.skip(":")) return true;
    text_.take_while<is_blank>();

    int64_t unused = 0;
    if (name == "value" || name == "address") leave_out_plain_string();
    if (depth_ == 1) {
      member_ = name;
      if (name == "start_timestamp") return leave_out_number(row_.start);
      if (name == "end_timestamp") return leave_out_number(row_.end);
    } else if (depth_ == 2) {
      if (name == "internal" && member_ == "correlation_id") return leave_out_number(row_.id);
      if (name == "ancestor" || name == "dispatch_id") return leave_out_number(unused);
    }
    return true;
  }

  // Skips the rest of a string, from its first backslash.
  bool skip_escapes() {
    while (text_.skip("\\")) {
      text_.take(1);
      text_.take_while<is_in_a_string>();
    }
    return text_.skip("\"");
  }

  bool leave_out_number(int64_t& number) {
    key_.append(text_.since(uncopied_)).push_back('0');
    std::string_view digits = text_.rest();
    if (!text_.read(number)) return false;
    uncopied_ = text_.rest();
    return digits[0] != '0' || text_.since(digits).size() == 1;  // JSON allows no leading zero
  }

  void leave_out_plain_string() {
    Text after = text_;
    if (!after.skip("\"")) return;
    after.take_while<is_plain>();
    if (!after.skip("\"")) return;
    key_.append(text_.since(uncopied_)).append("\"\"");
    text_ = after;
    uncopied_ = text_.rest();
  }

  Text text_;
  std::string_view uncopied_;  // where the part begins that is still to be added to the key
  std::string& key_;
  Row& row_;
  int64_t depth_ = 1;        // of braces
  std::string_view member_;  // of the event itself, that the text is in
};

class JsonScanner : public GroupScanner {
  size_t read(std::string_view rest, std::string& key, Row& row) override {
    Text text(rest);
    text.take_while<is_blank>();
    size_t size = Event(text.rest(), key, row).read();
    text.take(size);
    text.take_while<is_blank>();
    return size > 0 && text.skip(",") ? text.since(rest).size() : 0;
  }
};

}  // namespace

FOR_PYTHON Scanner* new_rocprofv3_json_scanner() { return new JsonScanner; }
