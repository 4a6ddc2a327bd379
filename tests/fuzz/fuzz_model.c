/* Any bytes must give an error, or a model that is safe to use. */
#include <string.h>
#include <unistd.h>

#include "support.h"

/* The seeds were fitted on columns of these names. */
static const char TABLE[] = "y,k,c,a,b,g,h,day,w\n"
                            "1.5,yes,red,1,2,p,u,2024-01-31,1\n"
                            "0,no,green,,3,q,,2023-05-01,2\n"
                            "4,no,blue,2,0.5,new,v,,1\n";
static const char LIBSVM[] = "1 1:0.5 3:2\n-1 2:1 900:1\n1\n";

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    tw_model *model = NULL;

    if (tw_model_from_text((const char *)bytes, size, &model, NULL) != TW_OK)
        return 0;
    const char *rows = memmem(bytes, size, "\"libsvm\":true", 13) ? LIBSVM : TABLE;
    const memory_file file = memory_file_open(rows, strlen(rows));
    check_model(model, file.path);
    close(file.descriptor);
    tw_model_free(model);
    return 0;
}
