/* cmake/Report.cmake supplies the paths. */
#include "report/assets.h"

#define EMBED(symbol, path)                                                            \
    __asm__(".pushsection .rodata\n.global " #symbol "\n.hidden " #symbol "\n" #symbol \
            ":\n.incbin \"" path "\"\n.byte 0\n.popsection")

EMBED(tw_page_template, TW_PAGE_FILE);
EMBED(tw_plotly_source, TW_PLOTLY_FILE);
