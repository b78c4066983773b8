/* A connection's queued jobs may run side by side, but must give the bits that they give in turn.
 */
#include "tests/jobs/fixture.h"

#include <string.h>

enum {
    SIDE = 128,
    SLOT = SIDE * SIDE,
    SLOTS = 24,
    COUNT = SLOTS * SLOT,
    BYTES = COUNT * sizeof(float),
    MOST_JOBS = 80
};

enum kind { SINE, SUM, SCALING, STRIDED_COPY, DOT, GEMM, GEMV, FFT, KINDS };

/* What a run's jobs mostly have in common, so that they often share memory in the same way. */
struct theme {
    float *numbers;
    int64_t slots, length, side;
    enum kind kind;
};

static gpuc_status post_job(gpuc_connection *connection, const struct theme *theme)
{
    int64_t first = random_between(0, theme->slots - 1), other = first + random_between(1, 2);
    int64_t shift = one_in(30) ? 2 * random_between(1, 200) : 0;
    int64_t n = one_in(20) ? random_between(1, SLOT - 400) : theme->length, side = theme->side;
    float *out = theme->numbers + first * SLOT + shift;
    const float *x = theme->numbers + other % SLOTS * SLOT;
    const float *y = theme->numbers + (SLOTS - 1 + first * one_in(4)) % SLOTS * SLOT;
    const float *scalar = x + random_between(0, 1);
    y = first == SLOTS - 1 ? x : y;
    switch (one_in(4) ? random_between(0, one_in(4) ? KINDS - 1 : SUM) : theme->kind) {
    case SINE:
        return gpuc_sunary(connection, "sin", n, one_in(2) ? x : out, 1, out, 1);
    case SUM:
        return gpuc_sbinary(connection, "sub", n, x, 1, one_in(2) ? y : out, 1, out, 1);
    case SCALING:
        return gpuc_saxpy_ref(connection, n, scalar, y, 1, out, 1);
    case STRIDED_COPY:
        return gpuc_scopy(connection, n / 2, x, PICK(1, -1, 2), out, PICK(1, -1, 2));
    case DOT:
        return gpuc_sdot(connection, n, x, 1, y, 1, out + random_between(0, 1));
    case GEMM:
        return gpuc_sgemm(connection, GPUC_COL_MAJOR, GPUC_NO_TRANS, GPUC_TRANS, side, side, side,
                          0.1F, x, side, y, side, 0.5F, out, side);
    case GEMV:
        return gpuc_sgemv_ref(connection, GPUC_COL_MAJOR, PICK(GPUC_NO_TRANS, GPUC_TRANS), side,
                              side, y, x, side, y, 1, scalar, out, 1);
    default:
        return gpuc_cfft(connection, GPUC_FORWARD, GPUC_NORM_ORTHO, 256, n / 512 + 1, x, 1, 256,
                         out, 1, 256);
    }
}

static void run(gpuc_connection *connection, float *numbers, const float *start, int seed,
                bool waits, float *result)
{
    random_seed(seed);
    struct theme theme = {numbers, PICK(1, 2, 4, SLOTS), PICK(100, 3000, 9000, SLOT - 512),
                          PICK(24, 96, 120), (enum kind)random_between(0, KINDS - 1)};
    assert_ok(gpuc_memcpy(connection, numbers, start, BYTES));
    assert_finishes(connection);
    for (int64_t left = random_between(2, MOST_JOBS); left > 0; left--) {
        assert_ok(post_job(connection, &theme));
        if (waits)
            assert_finishes(connection);
    }
    assert_ok(gpuc_memcpy(connection, result, numbers, BYTES));
    assert_finishes(connection);
}

static void compare_queued_with_waited(struct fixture *fixture, enum memory memory)
{
    float *numbers = fixture_memory(fixture, memory, BYTES);
    float *start = fixture_memory(fixture, HOST, BYTES);
    float *queued = fixture_memory(fixture, HOST, BYTES);
    float *waited = fixture_memory(fixture, HOST, BYTES);
    for (int i = 0; i < COUNT; i++)
        start[i] = (float)creal(random_value());
    for (int seed = 1; seed <= 600; seed++) {
        run(fixture->connection, numbers, start, seed, true, waited);
        run(fixture->connection, numbers, start, seed, false, queued);
        assert_memory_not_equal(waited, start, BYTES);
        if (memcmp((char *)waited, (char *)queued, BYTES) != 0)
            fail_because("the jobs of seed %d gave other bits when they were queued", seed);
    }
}

static void in_device_memory(void **state)
{
    compare_queued_with_waited(*state, DEVICE);
}

static void in_host_memory(void **state)
{
    compare_queued_with_waited(*state, HOST);
}

int main(void)
{
    const struct CMUnitTest tests[] = {connected_test(in_device_memory),
                                       connected_test(in_host_memory)};
    return run_on_devices(ON_GPU, tests) != 0;
}
