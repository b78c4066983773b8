/* Plays servers that hang, a GPU that is slow to start or stuck, and a worker gone astray. */
#include "daemon/platform/process.h"
#include "daemon/worker/worker.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/file.h>

enum { STUCK_LENGTH = 13, LITTERING_LENGTH = 14, SLOW_EMPTYING_BYTES = 1 << 20 };

struct passwd *__real_getpwnam(const char *name);
int __real_getpwuid_r(uid_t, struct passwd *, char *, size_t, struct passwd **);
int __real_mkdir(const char *path, mode_t mode);
void __real_os_shared_empty(void *address, size_t bytes);
const struct backend *__real_meter_wrap(const struct backend *backend);

/* Waits for as long as the test holds a lock on the file that the variable names. */
static void await_lock(const char *variable)
{
    const char *path = getenv(variable);
    int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    flock(file, LOCK_SH);
    flock(file, LOCK_UN);
    os_close(file);
}

struct passwd *__wrap_getpwnam(const char *name)
{
    await_lock("GPUD_TEST_SERVER_LOCK");
    return __real_getpwnam(name);
}

int __wrap_getpwuid_r(uid_t uid, struct passwd *entry, char *strings, size_t bytes,
                      struct passwd **found)
{
    await_lock("GPUD_TEST_SERVER_LOCK");
    return __real_getpwuid_r(uid, entry, strings, bytes, found);
}

int __wrap_mkdir(const char *path, mode_t mode)
{
    await_lock("GPUD_TEST_SERVER_LOCK");
    return __real_mkdir(path, mode);
}

void __wrap_os_shared_empty(void *address, size_t bytes)
{
    if (bytes >= SLOW_EMPTYING_BYTES)
        await_lock("GPUD_TEST_SERVER_LOCK");
    __real_os_shared_empty(address, bytes);
}

static struct stream *_Atomic stuck_stream;

static void send_descriptor(void)
{
    char alive[] = "\x93\x02\xa5"
                   "alive\x91\xc0";
    share_write(&worker.control.pipe, uv_buf_init(alive, sizeof alive - 1), 0);
}

static bool run_blas(struct stream *stream, struct job *job, struct error *error)
{
    if (job->value[V_N] == LITTERING_LENGTH)
        send_descriptor();
    if (job->value[V_N] == STUCK_LENGTH)
        stuck_stream = stream;
    return cpu_backend.blas(stream, job, error);
}

static void mark_unless_stuck(struct stream *stream, uint32_t mark)
{
    if (stream != stuck_stream)
        cpu_backend.stream_mark(stream, mark);
}

static void trim_nothing(void)
{
}

/* As on a GPU, the call that starts a stuck job returns, and only its completion is missing. */
const struct backend *__wrap_meter_wrap(const struct backend *backend)
{
    static struct backend accelerator;
    await_lock("GPUD_TEST_START_LOCK");
    if (!getenv("GPUD_TEST_STUCK_JOBS"))
        return __real_meter_wrap(backend);
    accelerator = cpu_backend;
    accelerator.is_accelerator = true;
    accelerator.trim = trim_nothing;
    accelerator.blas = run_blas;
    accelerator.stream_mark = mark_unless_stuck;
    return __real_meter_wrap(&accelerator);
}
