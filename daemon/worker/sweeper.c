/* The sweeper's queue and thread. */
#include "daemon/worker/sweeper.h"

#include "proto/os.h"

#include <utlist.h>
#include <uv.h>

enum { MOST_BACKLOG_BYTES = 64 << 20 };

static bool is_started;
static uv_mutex_t lock;
static uv_cond_t chore_added;
static struct chore *chores;
static _Atomic size_t backlog_bytes;

[[noreturn]] static void *sweep(void *)
{
    for (;;) {
        uv_mutex_lock(&lock);
        while (!chores)
            uv_cond_wait(&chore_added, &lock);
        struct chore *chore = chores;
        DL_DELETE(chores, chore);
        uv_mutex_unlock(&lock);
        size_t bytes = chore->bytes;
        chore->run(chore);
        backlog_bytes -= bytes;
    }
}

bool sweeper_start(struct error *error)
{
    is_started =
        !uv_mutex_init(&lock) && !uv_cond_init(&chore_added) && os_thread_start(sweep, nullptr);
    return is_started || fail(error, GPUC_E_LIMIT, "cannot start a thread");
}

void sweeper_add(struct chore *chore, void (*run)(struct chore *), size_t bytes)
{
    if (!is_started) {
        run(chore);
        return;
    }
    *chore = (struct chore){.run = run, .bytes = bytes};
    backlog_bytes += bytes;
    uv_mutex_lock(&lock);
    DL_APPEND(chores, chore);
    uv_mutex_unlock(&lock);
    uv_cond_signal(&chore_added);
}

bool sweeper_is_behind(void)
{
    return backlog_bytes > MOST_BACKLOG_BYTES;
}
