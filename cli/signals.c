#include "signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

/* Any thread may take a signal. */
static atomic_bool deferring;
static atomic_int deferred_signal;
static atomic_bool line_is_drawn;

static const char ERASE_LINE[] = "\r\033[K";

void draw_status_line(const char *text)
{
    line_is_drawn = true;
    fprintf(stderr, "%s%s", ERASE_LINE, text);
}

void erase_status_line(void)
{
    if (atomic_exchange(&line_is_drawn, false))
        line_is_drawn = write(STDERR_FILENO, ERASE_LINE, sizeof ERASE_LINE - 1) < 0;
}

/* Dying of the signal, and not exiting, tells a calling shell script to stop as well. */
static void die_of(int number)
{
    erase_status_line();
    signal(number, SIG_DFL);
    raise(number);
}

static void on_interrupt(int number)
{
    if (deferring)
        deferred_signal = number;
    else
        die_of(number);
}

void install_signal_handlers(void)
{
    static const int INTERRUPTS[] = {SIGINT, SIGTERM, SIGHUP};
    /* Without SA_RESTART, so that a read that waits on a pipe returns. */
    const struct sigaction handler = {.sa_handler = on_interrupt};

    for (size_t i = 0; i < sizeof INTERRUPTS / sizeof INTERRUPTS[0]; i++) {
        struct sigaction inherited;
        sigaction(INTERRUPTS[i], NULL, &inherited);
        if (inherited.sa_handler != SIG_IGN) /* as under nohup */
            sigaction(INTERRUPTS[i], &handler, NULL);
    }
    /* A closed pipe and a file past its size limit become errors of the write that meets them. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void defer_interrupts(void)
{
    deferring = true;
}

void allow_interrupts(void)
{
    deferring = false;
    if (deferred_signal)
        die_of(deferred_signal);
}

bool interrupted(void)
{
    return deferred_signal != 0;
}
