/* Usage: rosenbrock SOURCE RESULT. external.py lays out the two files. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#include "rosenbrock.h"

double rosenbrock(long size, const double *x, double *gradient)
{
    double value = 0.0;

    for (long i = 0; i < size; i += 2) {
        const double along = 1.0 - x[i];
        const double across = x[i + 1] - x[i] * x[i];
        value += along * along + 100.0 * across * across;
        gradient[i] = -2.0 * along - 400.0 * x[i] * across;
        gradient[i + 1] = 200.0 * across;
    }
    return value;
}

static double now(void)
{
    struct timespec clock;

    timespec_get(&clock, TIME_UTC);
    return clock.tv_sec + 1e-9 * clock.tv_nsec;
}

static void check(bool done, const char *what)
{
    if (!done) {
        fprintf(stderr, "rosenbrock: could not %s\n", what);
        exit(EXIT_FAILURE);
    }
}

int main(int count, char **arguments)
{
    FILE *source = count == 3 ? fopen(arguments[1], "rb") : NULL;
    double header[2];
    check(source && fread(header, sizeof header, 1, source) == 1, "read the size");
    const size_t size = (size_t)header[0];
    double *x = malloc(size * sizeof *x);
    check(x && fread(x, sizeof *x, size, source) == size && !fclose(source), "read the start");

    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    const double start = now();
    check(minimize((long)size, x, header[1]), "minimise");
    const double seconds = now() - start;
    getrusage(RUSAGE_SELF, &after);

    /* The peak is inherited from the parent process, so count the pages first touched. */
    const double costs[] = {seconds, 4096.0 * (after.ru_minflt - before.ru_minflt)};
    FILE *result = fopen(arguments[2], "wb");
    check(result && fwrite(costs, sizeof costs, 1, result) == 1 &&
              fwrite(x, sizeof *x, size, result) == size && !fclose(result),
          "write the result");
    free(x);
    return EXIT_SUCCESS;
}
