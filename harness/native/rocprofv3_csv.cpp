// Scans the rows of rocprofv3's CSV traces.
#include "groups.h"
#include "text.h"

namespace {

// What a column holds. traces/rocprofv3_csv.py gives a letter for each.
enum Role : char { start_time = 's', end_time = 'e', correlation_id = 'i', running_number = 'n', part_of_key = 'k' };

bool is_in_a_bare_cell(char c) { return c != ',' && c != '"'; }

// Skips a cell that is either bare, or has no quotes but those around it.
bool skip_cell(Text& text) {
  if (!text.skip("\"")) {
    text.take_while<is_in_a_bare_cell>();
    return true;
  }
  text.take(text.rest().find('"'));
  return text.skip("\"");
}

class CsvScanner : public GroupScanner {
 public:
  explicit CsvScanner(std::string_view roles) : roles_(roles) {}

 private:
  size_t read(std::string_view rest, std::string& key, Row& row) override {
    std::string_view line = first_line(rest);
    if (line.empty()) return 0;
    Text text(without_line_end(line));
    if (text.is_at_end()) return line.size();
    if (text.rest().find('\r') != nowhere) return 0;
    for (size_t column = 0; column < roles_.size(); ++column) {
      if (column > 0 && !text.skip(",")) return 0;
      if (!read_cell(text, roles_[column], key, row)) return 0;
    }
    return text.is_at_end() ? line.size() : 0;
  }

  static bool read_cell(Text& text, char role, std::string& key, Row& row) {
    int64_t unused = 0;
    if (role == start_time) return text.read(row.start);
    if (role == end_time) return text.read(row.end);
    if (role == correlation_id) return text.read(row.id);
    if (role == running_number) return text.read(unused);
    std::string_view cell = text.rest();
    if (!skip_cell(text)) return false;
    key.append(text.since(cell)).push_back(',');
    return true;
  }

  std::string roles_;
};

}  // namespace

FOR_PYTHON Scanner* new_rocprofv3_csv_scanner(const char* roles) { return new CsvScanner(roles); }
