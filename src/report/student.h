/* Student's t distribution, which is the normal one when `freedom` is infinite. */
#ifndef TW_REPORT_STUDENT_H
#define TW_REPORT_STUDENT_H

/* P(|T| > |t|). */
double tw_student_tails(double t, double freedom);

/* The t for which tw_student_tails is `tails`. */
double tw_student_critical(double tails, double freedom);

#endif
