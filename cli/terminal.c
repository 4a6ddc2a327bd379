#include "terminal.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "signals.h"

static const double FIRST_BAR_SECONDS = 0.5; /* quick work shows no bar at all */
static const double BAR_INTERVAL_SECONDS = 0.1;

static bool quiet, silent;
static char complaint[2 * sizeof(tw_error)];
static int output_failure; /* the errno of the first failed write */

void be_quiet(void)
{
    quiet = true;
}

void be_silent(void)
{
    quiet = silent = true;
    if (!freopen("/dev/null", "w", stdout))
        output_failure = errno;
}

const char *last_complaint(void)
{
    return complaint;
}

static double seconds_since_first_call(void)
{
    static struct timespec first;
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    if (first.tv_sec == 0 && first.tv_nsec == 0)
        first = now;
    return (double)(now.tv_sec - first.tv_sec) + 1e-9 * (double)(now.tv_nsec - first.tv_nsec);
}

static bool can_draw(void)
{
    const char *kind = getenv("TERM");

    /* Only a terminal has a foreground job, and one in the background must not draw. */
    return !quiet && tcgetpgrp(STDERR_FILENO) == getpgrp() && !(kind && strcmp(kind, "dumb") == 0);
}

static void draw_bar(const char *stage, double fraction, double seconds)
{
    static const char FULL[] = "========================";
    const int width = (int)strlen(FULL);
    char line[128];

    if (isnan(fraction)) {
        const int sweep = abs((int)(seconds / BAR_INTERVAL_SECONDS) % (2 * width - 6) - width + 3);
        snprintf(line, sizeof line, "%-12.24s [%*s%-*s]       %.0f s", stage, sweep, "",
                 width - sweep, "===", seconds);
    } else {
        snprintf(line, sizeof line, "%-12.24s [%-*.*s] %3d%%  %.0f s", stage, width,
                 (int)(fraction * width), FULL, (int)(100 * fraction), seconds);
    }
    draw_status_line(line);
}

bool show_progress(void *context, const char *stage, double fraction)
{
    static double due = FIRST_BAR_SECONDS;
    const double seconds = seconds_since_first_call();

    (void)context;
    if (seconds >= due) {
        due = seconds + BAR_INTERVAL_SECONDS;
        if (can_draw())
            draw_bar(stage, fraction, seconds);
    }
    return !interrupted();
}

bool print_result(const char *text)
{
    erase_status_line();
    if (!output_failure && fputs(text, stdout) == EOF)
        output_failure = errno;
    return !output_failure;
}

static void flush_results(void)
{
    erase_status_line();
    if (!output_failure && (fflush(stdout) == EOF || ferror(stdout)))
        output_failure = errno;
}

exit_code finish_results(exit_code outcome)
{
    flush_results();
    if (!output_failure || output_failure == EPIPE)
        return outcome;
    complain("cannot write to standard output: %s", strerror(output_failure));
    return EXIT_BAD_DATA;
}

void print_note(const char *label, const tw_note *note)
{
    flush_results(); /* keeps the order where both streams go to one file */
    if (!quiet)
        fprintf(stderr, "note: %s%s%s\n", label ? label : "", label ? ": " : "", note->message);
}

void complain(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(complaint, sizeof complaint, format, arguments);
    va_end(arguments);
    for (char *byte = complaint; *byte; byte++)
        if ((unsigned char)*byte < ' ' && *byte != '\n')
            *byte = '?';
    flush_results();
    if (!silent)
        fprintf(stderr, "thalweg: %s\n", complaint);
}

tw_status unless_pipe_closed(tw_status status, const tw_error *err)
{
    return status == TW_ERROR_IO && err->system_code == EPIPE ? TW_OK : status;
}

exit_code report_failure(tw_status status, const tw_error *err)
{
    if (unless_pipe_closed(status, err) == TW_OK)
        return EXIT_DONE;
    if (!interrupted())
        complain("%s", err->message);
    return status == TW_ERROR_USAGE ? EXIT_BAD_USAGE : EXIT_BAD_DATA;
}

exit_code report_no_memory(void)
{
    complain("out of memory");
    return EXIT_BAD_DATA;
}
