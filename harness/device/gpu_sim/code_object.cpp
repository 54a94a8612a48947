#include "code_object.h"

#include <cxxabi.h>
#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "memory.h"
#include "runtime_library.h"
#include "stop.h"

namespace {
struct CodeObject {
  u64 load_address = 0;
  std::string elf; /* empty if it was not found */

  /* Zeros if it is not all in the file. */
  template <typename T> T read(u64 offset) const {
    T value{};
    if (offset <= elf.size() && sizeof value <= elf.size() - offset) memcpy(&value, &elf[offset], sizeof value);
    return value;
  }
};

std::string read_range(int file, u64 offset, u64 size) {
  std::string content(size, '\0');
  content.resize(std::max<ssize_t>(0, pread(file, content.data(), size, off_t(offset))));
  return content;
}

u64 file_size(int file) {
  struct stat facts {};
  return fstat(file, &facts) == 0 ? facts.st_size : 0;
}

std::string percent_decoded(const std::string &encoded) {
  std::string plain;
  for (size_t at = 0; at < encoded.size(); at++) {
    if (encoded[at] == '%') {
      plain += char(strtol(encoded.substr(at + 1, 2).c_str(), nullptr, 16));
      at += 2;
    } else {
      plain += encoded[at];
    }
  }
  return plain;
}

/* Takes file://PATH or memory://PID, with an optional #offset=N&size=N. */
std::string read_uri(const std::string &uri) {
  const std::string scheme = "file://", place = uri.substr(0, uri.find('#'));
  const std::string path = place.starts_with(scheme) ? percent_decoded(place.substr(scheme.size())) : "/proc/self/mem";
  const auto number = [&](const std::string &key) -> u64 {
    const size_t at = uri.find(key, place.size());
    return at == std::string::npos ? 0 : strtoull(&uri[at + key.size()], nullptr, 0);
  };
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return "";
  std::string content = read_range(file, number("offset="), number("size=") ? number("size=") : file_size(file));
  close(file);
  return content.starts_with(ELFMAG) ? content : "";
}

/* The runtime lists what it has loaded for debuggers. */
CodeObject code_object_at(u64 address) {
  const auto *const loaded = static_cast<const r_debug *>(runtime_symbol("_amdgpu_r_debug"));
  const Region pages = mapped_region(address);
  const link_map *best = nullptr;
  for (const link_map *entry = loaded ? loaded->r_map : nullptr; entry; entry = entry->l_next)
    if (pages.holds(entry->l_addr, 1) && entry->l_addr <= address && (!best || entry->l_addr > best->l_addr)) best = entry;
  return best ? CodeObject{best->l_addr, read_uri(best->l_name)} : CodeObject{};
}

std::string symbol_at(const CodeObject &code, u64 address) {
  const auto header = code.read<Elf64_Ehdr>(0);
  const auto section = [&](u64 index) { return code.read<Elf64_Shdr>(header.e_shoff + index * sizeof(Elf64_Shdr)); };
  for (u32 index = 0; index < header.e_shnum; index++) {
    const Elf64_Shdr table = section(index);
    if (table.sh_type != SHT_DYNSYM) continue;
    for (u64 offset = 0; offset < table.sh_size; offset += sizeof(Elf64_Sym)) {
      const auto symbol = code.read<Elf64_Sym>(table.sh_offset + offset);
      const u64 name = section(table.sh_link).sh_offset + symbol.st_name;
      if (code.load_address + symbol.st_value == address && name < code.elf.size()) return &code.elf[name];
    }
  }
  return "";
}

/* Lines of FILE:LINE, from an inlined function out to its callers. Empty without addr2line. */
std::string run_addr2line(const CodeObject &code, u64 address) {
  const int input = memfd_create("code", MFD_CLOEXEC), output = memfd_create("lines", MFD_CLOEXEC);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  std::string words[] = {"addr2line", "--inlines", "--exe=/proc/self/fd/0", text("%#lx", address - code.load_address)};
  char *const command[] = {words[0].data(), words[1].data(), words[2].data(), words[3].data(), nullptr};
  char *const no_preloads[] = {nullptr};
  pid_t child = 0;
  const auto start = [&](const char *tool) { return posix_spawnp(&child, tool, &files, nullptr, command, no_preloads) == 0; };
  /* The one from binutils misses the callers in what clang 17 compiles. Debian installs the first with that clang. */
  if (write(input, code.elf.data(), code.elf.size()) > 0 && (start("llvm-addr2line-17") || start("addr2line")))
    waitpid(child, nullptr, 0);
  posix_spawn_file_actions_destroy(&files);
  std::string lines = read_range(output, 0, file_size(output));
  close(input);
  close(output);
  return lines;
}

/* The innermost line that is the app's own, since a line of atomicAdd would not help. */
std::string source_line(u64 address) {
  const std::string lines = run_addr2line(code_object_at(address), address);
  std::string found;
  for (size_t start = 0, end = 0; (end = lines.find('\n', start)) != std::string::npos; start = end + 1) {
    std::string line = lines.substr(start, end - start);
    line = line.substr(0, line.find(" (discriminator"));
    if (line.starts_with("??") || line.ends_with(":?") || line.ends_with(":0")) continue;
    found = line;
    const auto has = [&](const char *part) { return line.find(part) != std::string::npos; };
    if (!has("/include/hip/") && !has("/lib/clang/") && !has("/include/c++/")) break;
  }
  return found;
}

/* Calls the disassembler of the runtime's code object manager. Empty if that fails. */
std::string assembly_text(u64 address) {
  using Read = u64(u64 from, char *to, u64 size, void *user);
  using Print = void(const char *line, void *user);
  using Annotate = void(u64 address, void *user);
  using Create = int(const char *isa, Read *, Print *, Annotate *, u64 *disassembler);
  using Disassemble = int(u64 disassembler, u64 address, void *user, u64 *size);

  void *library = dlopen("libamd_comgr.so.2", RTLD_LAZY);
  if (!library) library = dlopen("libamd_comgr.so.3", RTLD_LAZY);
  if (!library) return "";
  auto *const create = reinterpret_cast<Create *>(dlsym(library, "amd_comgr_create_disassembly_info"));
  auto *const run = reinterpret_cast<Disassemble *>(dlsym(library, "amd_comgr_disassemble_instruction"));
  Read *const read = [](u64 from, char *to, u64 size, void *) {
    const Region pages = mapped_region(from);
    size = pages.size ? std::min(size, pages.base + pages.size - from) : 0;
    std::copy_n(pages.at(from), size, to);
    return size;
  };
  Print *const print = [](const char *line, void *user) { *static_cast<std::string *>(user) = line + strspn(line, " \t"); };
  std::string assembly;
  u64 disassembler = 0, size = 0;
  if (create && run && create("amdgcn-amd-amdhsa--gfx900", read, print, [](u64, void *) {}, &disassembler) == 0)
    run(disassembler, address, &assembly, &size);
  return assembly.substr(0, assembly.find_last_not_of(' ') + 1);
}
}

std::string kernel_name(u64 descriptor) {
  std::string name = symbol_at(code_object_at(descriptor), descriptor);
  if (name.empty()) return "(unnamed, as the runtime's copy kernels are)";
  if (name.ends_with(".kd")) name.resize(name.size() - 3);
  if (char *const plain = name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr) {
    name = plain;
    free(plain);
  }
  return name;
}

std::string describe_code(u64 address, u64 entry) {
  const std::string line = source_line(address);
  return line.empty() ? text("entry%+ld", i64(address - entry)) : line;
}

std::string disassemble(u64 address) {
  const std::string assembly = assembly_text(address);
  return assembly.empty() ? text(".long %#010x", mapped<u32>(address)) : assembly;
}
