/* Library jobs on many connections stay right while plans come and go, and memory is reused. */
#include "tests/jobs/fixture.h"

#include <uv.h>

enum { THREADS = 12, ROUNDS = 6, CALLS = 256 };

/* None suits the lane, and the longest needs a work area. */
static const int lengths[] = {3, 6, 9, 12, 15, 21, 1759, 10007};

struct work {
    gpuc_connection *connection;
    int number;
    bool is_right;
};

static _Atomic int working;

/* The transform of an impulse is flat, and the product with a vector of one element too. */
static bool repeat_on(gpuc_connection *connection, int n, float complex *x, size_t pitch, int calls)
{
    static const float complex one = 1, zero = 0;
    float complex *y = x + pitch, *z = y + pitch;
    for (int call = 1; call <= calls; call++) {
        x[0] = (float)call;
        if (gpuc_cfft(connection, GPUC_FORWARD, GPUC_NORM_BACKWARD, n, 1, x, 1, n, y, 1, n) ||
            gpuc_cgemm(connection, GPUC_COL_MAJOR, GPUC_NO_TRANS, GPUC_NO_TRANS, n, 1, 1, &one, y,
                       n, x, 1, &zero, z, n) ||
            gpuc_wait(connection, PATIENCE_MS) || !(cabsf(z[call % n] / x[0] / x[0] - 1) < 1e-4))
            return false;
    }
    return true;
}

static void repeat_jobs(void *argument)
{
    struct work *work = argument;
    work->is_right = true;
    for (int round = 0; work->is_right && round < ROUNDS; round++) {
        int n = lengths[(work->number + round) % COUNT_OF(lengths)];
        size_t pitch = n + 128 - n % 128;
        float complex *memory = gpuc_alloc_host(work->connection, 3 * pitch * sizeof *memory);
        work->is_right = memory && repeat_on(work->connection, n, memory, pitch, CALLS) &&
                         !gpuc_free(work->connection, memory);
        if (!work->is_right)
            printf("thread %d, round %d: %s\n", work->number, round, gpuc_last_error());
    }
    working--;
}

static void beside_plans_that_empty_the_cache(void **state)
{
    enum { HUGE_LENGTH = 9 << 20 }; /* its plan counts for more than the cache may hold */
    struct fixture *fixture = *state;
    void *data = fixture_memory(fixture, DEVICE, sizeof(float complex[2 * HUGE_LENGTH]));
    struct work works[THREADS];
    uv_thread_t threads[THREADS];
    working = THREADS;
    for (int i = 0; i < THREADS; i++) {
        works[i] = (struct work){daemon_connect(device_daemon(), nullptr), i};
        assert_int_equal(uv_thread_create(&threads[i], repeat_jobs, &works[i]), 0);
    }
    bool has_failed = false;
    for (int turn = 0; turn < 20 && working; turn++) {
        has_failed |= gpuc_cfft(fixture->connection, GPUC_FORWARD, GPUC_NORM_BACKWARD, HUGE_LENGTH,
                                1 + turn % 2, data, 1, HUGE_LENGTH, data, 1, HUGE_LENGTH) ||
                      gpuc_wait(fixture->connection, PATIENCE_MS);
        uv_sleep(100); /* time for the others to plan again */
    }
    for (int i = 0; i < THREADS; i++) {
        uv_thread_join(&threads[i]);
        gpuc_close(works[i].connection);
        has_failed |= !works[i].is_right;
    }
    assert_false(has_failed);
}

static void keep_uploading(void *argument)
{
    enum { BYTES = 64 << 20 };
    struct work *work = argument;
    void *from = gpuc_alloc_host(work->connection, BYTES);
    void *to = gpuc_alloc_device(work->connection, BYTES);
    work->is_right = from && to;
    while (work->is_right && working)
        work->is_right = !gpuc_memcpy(work->connection, to, from, BYTES) &&
                         !gpuc_wait(work->connection, PATIENCE_MS);
}

/* A first run may overtake its plan's upload. That is a rare race, so one pass proves little. */
static void new_plans_beside_uploads(void **state)
{
    enum { LONGEST = 384 };
    struct fixture *fixture = *state;
    float complex *x = fixture_memory(fixture, HOST, sizeof(float complex[3][LONGEST]));
    struct work uploads = {daemon_connect(device_daemon(), nullptr)};
    uv_thread_t thread;
    working = 1;
    assert_int_equal(uv_thread_create(&thread, keep_uploading, &uploads), 0);
    bool is_right = true;
    for (int n = 3; is_right && n <= LONGEST; n += 3)
        if (!(is_right = repeat_on(fixture->connection, n, x, LONGEST, 1)))
            printf("length %d: %s\n", n, gpuc_last_error());
    working = 0;
    uv_thread_join(&thread);
    gpuc_close(uploads.connection);
    assert_true(is_right && uploads.is_right);
}

int main(void)
{
    const struct CMUnitTest tests[] = {connected_test(new_plans_beside_uploads),
                                       connected_test(beside_plans_that_empty_the_cache)};
    return run_on_devices(ON_GPU, tests) != 0;
}
