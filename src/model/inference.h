/* Dispersion and standard errors. Weights count as repeated rows. */
#ifndef TW_MODEL_INFERENCE_H
#define TW_MODEL_INFERENCE_H

#include "matrix/triangle.h"
#include "model/linear.h"
#include "model/model.h"

enum { TW_MOST_INFERRED_COEFFICIENTS = 2000 };

/*
 * For an unpenalised model at its optimum, with the risk last evaluated there. `hessian` is the
 * factored Hessian if the solver has it exactly, else NULL. The risk's curvatures are overwritten.
 */
tw_status tw_infer(tw_linear *linear, const tw_triangle *hessian, tw_model *model, tw_error *err);

#endif
