/*
 * A lane job may run on resident blocks, on their crew or on a stream, depending on what else is in
 * flight. Wherever it runs, it must see the latest inputs and give the same bits.
 */
#include "tests/jobs/fixture.h"

#include <string.h>

enum { SIDE = 768, COUNT = SIDE * SIDE, BYTES = COUNT * sizeof(float), VERSIONS = 2, CROWD = 6 };

struct table {
    gpuc_connection *connection;
    float *versions[VERSIONS], *inputs, *outputs, *spare, *results;
};

enum kind {
    SHORT_GEMM,
    GEMM,
    WIDE_GEMM,
    GEMV,
    WIDE_GEMV,
    MAP,
    WIDE_MAP,
    DOT,
    NORM,
    ROW_SUMS,
    FFT,
    WIDE_FFT,
    KINDS
};
enum writer { COPY_ENGINE, CREW, LIBRARY, WRITERS };
enum place { ALONE, BEHIND_A_SMALL_JOB, BEHIND_A_LIBRARY_CALL, PLACES };

static gpuc_status post_job(const struct table *table, enum kind kind)
{
    gpuc_connection *connection = table->connection;
    const float *x = table->inputs, *y = x + COUNT / 2;
    float *out = table->outputs;
    int side = kind == SHORT_GEMM ? 64 : kind == GEMM ? 96 : 300, width = kind == GEMV ? 256 : SIDE;
    switch (kind) {
    case SHORT_GEMM:
    case GEMM:
    case WIDE_GEMM:
        return gpuc_sgemm(connection, GPUC_COL_MAJOR, GPUC_NO_TRANS, GPUC_TRANS, side, side, side,
                          1, x, side, y, side, 0, out, side);
    case GEMV:
    case WIDE_GEMV:
        return gpuc_sgemv(connection, GPUC_ROW_MAJOR, GPUC_NO_TRANS, width, width, 1, x, width, y,
                          1, 0, out, 1);
    case MAP:
    case WIDE_MAP:
        return gpuc_sunary(connection, "exp", kind == MAP ? 14000 : COUNT, x, 1, out, 1);
    case DOT:
        return gpuc_sdot(connection, COUNT / 2, x, 1, y, 1, out);
    case ROW_SUMS:
        return gpuc_sreduce(connection, "sum", 1, SIDE, SIDE, x, 1, SIDE, out, 1);
    case NORM:
        return gpuc_snrm2(connection, COUNT, x, 1, out);
    default:
        return gpuc_cfft(connection, GPUC_FORWARD, GPUC_NORM_ORTHO, 1024, kind == FFT ? 16 : 288, x,
                         1, 1024, out, 1, 1024);
    }
}

static void write_inputs(const struct table *table, int version, enum writer writer)
{
    const float *from = table->versions[version];
    assert_ok(gpuc_sfill(table->connection, COUNT, 0, table->outputs, 1));
    assert_ok(writer == COPY_ENGINE ? gpuc_memcpy(table->connection, table->inputs, from, BYTES)
              : writer == CREW
                  ? gpuc_scopy(table->connection, COUNT, from, 1, table->inputs, 1)
                  : gpuc_ccopy(table->connection, COUNT / 2, from, 1, table->inputs, 1));
}

static void run_job(const struct table *table, enum kind kind, enum place place)
{
    gpuc_connection *connection = table->connection;
    if (place == ALONE || one_in(2))
        assert_finishes(connection);
    if (place == BEHIND_A_SMALL_JOB)
        assert_ok(gpuc_sscal(connection, 20000, 2, table->spare, 1));
    else if (place == BEHIND_A_LIBRARY_CALL)
        assert_ok(gpuc_sswap(connection, COUNT / 2, table->spare, 1, table->spare + COUNT / 2, 1));
    assert_ok(post_job(table, kind));
    assert_ok(gpuc_memcpy(connection, table->results, table->outputs, BYTES));
    assert_finishes(connection);
}

static struct table table_open(struct fixture *fixture)
{
    struct table table = {fixture->connection, .results = fixture_memory(fixture, HOST, BYTES)};
    for (int version = 0; version < VERSIONS; version++) {
        for (int i = 0; i < COUNT; i++)
            table.results[i] = (float)creal(random_value());
        table.versions[version] = fixture_memory(fixture, DEVICE, BYTES);
        assert_ok(gpuc_memcpy(table.connection, table.versions[version], table.results, BYTES));
        assert_finishes(table.connection);
    }
    table.inputs = fixture_memory(fixture, DEVICE, BYTES);
    table.outputs = fixture_memory(fixture, DEVICE, BYTES);
    table.spare = fixture_memory(fixture, DEVICE, BYTES);
    return table;
}

struct neighbour {
    gpuc_connection *connection;
    float *matrices;
};

static void keep_busy(const struct neighbour *neighbour, int side)
{
    float *in = neighbour->matrices, *out = in + (size_t)side * side;
    for (int job = 0; job < (side > 1000 ? 2 : 30); job++)
        assert_ok(gpuc_sgemm(neighbour->connection, GPUC_COL_MAJOR, GPUC_NO_TRANS, GPUC_NO_TRANS,
                             side, side, side, 1, in, side, in, side, 0, out, side));
}

/* Keeps each neighbour's products of this side in flight throughout. */
static void compare_places(struct fixture *fixture, int neighbour_count, int side, int rounds)
{
    struct table table = table_open(fixture);
    char (*expected)[BYTES] = fixture_memory(fixture, OWN, sizeof(char[VERSIONS][BYTES]));
    struct neighbour neighbours[CROWD], *end = neighbours + neighbour_count;
    for (struct neighbour *each = neighbours; each < end; each++) {
        each->connection = daemon_connect(device_daemon(), nullptr);
        each->matrices = gpuc_alloc_device(each->connection, sizeof(float[2]) * side * side);
    }
    for (enum kind kind = 0; kind < KINDS; kind++) {
        for (struct neighbour *each = neighbours; each < end; each++)
            assert_finishes(each->connection);
        for (int version = 0; version < VERSIONS; version++) {
            write_inputs(&table, version, COPY_ENGINE);
            run_job(&table, kind, ALONE);
            memcpy(expected[version], table.results, BYTES);
        }
        assert_memory_not_equal(expected[0], expected[1], BYTES);
        for (int round = 0; round < rounds; round++) {
            enum writer writer = random_between(0, WRITERS - 1);
            enum place place = round % PLACES;
            for (struct neighbour *each = neighbours; each < end; each++)
                keep_busy(each, side);
            write_inputs(&table, round % VERSIONS, writer);
            run_job(&table, kind, place);
            if (memcmp(expected[round % VERSIONS], (char *)table.results, BYTES) != 0)
                fail_because("kind %d gave other bits in place %d, after writer %d", kind, place,
                             writer);
        }
    }
    for (struct neighbour *each = neighbours; each < end; each++)
        gpuc_close(each->connection);
}

static void on_a_free_gpu(void **state)
{
    compare_places(*state, 0, 0, 240);
}

static void beside_a_neighbour_that_has_the_crew(void **state)
{
    compare_places(*state, 1, 320, 120);
}

static void in_a_crowd_whose_slices_the_crew_claims_several_at_a_time(void **state)
{
    compare_places(*state, CROWD, 320, 60);
}

static void beside_short_library_calls(void **state)
{
    compare_places(*state, 1, 700, 60);
}

static void beside_long_jobs_that_leave_the_crew_no_room(void **state)
{
    compare_places(*state, 1, 3072, 24);
}

typedef void seeded_job(gpuc_connection *connection, double *in, double *out, int seed,
                        bool is_behind);

static void compare_alone_with_behind(struct fixture *fixture, seeded_job *run, void *in,
                                      size_t out_bytes, int seeds)
{
    void *alone = fixture_memory(fixture, HOST, out_bytes);
    void *behind = fixture_memory(fixture, HOST, out_bytes);
    for (int seed = 1; seed <= seeds; seed++) {
        run(fixture->connection, in, alone, seed, false);
        assert_memory_not_equal(alone, behind, out_bytes);
        run(fixture->connection, in, behind, seed, true);
        assert_memory_equal(alone, behind, out_bytes);
    }
}

/* Behind a job that writes its input, a product has no team, and so is cut more coarsely. */
static void multiply_on_host(gpuc_connection *connection, double *a, double *c, int seed,
                             bool is_behind)
{
    random_seed(seed);
    int64_t m = random_between(50, 104), n = random_between(50, 104), k = random_between(50, 104);
    int64_t ld = random_between(104, 107);
    gpuc_transpose of_a = PICK(GPUC_NO_TRANS, GPUC_TRANS), of_b = PICK(GPUC_NO_TRANS, GPUC_TRANS);
    if (is_behind)
        assert_ok(gpuc_dscal(connection, 2000, 1, a, 1));
    assert_ok(seed % 2 ? gpuc_dgemm(connection, GPUC_COL_MAJOR, of_a, of_b, m, n, k, 1, a, ld,
                                    a + ld, ld, 0, c, ld)
                       : gpuc_sgemm(connection, GPUC_COL_MAJOR, of_a, of_b, m, n, k, 1, (float *)a,
                                    ld, (float *)a + ld, ld, 0, (float *)c, ld));
    assert_finishes(connection);
}

static void products_on_host_memory(void **state)
{
    enum { FLOATS = 2 * 110 * 110, SIZE = FLOATS * sizeof(float) };
    struct fixture *fixture = *state;
    float *a = fixture_memory(fixture, HOST, SIZE);
    for (int i = 0; i < FLOATS; i++) /* in pairs they are finite doubles too */
        a[i] = (float)creal(random_value());
    compare_alone_with_behind(fixture, multiply_on_host, a, SIZE, 400);
}

/* Likewise a gemv, which is then often left whole. */
static void run_gemv(gpuc_connection *connection, double *a, double *y, int seed, bool is_behind)
{
    random_seed(seed);
    int64_t m = random_between(1, 256), n = random_between(1, 256);
    gpuc_transpose trans = PICK(GPUC_NO_TRANS, GPUC_TRANS);
    if (is_behind)
        assert_ok(gpuc_dscal(connection, 2000, 1, a, 1));
    assert_ok(seed % 2 ? gpuc_dgemv(connection, GPUC_COL_MAJOR, trans, m, n, 1, a, m, a, 1, 0, y, 1)
                       : gpuc_sgemv(connection, GPUC_COL_MAJOR, trans, m, n, 1, (float *)a, m,
                                    (float *)a, 1, 0, (float *)y, 1));
    assert_finishes(connection);
}

static void gemvs_however_they_are_cut(void **state)
{
    struct table table = table_open(*state);
    compare_alone_with_behind(*state, run_gemv, table.versions[0], sizeof(double[256]), 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        connected_test(on_a_free_gpu),
        connected_test(products_on_host_memory),
        connected_test(gemvs_however_they_are_cut),
        connected_test(beside_a_neighbour_that_has_the_crew),
        connected_test(in_a_crowd_whose_slices_the_crew_claims_several_at_a_time),
        connected_test(beside_short_library_calls),
        connected_test(beside_long_jobs_that_leave_the_crew_no_room),
    };
    return run_on_devices(ON_GPU, tests) != 0;
}
