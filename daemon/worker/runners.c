/* The pool of runners, and the queue between the loop and each one's thread. */
#include "daemon/worker/runners.h"

#include "daemon/worker/inbox.h"
#include "daemon/worker/meter.h"
#include "daemon/worker/worker.h"

#include <stdlib.h>

enum {
    MAX_RUNNERS = 16,
    MAX_GROUP_RUNNERS = 8, /* a private worker has fewer hardware queues, and its user pays */
    SPIN_NS = 100000,      /* waking a thread takes 50 microseconds or more */
    MARK_EVERY = 8         /* a mark costs a third of a launch */
};

struct runner {
    struct executor executor;
    struct task tasks[RUNNER_DEPTH];
    struct error error;
    uint32_t marked;
    bool is_for_long;
    struct account *payer;
    bool needs_flush; /* the loop ran a task itself, and has not marked it */

    /* Tickets count from 1. `executed` passes the executor, and the above, between threads. */
    uint32_t posted;
    struct inbox handed;  /* the last ticket that was left to its thread */
    _Atomic bool is_lent; /* the launcher has its next task */
    alignas(64) _Atomic uint32_t executed;
    _Atomic bool has_failed; /* later tasks are skipped until the runner is released */
    uint32_t failed_ticket;
};

static struct runner runners[MAX_RUNNERS];
static struct runner *free_runners[MAX_RUNNERS]; /* a stack: the top one is likely still awake */
static int open_count, free_count, long_count;
static uv_async_t wake_loop;

/* Starts the kernels of a group's idle runners: threads slow each other in the driver. */
static struct {
    bool is_open;
    uint32_t posted;
    struct inbox handed;
    struct runner *queue[MAX_RUNNERS]; /* each is in it at most once */
} launcher;

static bool run_task(struct runner *runner, struct task *task)
{
    if (task->is_lane_job)
        return worker.backend->lane_run(runner->executor.stream, &task->for_lane.job,
                                        &runner->error);
    return task->run ? task->run(task->payload, &runner->executor, &runner->error)
                     : executor_run(&runner->executor, &task->job, &runner->error);
}

/* The client unpacks one chunk while the next is on its way. */
static bool is_download(const struct job *job)
{
    return job->op->action == DO_MEMCPY && job->operands[S_Y].place == ON_HOST;
}

/* Each kernel has its own deadline, and a long job's end is worth knowing at once. */
static bool needs_own_mark(const struct task *task)
{
    return !task->is_lane_job &&
           (task->run || job_work(&task->job) > LONG_WORK || is_download(&task->job));
}

static bool may_block(struct runner *runner, const struct task *task)
{
    return !task->is_lane_job &&
           (task->run ? task->may_block : executor_may_block(&runner->executor, &task->job));
}

static void execute(struct runner *runner, struct task *task, uint32_t ticket)
{
    if (runner->has_failed)
        return;
    runner->executor.ticket = ticket;
    meter_begin(runner->payer);
    if (meter_end(run_task(runner, task), &runner->error))
        return;
    runner->failed_ticket = ticket;
    runner->has_failed = true;
}

static void mark(struct runner *runner, uint32_t ticket)
{
    worker.backend->stream_mark(runner->executor.stream, ticket);
    runner->marked = ticket;
}

static uint32_t run_next_task(struct runner *runner)
{
    uint32_t ticket = runner->executed + 1;
    struct task *task = &runner->tasks[ticket % RUNNER_DEPTH];
    bool is_long = needs_own_mark(task);
    execute(runner, task, ticket);
    if (is_long || ticket == runner->handed.latest || ticket - runner->marked >= MARK_EVERY)
        mark(runner, ticket);
    runner->executed = ticket;
    return ticket;
}

static void run_thread(void *argument)
{
    struct runner *runner = argument;
    bool is_accelerator = worker.backend->is_accelerator;
    if (worker.backend->thread_begin)
        worker.backend->thread_begin();
    for (uint32_t ticket = 0;;) {
        inbox_await(&runner->handed, ticket, is_accelerator ? SPIN_NS : 0);
        while (runner->is_lent)
            os_yield();
        ticket = run_next_task(runner);
        if (!is_accelerator)
            uv_async_send(&wake_loop);
    }
}

static void run_launcher(void *)
{
    worker.backend->thread_begin();
    for (uint32_t taken = 0;; taken++) {
        inbox_await(&launcher.handed, taken, SPIN_NS);
        struct runner *runner = launcher.queue[taken % MAX_RUNNERS];
        run_next_task(runner);
        runner->is_lent = false;
    }
}

static bool start_thread(struct inbox *inbox, uv_thread_cb body, void *argument,
                         struct error *error)
{
    uv_thread_t thread;
    return (!uv_sem_init(&inbox->wake, 0) && !uv_thread_create(&thread, body, argument)) ||
           fail(error, GPUC_E_LIMIT, "cannot start a thread");
}

/* None may be taken. */
static bool open_up_to(int count, struct error *error)
{
    meter_begin(nullptr); /* their memory is the daemon's own */
    while (open_count < count) {
        struct runner *runner = free_runners[free_count++] = &runners[open_count++];
        if (!executor_open(&runner->executor, error) ||
            !start_thread(&runner->handed, run_thread, runner, error))
            return false;
    }
    return true;
}

bool runners_open_all(struct error *error)
{
    launcher.is_open = worker.is_private && worker.backend->launch;
    int count = worker.backend->streams;
    if (worker.is_private && count > MAX_GROUP_RUNNERS)
        count = MAX_GROUP_RUNNERS;
    return open_up_to(count, error) &&
           (!launcher.is_open || start_thread(&launcher.handed, run_launcher, nullptr, error));
}

bool runners_open(struct error *error)
{
    uv_async_init(uv_default_loop(), &wake_loop, nullptr);
    return worker.is_private ? open_up_to(1, error) : runners_open_all(error);
}

bool runners_run_now(struct job *job, struct error *error)
{
    struct executor *executor = &free_runners[free_count - 1]->executor;
    return executor_run(executor, job, error) &&
           worker.backend->stream_finish(executor->stream, error);
}

enum load runners_load(void)
{
    return long_count ? LONG_LOAD : free_count < open_count ? SHORT_LOAD : NO_LOAD;
}

static bool may_take_more_for_long(void)
{
    return open_count == 1 || long_count < open_count - 1;
}

struct tray runner_tray(const struct runner *runner)
{
    return runner->executor.tray;
}

bool runner_is_for_long(const struct runner *runner)
{
    return runner->is_for_long;
}

bool runner_take_for_long(struct runner *runner)
{
    if (!runner->is_for_long && may_take_more_for_long()) {
        runner->is_for_long = true;
        long_count++;
    }
    return runner->is_for_long;
}

bool runners_work_long_for(const struct account *payer)
{
    for (const struct runner *runner = runners; runner < runners + open_count; runner++)
        if (runner->is_for_long && runner->payer == payer)
            return true;
    return false;
}

struct runner *runner_acquire(struct account *payer, bool for_long)
{
    struct runner *runner = free_runners[--free_count];
    runner->payer = payer;
    if (for_long)
        runner_take_for_long(runner);
    return runner;
}

int runners_free(bool for_long)
{
    return !for_long || may_take_more_for_long() ? free_count : 0;
}

void runner_release(struct runner *runner)
{
    if (runner->has_failed)
        runner->has_failed = false;
    atomic_store_explicit(&runner->executor.epoch, runner->executor.epoch + 1,
                          memory_order_release);
    long_count -= runner->is_for_long;
    runner->is_for_long = false;
    free_runners[free_count++] = runner;
    worker_tidy_later(); /* scratch memory went back to the pool */
}

static bool suits_the_loop(struct runner *runner, const struct task *task, bool is_alone)
{
    return runner->executed == runner->posted && (is_alone || !worker.backend->is_accelerator) &&
           !may_block(runner, task);
}

static bool suits_the_launcher(struct runner *runner, const struct task *task)
{
    return launcher.is_open && runner->executed == runner->posted && !runner->is_lent &&
           !task->is_lane_job && task->job.op->action == DO_LAUNCH && !task->may_block;
}

uint32_t runner_post(struct runner *runner, const struct task *task, bool is_alone)
{
    uint32_t ticket = runner->posted + 1;
    struct task *queued = &runner->tasks[ticket % RUNNER_DEPTH];
    *queued = *task;
    if (suits_the_loop(runner, task, is_alone)) {
        execute(runner, queued, ticket);
        runner->executed = runner->posted = ticket;
        runner->needs_flush = true;
        if (needs_own_mark(task))
            runner_flush(runner);
        return ticket;
    }
    runner_flush(runner);
    if (suits_the_launcher(runner, task)) {
        runner->is_lent = true;
        launcher.queue[launcher.posted % MAX_RUNNERS] = runner;
        inbox_put(&launcher.handed, ++launcher.posted);
    } else {
        inbox_put(&runner->handed, ticket);
    }
    return runner->posted = ticket;
}

void runner_flush(struct runner *runner)
{
    if (runner->needs_flush)
        mark(runner, runner->posted);
    runner->needs_flush = false;
}

uint32_t runner_completed(struct runner *runner)
{
    uint32_t executed = runner->executed;
    uint32_t marked = worker.backend->stream_marked(runner->executor.stream);
    return (int32_t)(marked - executed) < 0 ? marked : executed;
}

const struct error *runner_failure(struct runner *runner, uint32_t ticket)
{
    return runner->has_failed && (int32_t)(ticket - runner->failed_ticket) >= 0 ? &runner->error
                                                                                : nullptr;
}
