/* Calls the parts of hipFile that need no file. A status may be an error: the trace must show the call either way. */
#include <hipfile.h>

#include <cinttypes>
#include <cstdio>

static void report(const char *call, hipFileError_t status) {
  std::printf("%s: %s\n", call, hipFileGetOpErrorString(status.err));
}

int main() {
  unsigned major = 0, minor = 0, patch = 0;
  size_t depth = 0;
  bool polls = false;
  report("version", hipFileGetVersion(&major, &minor, &patch));
  report("get size", hipFileGetParameterSizeT(hipFileParamExecutionMaxIOQueueDepth, &depth));
  report("set size", hipFileSetParameterSizeT(hipFileParamExecutionMaxIOQueueDepth, depth));
  report("get switch", hipFileGetParameterBool(hipFileParamPropertiesUsePollMode, &polls));
  report("set switch", hipFileSetParameterBool(hipFileParamPropertiesUsePollMode, polls));
  report("open", hipFileDriverOpen());
  const int64_t users = hipFileUseCount();
  report("close", hipFileDriverClose());
  std::printf("hipFile %u.%u.%u had %" PRId64 " users\n", major, minor, patch, users);
}
