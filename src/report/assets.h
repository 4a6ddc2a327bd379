/* Files built into the library, as terminated text. */
#ifndef TW_REPORT_ASSETS_H
#define TW_REPORT_ASSETS_H

extern const char tw_page_template[];
extern const char tw_plotly_source[];

#endif
