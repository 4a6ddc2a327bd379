/* cmocka, and the assertions that it lacks. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <thalweg/status.h>

/* After the standard headers, which it needs. */
#include <cmocka.h>

/* Pass &err to the call under test, so that a failed assertion shows its message. */
extern tw_error err;

#define assert_ok(call) check_status(call, TW_OK, NULL, __FILE__, __LINE__)
#define assert_fails(call, status, words) check_status(call, status, words, __FILE__, __LINE__)

/* |got - want| <= tolerance * max(1, |want|) */
#define assert_close(got, want, tolerance) check_close(got, want, tolerance, __FILE__, __LINE__)

void check_status(tw_status got, tw_status want, const char *words, const char *file, int line);
void check_close(double got, double want, double tolerance, const char *file, int line);

#endif
