// Runs the pieces of assembly in snippets.s on the registers in a file, and writes the registers back.
// tests/device/opcodes/cases.py describes both files.
#include <fstream>

#include "app.h"

using Wide = unsigned __attribute__((ext_vector_type(4)));
constexpr int WORKGROUP = 128;

struct Lane {
  Wide a, b, c, d;
  unsigned flag, enabled, snippet;
};

__global__ void run_snippets(Lane *lanes) {
  __shared__ Wide lds[3 * WORKGROUP];
  Wide private_cell;
  Lane &lane = lanes[blockIdx.x * WORKGROUP + threadIdx.x];
  Lane copy = lane;
  asm volatile(".include \"snippets.s\""
               : "+{v[0:3]}"(copy.a), "+{v[4:7]}"(copy.b), "+{v[8:11]}"(copy.c), "+{v[12:15]}"(copy.d),
                 "+{v16}"(copy.flag), "+{v17}"(copy.enabled)
               : "{v18}"(copy.snippet), "{v[20:21]}"(&lane), "{v[22:23]}"(&lds[threadIdx.x]), "{v[24:25]}"(&private_cell)
               : "v26", "v27", "v28", "v29", "v30", "v31", "s36", "s37", "s38", "s39", "s40", "s41", "s42", "s43", "s44",
                 "s45", "s46", "s47", "s48", "s49", "s50", "s51", "s52", "s53", "s54", "s55", "s56", "s57", "s58", "s59",
                 "s60", "s61", "s62", "s63", "s64", "s65", "s66", "s67", "vcc", "scc", "memory");
  lane = copy;
}

int main(int, char **argv) {
  std::fstream file(argv[1], std::ios::in | std::ios::out | std::ios::binary | std::ios::ate);
  std::vector<Lane> lanes(file.tellg() / sizeof(Lane));
  file.seekg(0).read(reinterpret_cast<char *>(lanes.data()), lanes.size() * sizeof(Lane));
  DeviceArray<Lane> on_device(lanes);
  run_snippets<<<lanes.size() / WORKGROUP, WORKGROUP>>>(on_device);
  lanes = on_device.read();
  EXPECT(file.seekp(0).write(reinterpret_cast<char *>(lanes.data()), lanes.size() * sizeof(Lane)).good());
}
