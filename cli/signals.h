/*
 * Ctrl-C ends the program at once, except while a file is half written: then it is only noted, so
 * that the library can finish the file or remove it. The status line lives here because a signal
 * handler has to erase it.
 */
#ifndef CLI_SIGNALS_H
#define CLI_SIGNALS_H

#include <stdbool.h>

void install_signal_handlers(void);

/* Bracket the writing of a file. The second call ends the program if a signal came meanwhile. */
void defer_interrupts(void);
void allow_interrupts(void);
bool interrupted(void);

void draw_status_line(const char *text);
void erase_status_line(void);

#endif
