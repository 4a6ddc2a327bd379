#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    check_reader("libsvm", bytes, size);
    return 0;
}
