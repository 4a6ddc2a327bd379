#include <cblas.h>
#include <thalweg/status.h>

const char *tw_version(void)
{
    return TW_VERSION;
}

const char *tw_blas_kernel(void)
{
    return openblas_get_corename();
}
