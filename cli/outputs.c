#include "outputs.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "terminal.h"

static const char *const OUTPUT_FLAGS[] = {"output", "trace", "report"};
enum { OUTPUT_COUNT = sizeof OUTPUT_FLAGS / sizeof OUTPUT_FLAGS[0] };

bool is_standard_stream(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

int count_outputs(const invocation *call)
{
    int count = 0;

    for (int i = 0; i < OUTPUT_COUNT; i++)
        count += given(call, OUTPUT_FLAGS[i]) != NULL;
    return count;
}

int count_streamed_outputs(const invocation *call)
{
    int count = 0;

    for (int i = 0; i < OUTPUT_COUNT; i++)
        count += is_standard_stream(given(call, OUTPUT_FLAGS[i]));
    return count;
}

/* Which file a path leads to, whatever its spelling: an inode, or a new name in a folder. */
typedef struct identity {
    struct stat inode;
    const char *new_name;
    char folder[PATH_MAX];
    bool exists, known;
} identity;

static identity identify(const char *path, int stream)
{
    const char *slash = strrchr(path, '/');
    identity file = {.new_name = ""};

    snprintf(file.folder, sizeof file.folder, "%.*s.", slash ? (int)(slash - path) + 1 : 0, path);
    if ((is_standard_stream(path) ? fstat(stream, &file.inode) : stat(path, &file.inode)) == 0) {
        file.exists = true;
        file.known = S_ISREG(file.inode.st_mode); /* a terminal or /dev/null can be used twice */
    } else {
        file.new_name = slash ? slash + 1 : path;
        file.known = stat(file.folder, &file.inode) == 0;
    }
    return file;
}

static bool is_at(const identity *file, const char *path, int stream)
{
    if (!path || !file->known)
        return false;
    const identity other = identify(path, stream);
    return other.known && file->inode.st_dev == other.inode.st_dev &&
           file->inode.st_ino == other.inode.st_ino && strcmp(file->new_name, other.new_name) == 0;
}

static const char *input_at(const invocation *call, const identity *file)
{
    for (int i = 0; !call->command->operand_choices && i < call->operand_count; i++)
        if (is_at(file, call->operands[i], STDIN_FILENO))
            return is_standard_stream(call->operands[i]) ? "on standard input" : call->operands[i];
    if (is_at(file, given(call, "test"), STDIN_FILENO))
        return given(call, "test");
    return NULL;
}

static exit_code check_output(const invocation *call, int index)
{
    const char *flag = OUTPUT_FLAGS[index];
    const char *path = given(call, flag);
    const identity file = identify(path, STDOUT_FILENO);
    const char *input = input_at(call, &file);

    if (!path[0]) {
        complain("--%s needs a file name", flag);
        return EXIT_BAD_USAGE;
    }
    if (input && file.exists) {
        complain("--%s %s would overwrite the input %s; choose another name", flag, path, input);
        return EXIT_BAD_USAGE;
    }
    for (int other = 0; other < index; other++) {
        if (is_at(&file, given(call, OUTPUT_FLAGS[other]), STDOUT_FILENO)) {
            complain("--%s and --%s are both %s; give each a name of its own", OUTPUT_FLAGS[other],
                     flag, path);
            return EXIT_BAD_USAGE;
        }
    }

    /* Found now, and not after an hour's fit. */
    const bool is_folder = file.exists && S_ISDIR(file.inode.st_mode);
    if (!is_standard_stream(path) &&
        (is_folder || access(file.exists ? path : file.folder, W_OK) != 0)) {
        complain("cannot write %s: %s", path, strerror(is_folder ? EISDIR : errno));
        return EXIT_BAD_DATA;
    }
    return EXIT_DONE;
}

exit_code check_outputs(const invocation *call)
{
    exit_code outcome = EXIT_DONE;

    if (count_streamed_outputs(call) + (given(call, "json") != NULL) > 1) {
        complain("only one result can go to standard output; give the others file names");
        return EXIT_BAD_USAGE;
    }
    for (int i = 0; i < OUTPUT_COUNT && outcome == EXIT_DONE; i++)
        if (given(call, OUTPUT_FLAGS[i]))
            outcome = check_output(call, i);

    /* `predict model data >> data` would feed on its own output until the disk is full. */
    const identity results = identify("-", STDOUT_FILENO);
    if (outcome == EXIT_DONE && input_at(call, &results)) {
        complain("standard output is the input %s; choose another file", input_at(call, &results));
        return EXIT_BAD_USAGE;
    }
    return outcome;
}
