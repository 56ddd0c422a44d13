/* Node.js, whose functions are known from its perf map: "JS:~name file:line:column". */
#include "runtimes/runtimes.h"

static const struct frame_rule rules[] = {
    {PART_MODULE, FRAME_LIBRARY, "*/bin/node|*/libnode.so*"},
    {PART_NAME_WITHOUT_FILE, FRAME_LIBRARY,
     "* node:*|*/node_modules/*|Builtin:*|BytecodeHandler:*"},
    {0},
};

const struct runtime node_runtime = {
    .rules = rules,
    .programs = "node|nodejs",
    .variable = "NODE_OPTIONS",
    .value = "--perf-basic-prof --interpreted-frames-native-stack",
};
