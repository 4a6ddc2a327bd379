/* From the name of a method to a recorded run, for any objective. */
#ifndef TW_MODEL_DRIVE_H
#define TW_MODEL_DRIVE_H

#include "model/model.h"
#include "solver/solver.h"

bool tw_method_is_textbook(const char *method);

/* Checks that the options describe one run, and that all of them apply to its method. */
tw_status tw_check_method(const tw_options *options, tw_error *err);

/* Fails for a method that is not known, or that only linear models have. */
tw_status tw_refuse_method(const char *method, tw_error *err);

/* The solver for a formula or function. `curved` says that whole Hessians are cheap. */
tw_status tw_general_solver(const char *method, bool curved, const tw_solver **solver,
                            tw_error *err);

/* Copies how a run ended into the model. */
void tw_record_run(tw_model *model, const tw_solver *solver, const tw_run *run);

/* Solves with a tracer as the last observer, records the run and its trace, and frees the run. */
tw_status tw_drive(const tw_solver *solver, tw_run *run, tw_model *model, tw_error *err);

#endif
