/* The LAPACK routines in use: Debian's OpenBLAS has no LAPACKE. Trailing sizes are of strings. */
#ifndef TW_MATRIX_LAPACK_H
#define TW_MATRIX_LAPACK_H

#include <stddef.h>

void dpotri_(const char *uplo, const int *n, double *a, const int *lda, int *info, size_t);

void dsyev_(const char *jobz, const char *uplo, const int *n, double *a, const int *lda, double *w,
            double *work, const int *lwork, int *info, size_t, size_t);

void dsyevd_(const char *jobz, const char *uplo, const int *n, double *a, const int *lda, double *w,
             double *work, const int *lwork, int *iwork, const int *liwork, int *info, size_t,
             size_t);

void dtplqt_(const int *m, const int *n, const int *l, const int *mb, double *a, const int *lda,
             double *b, const int *ldb, double *t, const int *ldt, double *work, int *info);

#endif
