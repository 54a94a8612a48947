// Scans the packets of a Perfetto trace. The numbers of the fields are those of perfetto_trace.proto.
#include "groups.h"
#include "text.h"

namespace {

enum WireType { varint = 0, fixed64 = 1, sized = 2 };

constexpr uint64_t tag(uint64_t field, WireType type) { return field << 3 | type; }

namespace tags {
// Of a packet:
constexpr uint64_t timestamp = tag(8, varint), track_event = tag(11, sized);
// Of a track event:
constexpr uint64_t annotation = tag(4, sized), counter_value = tag(30, varint), double_counter_value = tag(44, fixed64);
constexpr uint64_t flow_id = tag(47, fixed64), terminating_flow_id = tag(48, fixed64), old_flow_id = tag(36, varint);
// Of an annotation:
constexpr uint64_t uint_value = tag(3, varint), int_value = tag(4, varint), double_value = tag(5, fixed64);
constexpr uint64_t string_value = tag(6, sized), pointer_value = tag(7, varint);
}  // namespace tags

bool read_varint(Text& text, uint64_t& value, size_t most_bytes) {
  std::string_view bytes = text.rest().substr(0, most_bytes);
  value = 0;
  for (size_t index = 0; index < bytes.size(); ++index) {
    auto byte = static_cast<unsigned char>(bytes[index]);
    value |= uint64_t{byte & 0x7Fu} << 7 * index;
    if (byte < 0x80) {
      text.take(index + 1);
      return true;
    }
  }
  return false;
}

struct Field {
  uint64_t tag = 0;
  uint64_t number = 0;       // the value of a varint
  std::string_view content;  // the value of a sized field
  std::string_view whole;

  bool read(Text& text) {
    std::string_view start = text.rest();
    if (!read_varint(text, tag, 2) || !read_value(text)) return false;
    whole = text.since(start);
    return true;
  }

  bool read_value(Text& text) {
    switch (tag & 7) {
      case varint:
        return read_varint(text, number, 10);
      case fixed64:
        return text.take(8).size() == 8;
      case sized:
        if (!read_varint(text, number, 4)) return false;
        content = text.take(number);
        return content.size() == number;
      default:
        return false;
    }
  }
};

// In a key, zero bytes stand around a message, since no field has the tag 0.
constexpr std::string_view begin_message("\0(", 2), end_message("\0)", 2);

// Adds the fields of a message to the key. `add_field` does so for one, and returns false if there is any doubt.
template <typename AddField>
bool add_message(std::string_view message, std::string& key, AddField add_field) {
  key.append(begin_message);
  Field field;
  for (Text text(message); !text.is_at_end();) {
    if (!field.read(text) || field.tag == 0 || !add_field(field)) return false;
  }
  key.append(end_message);
  return true;
}

bool add_annotation(std::string_view message, std::string& key) {
  return add_message(message, key, [&](const Field& field) {
    bool is_value = field.tag == tags::uint_value || field.tag == tags::int_value || field.tag == tags::double_value ||
                    field.tag == tags::string_value || field.tag == tags::pointer_value;
    if (!is_value) key.append(field.whole);
    return true;
  });
}

bool add_event(std::string_view message, std::string& key) {
  return add_message(message, key, [&](const Field& field) {
    if (field.tag == tags::annotation) return add_annotation(field.content, key);
    bool is_value = field.tag == tags::counter_value || field.tag == tags::double_counter_value;
    bool is_flow =
        field.tag == tags::flow_id || field.tag == tags::terminating_flow_id || field.tag == tags::old_flow_id;
    if (!is_value && !is_flow) key.append(field.whole);
    return true;
  });
}

class PerfettoScanner : public GroupScanner {
  size_t read(std::string_view rest, std::string& key, Row& row) override {
    Text text(rest);
    Field packet;
    if (!starts_with(rest, "\x0A") || !packet.read(text)) return 0;
    bool is_plain = add_message(packet.content, key, [&](const Field& field) {
      if (field.tag == tags::track_event) return add_event(field.content, key);
      if (field.tag == tags::timestamp) {
        row.start = row.end = static_cast<int64_t>(field.number);
      } else {
        key.append(field.whole);
      }
      return true;
    });
    return is_plain ? packet.whole.size() : 0;
  }
};

}  // namespace

FOR_PYTHON Scanner* new_perfetto_scanner() { return new PerfettoScanner; }
