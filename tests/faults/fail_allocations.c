/*
 * Usage: fail_allocations every|routes FILE
 * Runs each line of FILE as a thalweg command in this folder, and again with one allocation after
 * another failing: every one, or the first to come by each route through the code. A run must then
 * say that memory ran out, or give what it gave before. It may not leak or leave part of a file.
 */
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <glob.h>
#include <jansson.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

#include "allocator.h"
#include "base/text.h"

/* NOLINTBEGIN(*-reserved-identifier): the linker's --wrap makes the command's main the real one. */
int __real_main(int count, char **words);
int __wrap_main(int count, char **words);
/* NOLINTEND(*-reserved-identifier) */

/* The files that a command may write. Those that are not streams hold OLD beforehand. */
enum { STDOUT, STDERR, MODEL, TRACE, PAGE, FILE_COUNT };
static const char *const FILES[] = {"out.stdout", "out.stderr", "out.o", "out.trace", "out.report"};
static const char OLD[] = "old";

typedef struct outcome {
    int status; /* as waitpid gives it */
    tw_buffer files[FILE_COUNT];
    ledger *book;
} outcome;

static void require(bool holds, const char *what)
{
    if (!holds) {
        perror(what);
        exit(2);
    }
}

static void read_file(const char *path, tw_buffer *contents)
{
    const int file = open(path, O_RDONLY);
    const off_t size = lseek(file, 0, SEEK_END);

    contents->size = 0;
    char *bytes = size < 0 ? NULL : tw_buffer_reserve(contents, (size_t)size);
    require(bytes && pread(file, bytes, (size_t)size, 0) == size, path);
    bytes[contents->size = (size_t)size] = '\0';
    close(file);
}

/* In a process of its own, so that each run starts alike. Only exit runs the leak sanitizer. */
static void run(const wordexp_t *command, int doomed, outcome *result)
{
    int files[FILE_COUNT];

    for (int i = 0; i < FILE_COUNT; i++) {
        files[i] = open(FILES[i], O_WRONLY | O_CREAT | O_TRUNC, 0600);
        require(files[i] >= 0 && (i <= STDERR || dprintf(files[i], OLD) > 0), FILES[i]);
    }
    const pid_t child = fork();
    if (child == 0) {
        dup2(files[STDOUT], STDOUT_FILENO);
        dup2(files[STDERR], STDERR_FILENO);
        allocator_watch(result->book, doomed);
        const int code = __real_main((int)command->we_wordc, command->we_wordv);
        allocator_rest();
        (doomed < 0 ? exit : _exit)(code);
    }
    require(child > 0 && waitpid(child, &result->status, 0) == child, "fork");
    for (int i = 0; i < FILE_COUNT; i++) {
        close(files[i]);
        read_file(FILES[i], &result->files[i]);
    }
}

/* The C library keeps some blocks for good, which a sound run shows. */
static bool leaks(const ledger *book, const ledger *sound)
{
    for (int i = 0; i < book->held_count; i++) {
        bool kept_for_good = false;
        for (int k = 0; k < sound->held_count; k++)
            kept_for_good |= sound->held[k].caller == book->held[i].caller;
        if (!kept_for_good)
            return true;
    }
    return false;
}

static bool leaves_temporary_files(void)
{
    glob_t found;

    if (glob("*.tmp", 0, NULL, &found) != 0)
        return false;
    for (size_t i = 0; i < found.gl_pathc; i++)
        unlink(found.gl_pathv[i]);
    globfree(&found);
    return true;
}

/* NULL if the run is as it should be. */
static const char *fault_of(const outcome *got, const outcome *sound)
{
    const char *complaint = got->files[STDERR].bytes;
    const bool refused =
        WIFEXITED(got->status) && WEXITSTATUS(got->status) == 1 &&
        (strstr(complaint, "out of memory") || strstr(complaint, strerror(ENOMEM)) ||
         strstr(complaint, strerror(EAGAIN))); /* from pthread_create */

    if (leaves_temporary_files())
        return "leaves a temporary file";
    if (!refused && got->status != sound->status)
        return "does not end with the right error";
    for (int i = refused ? MODEL : STDOUT; i < FILE_COUNT; i++)
        if (!tw_is(got->files[i].bytes, sound->files[i].bytes) &&
            !(refused && tw_is(got->files[i].bytes, OLD)))
            return FILES[i];
    return leaks(got->book, sound->book) ? "leaks" : NULL;
}

static int compare_routes(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static bool is_new(uint64_t route)
{
    static void *seen;
    const void *key = (const void *)route; /* NOLINT(*-no-int-to-ptr): it is never followed */

    return !tfind(key, &seen, compare_routes) && tsearch(key, &seen, compare_routes);
}

static int count_faults(const char *line, bool every)
{
    static outcome sound, got;
    wordexp_t command;
    int tried = 0, faults = 0;

    for (outcome *each = &sound; !got.book; each = &got)
        each->book =
            mmap(NULL, sizeof(ledger), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(wordexp(line, &command, WRDE_NOCMD) == 0, line);
    run(&command, -1, &sound);
    require(sound.status == 0, sound.files[STDERR].bytes);

    for (int doomed = 0; doomed < sound.book->count; doomed++) {
        if (!every && !is_new(sound.book->routes[doomed]))
            continue;
        run(&command, doomed, &got);
        tried++;
        const char *fault = fault_of(&got, &sound);
        if (fault) {
            faults++;
            dprintf(STDOUT_FILENO, "FAULT %s, if allocation %d fails (wait status %d): %.600s\n",
                    fault, doomed, got.status, got.files[STDERR].bytes);
            backtrace_symbols_fd(got.book->failed_callers, got.book->depth, STDOUT_FILENO);
        }
    }
    dprintf(STDOUT_FILENO, "%d faults in %d of %d allocations: %s\n", faults, tried,
            sound.book->count, line);
    wordfree(&command);
    return faults;
}

/* Jansson 2.14 silently drops a byte if it cannot lengthen a token, as it does last of all here. */
static void spare_janssons_token_buffer(void)
{
    json_decref(json_loads("longerthanthefirstbuffer", JSON_DECODE_ANY, NULL));
    allocator_spare_latest();
}

int __wrap_main(int count, char **words)
{
    tw_buffer script = {0};
    int faults = 0;

    require(count == 3, "usage");
    spare_janssons_token_buffer();
    read_file(words[2], &script);
    for (char *rest = script.bytes, *line = NULL; (line = strsep(&rest, "\n"));)
        faults += line[0] && line[0] != '#' ? count_faults(line, tw_is(words[1], "every")) : 0;
    tw_buffer_free(&script);
    return faults > 0;
}
