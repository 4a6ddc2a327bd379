/* Results as text for people and programs. Release each text with tw_free. */
#ifndef THALWEG_REPORT_H
#define THALWEG_REPORT_H

#include <thalweg/minimize.h>
#include <thalweg/predict.h>

TW_BEGIN_DECLS

/*
 * For a terminal: what was fitted to which rows, how the fit ended, the coefficients, the path and
 * the metrics. Long tables are cut to their largest entries. The notes are not included.
 */
TW_API tw_status tw_model_summary(const tw_model *model, char **text, tw_error *err);

/* The object that `thalweg fit --json` prints. */
TW_API tw_status tw_model_json(const tw_model *model, char **text, tw_error *err);

/* The runs of a comparison, as a table of outcomes and as {"runs": [...]}. */
TW_API tw_status tw_runs_summary(const tw_model *const *runs, int count, char **text,
                                 tw_error *err);
TW_API tw_status tw_runs_json(const tw_model *const *runs, int count, char **text, tw_error *err);

/* What tw_evaluate found, as `thalweg eval` prints it without and with --json. */
TW_API tw_status tw_findings_summary(const tw_findings *findings, char **text, tw_error *err);
TW_API tw_status tw_findings_json(const tw_findings *findings, char **text, tw_error *err);

/* One line of the iterate log, with its line feed. */
TW_API tw_status tw_iterate_line(const tw_iterate *iterate, char **text, tw_error *err);

/* A small plot of the objective against the iteration; empty unless a textbook method made it. */
TW_API tw_status tw_trace_plot(const tw_model *model, char **text, tw_error *err);

/* Writes the kept iterates as CSV, atomically. Several runs get a first column, `run`. */
TW_API tw_status tw_trace_save(const tw_model *const *runs, int count, const char *path,
                               tw_error *err);

/* What a report is about. Without the data or the problem, it lacks the panels that need them. */
typedef struct tw_report {
    const tw_model *const *runs; /* one model, or the runs of a comparison */
    int run_count;
    const tw_data *data;       /* as given to tw_fit, or NULL */
    const tw_problem *problem; /* as given to tw_minimize, or NULL; it is called near the path */
} tw_report;

/*
 * One interactive HTML page that needs nothing else. Pass the options of the fit. The page holds a
 * sample of the rows, unless the option `no-report-data` is set. Saving is atomic.
 */
TW_API tw_status tw_report_html(const tw_report *report, const tw_options *options, char **html,
                                tw_error *err);
TW_API tw_status tw_report_save(const tw_report *report, const tw_options *options,
                                const char *path, tw_error *err);

/* For "did you mean": the word closest to a mistyped one, or NULL if none is close. */
TW_API const char *tw_nearest_word(const char *typed, const char *const *words, int count);

TW_END_DECLS

#endif
