/* The sweeper's queue and thread. */
#include "daemon/worker/sweeper.h"

#include "proto/os.h"

#include <utlist.h>
#include <uv.h>

static bool is_started;
static uv_mutex_t lock;
static uv_cond_t chore_added, chore_done;
static struct chore *chores;
static _Atomic uint64_t added, done; /* they change under the lock */

[[noreturn]] static void *sweep(void *)
{
    uv_mutex_lock(&lock);
    for (;;) {
        while (!chores)
            uv_cond_wait(&chore_added, &lock);
        struct chore *chore = chores;
        DL_DELETE(chores, chore);
        uv_mutex_unlock(&lock);
        chore->run(chore);
        uv_mutex_lock(&lock);
        done++;
        uv_cond_broadcast(&chore_done);
    }
}

bool sweeper_start(struct error *error)
{
    is_started = !uv_mutex_init(&lock) && !uv_cond_init(&chore_added) &&
                 !uv_cond_init(&chore_done) && os_thread_start(sweep, nullptr);
    return is_started || fail(error, GPUC_E_LIMIT, "cannot start a thread");
}

void sweeper_add(struct chore *chore, void (*run)(struct chore *))
{
    if (!is_started) {
        run(chore);
        return;
    }
    chore->run = run;
    uv_mutex_lock(&lock);
    DL_APPEND(chores, chore);
    added++;
    uv_mutex_unlock(&lock);
    uv_cond_signal(&chore_added);
}

bool sweeper_is_idle(void)
{
    return done == added;
}

void sweeper_await(void)
{
    uint64_t awaited = added;
    if (done >= awaited)
        return;
    uv_mutex_lock(&lock);
    while (done < awaited)
        uv_cond_wait(&chore_done, &lock);
    uv_mutex_unlock(&lock);
}
