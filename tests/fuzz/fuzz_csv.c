/* No format is named, so that the choice of one is tried too. */
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    check_reader(NULL, bytes, size);
    return 0;
}
