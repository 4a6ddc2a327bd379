/*
 * Thalweg fits models by minimising average loss.
 *
 * A call that can fail returns a tw_status and words the failure in a caller-owned tw_error, which
 * may be NULL. A const handle can be shared between threads. The library never prints, exits or
 * depends on the locale.
 */
#ifndef THALWEG_THALWEG_H
#define THALWEG_THALWEG_H

#include <thalweg/cluster.h>
#include <thalweg/data.h>
#include <thalweg/diagnostics.h>
#include <thalweg/fit.h>
#include <thalweg/minimize.h>
#include <thalweg/model.h>
#include <thalweg/options.h>
#include <thalweg/predict.h>
#include <thalweg/report.h>
#include <thalweg/status.h>

#endif
