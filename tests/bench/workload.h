/* One job, ready to repeat: its memory and its calls. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include "tests/bench/spec.h"

struct workload;

struct workload *workload_create(const struct spec *spec);
void workload_destroy(struct workload *workload);

/* Gives the outputs their first contents again. */
void workload_refill(struct workload *workload);

/* Whether calls go round a preloaded library from now on. */
void workload_bypass(struct workload *workload, bool bypass);

/* Submits the job, or a burst of them, and waits. */
void workload_run(struct workload *workload);

/* Dies unless the last results are right. A job that updates its output is run afresh for that. */
void workload_check(struct workload *workload);

#endif
