/*
 * Runners: the pooled streams on which library calls run. Each has a thread, so that slow calls
 * never hold up the loop. One connection at a time has a runner, until its tasks are complete.
 */
#ifndef GPUD_RUNNERS_H
#define GPUD_RUNNERS_H

#include "daemon/ledger.h"
#include "daemon/worker/executor.h"

enum { RUNNER_DEPTH = 32 };

struct task {
    struct job job; /* of a control method only op counts */
    void *payload;
    /* Not null: what to do instead of the job. */
    bool (*run)(void *payload, struct executor *executor, struct error *error);
    bool may_block;   /* goes with run */
    bool is_lane_job; /* then nothing above counts */
    struct lane_request for_lane;
};

struct runner;

/* A private worker starts with one, and needs the rest only for a group. */
bool runners_open(struct error *error);
bool runners_open_all(struct error *error);

/* Runs a job to its end on this thread. Only before the first connection. */
bool runners_run_now(struct job *job, struct error *error);

/* NO_LOAD when every runner is free. */
enum load runners_load(void);

/* Long jobs leave one runner alone, so that an allocation or a short job never waits for them. */
int runners_free(bool for_long);
/* One must be free. */
struct runner *runner_acquire(struct account *payer, bool for_long);
bool runners_work_long_for(const struct account *payer);
/* Whether its holder may go on with long jobs. */
bool runner_take_for_long(struct runner *runner);
bool runner_is_for_long(const struct runner *runner);
/* Its holder may fill this while it has nothing in flight. */
struct tray runner_tray(const struct runner *runner);
void runner_release(struct runner *runner);

/*
 * Queues a task and returns its ticket; at most RUNNER_DEPTH may be incomplete. is_alone says that
 * the loop has nobody else to serve, and so may spend some microseconds making the call itself.
 */
uint32_t runner_post(struct runner *runner, const struct task *task, bool is_alone);

/* Call it after a run of posts: their completion may not show before. */
void runner_flush(struct runner *runner);

/* The last ticket that is complete. */
uint32_t runner_completed(struct runner *runner);

/* For a complete ticket: null, or why it, or the task before it, failed. */
const struct error *runner_failure(struct runner *runner, uint32_t ticket);

#endif
