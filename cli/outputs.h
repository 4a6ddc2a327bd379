/* Checks on the files that a command is to write, made before it does any work. */
#ifndef CLI_OUTPUTS_H
#define CLI_OUTPUTS_H

#include "arguments.h"

/* Refuses an output that is also an input or another output, or whose folder cannot take it. */
exit_code check_outputs(const invocation *call);

/* Whether a path, which may be NULL, is "-". */
bool is_standard_stream(const char *path);

/* How many outputs were asked for: in all, and on standard output. */
int count_outputs(const invocation *call);
int count_streamed_outputs(const invocation *call);

#endif
