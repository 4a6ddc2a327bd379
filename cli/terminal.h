/* The two streams: results on standard output; notes, errors and progress on standard error. */
#ifndef CLI_TERMINAL_H
#define CLI_TERMINAL_H

#include "commands.h"

/* Turns the notes and the progress bar off. Errors are always shown. */
void be_quiet(void);

/* For a process that another speaks for: nothing is shown, and the last complaint is kept. */
void be_silent(void);
const char *last_complaint(void);

/* Returns false once standard output has failed or its reader has gone. */
bool print_result(const char *text);

/* Flushes the results. A closed pipe leaves `outcome` as it is; any other failure is an error. */
exit_code finish_results(exit_code outcome);

/* `label` names the run of a comparison, or is NULL. */
void print_note(const char *label, const tw_note *note);

void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A reader that has seen enough is no failure: makes that TW_OK. */
tw_status unless_pipe_closed(tw_status status, const tw_error *err);

/* Prints the message of a failed library call, and gives the exit code of any status. */
exit_code report_failure(tw_status status, const tw_error *err);
exit_code report_no_memory(void);

/* A tw_progress_callback: draws the bar on a terminal, and cancels after an interrupt. */
bool show_progress(void *context, const char *stage, double fraction);

#endif
