/* Stands in for libFuzzer in ordinary builds: runs a target once on each file that is named. */
#include <stdio.h>

#include "support.h"

int main(int argc, char **argv)
{
    static uint8_t bytes[1 << 20];

    require(argc > 1);
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        require(file != NULL);
        const size_t size = fread(bytes, 1, sizeof bytes, file);
        require(feof(file));
        fclose(file);

        fprintf(stderr, "%s\n", argv[i]);
        LLVMFuzzerTestOneInput(bytes, size);
    }
    return 0;
}
