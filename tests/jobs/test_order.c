/*
 * Each job must see what came before it, whichever of the lane, a library and the host wrote it,
 * and must not see its neighbours on other connections.
 */
#include "tests/jobs/fixture.h"

#include <string.h>
#include <uv.h>

enum {
    SIDE = 24,
    SQUARE = SIDE * SIDE,
    SMALL = 2 * SQUARE, /* elements: one block of the lane takes these */
    LARGE = 40000,      /* and these are sliced */
    POOL = 2 * LARGE
};

/* Numbers that jobs work on, a pool of new inputs, and what the numbers should be by now. */
struct bench {
    gpuc_connection *connection;
    enum memory memory;
    float *numbers, *pool, *model;
};

static struct bench bench_open(struct fixture *fixture, enum memory memory)
{
    struct bench bench = {fixture->connection, memory,
                          fixture_memory(fixture, memory, (LARGE + SMALL) * sizeof(float)),
                          fixture_memory(fixture, HOST, POOL * sizeof(float)),
                          fixture_memory(fixture, OWN, LARGE * sizeof(float))};
    fill_with_small_integers(bench.pool, POOL);
    return bench;
}

static const float *new_inputs(const struct bench *bench)
{
    return bench->pool + random_between(0, POOL - LARGE);
}

static void multiply(gpuc_connection *connection, const float *a, const float *b, float *c)
{
    assert_ok(gpuc_sgemm(connection, GPUC_ROW_MAJOR, GPUC_NO_TRANS, GPUC_NO_TRANS, SIDE, SIDE, SIDE,
                         1, a, SIDE, b, SIDE, 0, c, SIDE));
}

static void multiply_here(const float *a, const float *b, float *c)
{
    memset(c, 0, SQUARE * sizeof *c);
    for (int i = 0; i < SIDE; i++)
        for (int l = 0; l < SIDE; l++)
            for (int j = 0; j < SIDE; j++)
                c[i * SIDE + j] += a[i * SIDE + l] * b[l * SIDE + j];
}

enum writer { SMALL_JOB, LARGE_JOB, LARGE_COPY, A_LIBRARY, THE_HOST, WRITERS };
enum reader { SMALL_GEMM, SMALL_DOT, LARGE_DOT };

static void write_inputs(const struct bench *bench, enum writer writer)
{
    const float *inputs = new_inputs(bench);
    size_t count = writer == LARGE_JOB || writer == LARGE_COPY ? LARGE : SMALL;
    memcpy(bench->model, inputs, count * sizeof *inputs);
    if (writer == SMALL_JOB || writer == LARGE_JOB) {
        assert_ok(gpuc_scopy(bench->connection, (int64_t)count, inputs, 1, bench->numbers, 1));
    } else if (writer == A_LIBRARY) { /* the lane has no swap */
        float *spare = bench->numbers + LARGE;
        assert_ok(gpuc_scopy(bench->connection, (int64_t)count, inputs, 1, spare, 1));
        assert_ok(gpuc_sswap(bench->connection, (int64_t)count, spare, 1, bench->numbers, 1));
    } else if (writer == THE_HOST && bench->memory == HOST) {
        assert_finishes(bench->connection);
        memcpy(bench->numbers, inputs, count * sizeof *inputs);
    } else {
        assert_ok(gpuc_memcpy(bench->connection, bench->numbers,
                              writer == THE_HOST ? bench->model : inputs, count * sizeof *inputs));
    }
}

static void read_inputs(const struct bench *bench, enum reader reader, float *result,
                        float *expected)
{
    if (reader == SMALL_GEMM) {
        multiply(bench->connection, bench->numbers, bench->numbers + SQUARE, result);
        multiply_here(bench->model, bench->model + SQUARE, expected);
        return;
    }
    int count = reader == SMALL_DOT ? SMALL : LARGE;
    assert_ok(gpuc_sdot(bench->connection, count, bench->numbers, 1, bench->pool, 1, result));
    float sum = 0;
    for (int i = 0; i < count; i++)
        sum += bench->model[i] * bench->pool[i];
    *expected = sum;
}

/* Returns how many rounds were wrong, of the first few that are. */
static int count_stale_reads(struct fixture *fixture, enum memory memory, int rounds_per_wait)
{
    enum { ROUNDS = 2400, MOST_PER_WAIT = 48, SHOWN = 3 };
    const char *const *writers =
        WORDS("a small job", "a large job", "a large copy", "a library", "the host");
    const char *const *readers = WORDS("a small gemm", "a small dot", "a large dot");
    struct bench bench = bench_open(fixture, memory);
    size_t bytes = sizeof(float[MOST_PER_WAIT][SQUARE]);
    float (*results)[SQUARE] = fixture_memory(fixture, HOST, bytes);
    float (*expected)[SQUARE] = fixture_memory(fixture, OWN, bytes);
    int wrong = 0, writer[MOST_PER_WAIT], reader[MOST_PER_WAIT];
    for (int round = 0; round < ROUNDS && wrong < SHOWN; round += rounds_per_wait) {
        for (int i = 0; i < rounds_per_wait; i++) {
            /* The host has to wait before it writes, so it is rare among queued jobs. */
            bool host_may_write = rounds_per_wait == 1 || one_in(8);
            writer[i] = (int)random_between(0, WRITERS - 1 - !host_may_write);
            reader[i] = (int)PICK(SMALL_GEMM, SMALL_GEMM, SMALL_DOT, LARGE_DOT);
            write_inputs(&bench, writer[i]);
            read_inputs(&bench, reader[i], results[i], expected[i]);
        }
        for (int i = 0; i < rounds_per_wait && wrong < SHOWN; i++) {
            if (floats_match(bench.connection, results[i], expected[i],
                             reader[i] == SMALL_GEMM ? SQUARE : 1))
                continue;
            printf("  in round %d, where %s read %s memory that %s wrote\n", round + i,
                   readers[reader[i]], memory_names[memory], writers[writer[i]]);
            wrong++;
        }
    }
    return wrong;
}

static void coherent_with_waits(void **state)
{
    assert_int_equal(count_stale_reads(*state, HOST, 1) + count_stale_reads(*state, DEVICE, 1), 0);
}

static void coherent_without_waits(void **state)
{
    assert_int_equal(count_stale_reads(*state, HOST, 48) + count_stale_reads(*state, DEVICE, 48),
                     0);
}

/* The steps of a chain do not commute, and make numbers grow only slowly. */

static void take_small_step(const struct bench *bench, const float *permutation)
{
    int64_t to = random_between(0, SMALL), from = to + random_between(SQUARE, SMALL);
    float *numbers = bench->numbers, *model = bench->model;
    if (one_in(2)) {
        multiply(bench->connection, permutation, numbers + from, numbers + to);
        multiply_here(permutation, model + from, model + to);
        return;
    }
    const float *inputs = new_inputs(bench);
    assert_ok(gpuc_saxpy(bench->connection, SMALL, 1, inputs, 1, numbers + to, 1));
    for (int i = 0; i < SMALL; i++)
        model[to + i] += inputs[i];
}

static void take_large_step(const struct bench *bench, float *scalar)
{
    gpuc_connection *connection = bench->connection;
    float *numbers = bench->numbers, *model = bench->model;
    int64_t kind = random_between(0, 2);
    if (kind == 0) {
        const float *inputs = new_inputs(bench);
        assert_ok(gpuc_sbinary(connection, "sub", LARGE, inputs, 1, numbers, 1, numbers, 1));
        for (int i = 0; i < LARGE; i++)
            model[i] = inputs[i] - model[i];
    } else if (kind == 1) {
        float sign = one_in(2) ? 1 : -1;
        assert_ok(gpuc_sfill(connection, 1, sign, scalar, 1));
        assert_ok(gpuc_sscal_ref(connection, LARGE, scalar, numbers, 1));
        for (int i = 0; i < LARGE; i++)
            model[i] *= sign;
    } else {
        /* This carries the small steps' results out of their reach, where errors last. */
        size_t shift = random_between(1, 40), bytes = (LARGE - shift) * sizeof(float);
        assert_ok(gpuc_memcpy(connection, numbers + shift, numbers, bytes));
        memmove(model + shift, model, bytes);
    }
}

static bool chain_ends_right(struct fixture *fixture, enum memory memory)
{
    struct bench bench = bench_open(fixture, memory);
    float *permutation = fixture_memory(fixture, HOST, SQUARE * sizeof(float));
    float *scalar = fixture_memory(fixture, memory, sizeof(float));
    for (int i = 0; i < SIDE; i++)
        permutation[i * SIDE + (5 * i + 1) % SIDE] = 1;
    for (int step = 0; step < 1000; step++) {
        for (int64_t run = PICK(1, 1, 2, 9); run > 0; run--)
            take_small_step(&bench, permutation);
        for (int64_t run = PICK(1, 1, 1, 3); run > 0; run--)
            take_large_step(&bench, scalar);
    }
    return floats_match(bench.connection, bench.numbers, bench.model, LARGE);
}

static void long_chain_in_host_memory(void **state)
{
    assert_true(chain_ends_right(*state, HOST));
}

static void long_chain_in_device_memory(void **state)
{
    assert_true(chain_ends_right(*state, DEVICE));
}

/* Work whose rounding depends on how each job is run. cmocka cannot assert in other threads. */

enum { WIDE = 160, AREA = WIDE * WIDE, THREADS = 6, WORK_ROUNDS = 30, JOB_KINDS = 8 };

struct work {
    gpuc_connection *connection;
    int seed;
    float *inputs, *outputs;
    uint64_t digests[JOB_KINDS];
    char error[256];
};

static gpuc_status post_job(const struct work *work, int kind)
{
    gpuc_connection *connection = work->connection;
    const float *a = work->inputs + random_between(0, AREA / 4) * 4, *b = work->inputs;
    float *out = work->outputs + kind * AREA;
    int side = kind == 0 ? 64 : WIDE;
    switch (kind) {
    case 0:
    case 1:
        return gpuc_sgemm(connection, GPUC_COL_MAJOR, GPUC_NO_TRANS, GPUC_TRANS, side, side, side,
                          1, a, side, b, side, 0, out, side);
    case 2:
        return gpuc_sgemv(connection, GPUC_ROW_MAJOR, GPUC_NO_TRANS, 100, 100, 1, a, 100, b, 1, 0,
                          out, 1);
    case 3:
    case 4:
        return gpuc_sdot(connection, kind == 3 ? 3000 : AREA, a, 1, b, 1, out);
    case 5:
        return gpuc_sreduce(connection, "sum", 1, 1, AREA, a, 1, AREA, out, 1);
    default:
        return gpuc_cfft(connection, GPUC_FORWARD, GPUC_NORM_ORTHO, kind == 6 ? 1024 : 1000, 2, a,
                         1, 1024, out, 1, 1024);
    }
}

static gpuc_status work_one_round(struct work *work)
{
    gpuc_status status = GPUC_OK;
    for (int kind = 0; !status && kind < JOB_KINDS; kind++)
        status = post_job(work, kind);
    status = status ? status : gpuc_wait(work->connection, PATIENCE_MS);
    for (int kind = 0; kind < JOB_KINDS; kind++)
        for (int i = 0; i < AREA; i++) {
            uint32_t bits;
            memcpy(&bits, &work->outputs[kind * AREA + i], sizeof bits);
            work->digests[kind] = (work->digests[kind] ^ bits) * 0x100000001b3;
        }
    return status;
}

static void do_work(void *argument)
{
    struct work *work = argument;
    random_seed(work->seed);
    work->inputs = gpuc_alloc_host(work->connection, sizeof(float[2 * AREA]));
    work->outputs = gpuc_alloc_host(work->connection, sizeof(float[JOB_KINDS * AREA]));
    bool ok = work->inputs && work->outputs;
    for (int i = 0; ok && i < 2 * AREA; i++)
        work->inputs[i] = (float)creal(random_value());
    for (int round = 0; ok && round < WORK_ROUNDS; round++)
        ok = work_one_round(work) == GPUC_OK;
    if (!ok)
        snprintf(work->error, sizeof work->error, "%s", gpuc_last_error());
}

static void compare_crowd_with_alone(gpuc_connection *connection, bool shared)
{
    struct work alone[THREADS], crowd[THREADS];
    uv_thread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        alone[i] = (struct work){connection, i};
        do_work(&alone[i]);
        assert_string_equal(alone[i].error, "");
        crowd[i] = (struct work){shared ? connection : daemon_connect(device_daemon(), nullptr), i};
    }
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(uv_thread_create(&threads[i], do_work, &crowd[i]), 0);
    for (int i = 0; i < THREADS; i++) {
        uv_thread_join(&threads[i]);
        if (!shared)
            gpuc_close(crowd[i].connection);
    }
    for (int i = 0; i < THREADS; i++) {
        assert_string_equal(crowd[i].error, "");
        for (int kind = 0; kind < JOB_KINDS; kind++)
            if (crowd[i].digests[kind] != alone[i].digests[kind])
                fail_because("in thread %d, post_job's kind %d gave other bits than alone", i,
                             kind);
    }
}

static void busy_neighbours_change_no_bits(void **state)
{
    compare_crowd_with_alone(((struct fixture *)*state)->connection, false);
}

static void threads_can_share_a_connection(void **state)
{
    compare_crowd_with_alone(((struct fixture *)*state)->connection, true);
}

/* A newcomer must connect, allocate and multiply long before the crowd's queues have run dry. */
static void overtake_a_crowd(gpuc_connection *newcomer, int members, int side, int jobs)
{
    enum { MOST = 100 };
    gpuc_connection *crowd[MOST];
    float *memory[MOST];
    size_t area = (size_t)side * side;
    for (int i = 0; i < members; i++) {
        crowd[i] = daemon_connect(device_daemon(), nullptr);
        assert_non_null(memory[i] = gpuc_alloc_device(crowd[i], 2 * area * sizeof(float)));
    }
    for (int job = 0; job < jobs; job++)
        for (int i = 0; i < members; i++)
            assert_ok(gpuc_sgemm(crowd[i], GPUC_COL_MAJOR, GPUC_NO_TRANS, GPUC_NO_TRANS, side, side,
                                 side, 1, memory[i], side, memory[i], side, 0, memory[i] + area,
                                 side));
    float x = 3, product = 0;
    assert_ok(gpuc_sgemm(newcomer, GPUC_COL_MAJOR, GPUC_NO_TRANS, GPUC_NO_TRANS, 1, 1, 1, 1, &x, 1,
                         &x, 1, 0, &product, 1));
    assert_true(product == 9);
    int still_busy = 0;
    for (int i = 0; i < members; i++)
        still_busy += gpuc_wait(crowd[i], 0) == GPUC_E_TIMEOUT;
    for (int i = 0; i < members; i++)
        gpuc_close(crowd[i]);
    assert_in_range(still_busy, members - 1, members);
}

static void a_full_lane_serves_a_newcomer(void **state)
{
    overtake_a_crowd(((struct fixture *)*state)->connection, 100, 160, 400);
    overtake_a_crowd(((struct fixture *)*state)->connection, 30, 400, 400);
}

static void long_jobs_leave_a_runner_for_a_newcomer(void **state)
{
    overtake_a_crowd(((struct fixture *)*state)->connection, 13, 12000, 1); /* more than runners */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        connected_test(coherent_with_waits),
        connected_test(coherent_without_waits),
        connected_test(long_chain_in_host_memory),
        connected_test(long_chain_in_device_memory),
        connected_test(busy_neighbours_change_no_bits),
        connected_test(threads_can_share_a_connection),
    };
    const struct CMUnitTest gpu_tests[] = {
        connected_test(a_full_lane_serves_a_newcomer),
        connected_test(long_jobs_leave_a_runner_for_a_newcomer),
    };
    return run_on_devices(ON_EACH_DEVICE, tests) + run_on_devices(ON_GPU, gpu_tests) != 0;
}
