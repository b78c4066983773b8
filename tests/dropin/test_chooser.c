/* Runs the drop-in's chooser against imagined machines, with no clock and no daemon. */
#include "client/blas/chooser.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

struct machine {
    double ms[SIDES]; /* for one call */
    struct circumstances circumstances;
    double cold_ms[SIDES]; /* added to a call that follows one on the other side */
    enum side last_side;
};

/* Each test takes another power of two, so that none inherits what the last one taught. */
static struct job square_dgemm(int64_t n)
{
    struct job job;
    struct error error;
    job_init(&job, op_known_as(KNOWN_GEMM), F64);
    job.value[V_LAYOUT] = GPUC_COL_MAJOR;
    job.value[V_TRANSA] = job.value[V_TRANSB] = GPUC_NO_TRANS;
    job.value[V_M] = job.value[V_N] = job.value[V_K] = n;
    for (int slot = S_A; slot <= S_C; slot++)
        job.operands[slot].step[1] = n;
    assert_true(job_measure(&job, &error));
    return job;
}

/* The calls' time, in thousandths of what the faster side alone would take. */
static int run_calls(struct machine *machine, int64_t n, int calls)
{
    struct job job = square_dgemm(n);
    double total = 0, *ms = machine->ms;
    for (int i = 0; i < calls; i++) {
        struct verdict verdict = chooser_decide(&job, &machine->circumstances);
        machine->circumstances.connected |= verdict.side == DAEMON;
        double taken = ms[verdict.side] +
                       (verdict.side == machine->last_side ? 0 : machine->cold_ms[verdict.side]);
        machine->last_side = verdict.side;
        total += taken;
        chooser_learn(&verdict, (uint64_t)(taken * 1e6));
    }
    return (int)(1000 * total / calls / (ms[DAEMON] < ms[OWN_BLAS] ? ms[DAEMON] : ms[OWN_BLAS]));
}

static void small_calls_never_connect(void **)
{
    struct machine machine = {{0.008, 0.05}, {16, 16}};
    run_calls(&machine, 128, 100000);
    assert_false(machine.circumstances.connected);
}

static void modest_calls_connect_once_they_add_up(void **)
{
    struct machine machine = {{3.5, 1}, {16, 16}};
    run_calls(&machine, 1024, 3);
    assert_false(machine.circumstances.connected);
    assert_in_range(run_calls(&machine, 1024, 2000), 999, 1050);
}

static void one_large_call_connects(void **)
{
    struct machine machine = {{249, 17}, {16, 16}};
    assert_in_range(run_calls(&machine, 4096, 1), 999, 1000);
}

static void a_slow_blas_is_noticed(void **)
{
    struct machine machine = {{8, 0.1}, {16, 16, true}};
    run_calls(&machine, 256, 1);
    assert_in_range(run_calls(&machine, 256, 100), 999, 1050);
}

static void a_busy_device_is_left_and_found_again(void **)
{
    struct machine machine = {{34, 100}, {16, 16, true}};
    assert_in_range(run_calls(&machine, 2048, 1000), 999, 1050);
    machine.ms[DAEMON] = 4;
    run_calls(&machine, 2048, 500);
    assert_in_range(run_calls(&machine, 2048, 1000), 999, 1050);
}

static void a_side_that_starts_cold_is_found_again(void **)
{
    struct machine machine = {{0.2, 0.045}, {16, 16, true}, {0.03, 0}};
    run_calls(&machine, 64, 1000);
    assert_int_equal(machine.last_side, DAEMON);
    machine.ms[OWN_BLAS] = 0.029;
    run_calls(&machine, 64, 3000);
    assert_in_range(run_calls(&machine, 64, 10000), 999, 1050);
}

static void coming_back_cold_from_a_trial_changes_no_choice(void **)
{
    struct machine machine = {{0.12, 0.1}, {16, 16, true}, {0.1, 0.1}};
    run_calls(&machine, 512, 3000);
    assert_in_range(run_calls(&machine, 512, 10000), 999, 1050);
}

static void a_few_slow_calls_do_not_tip_a_near_tie(void **)
{
    struct machine machine = {{0.115, 0.135}, {16, 16, true}};
    run_calls(&machine, 32, 1000);
    int changes = 0;
    for (int round = 0; round < 100; round++) {
        machine.ms[OWN_BLAS] = 0.18;
        run_calls(&machine, 32, 3);
        changes += machine.last_side == DAEMON;
        machine.ms[OWN_BLAS] = 0.115;
        run_calls(&machine, 32, 10);
    }
    assert_in_range(changes, 0, 10); /* trials */
}

static void short_calls_soon_leave_a_device_that_stalls(void **)
{
    struct machine machine = {{0.9, 0.13}, {16, 16, true}};
    run_calls(&machine, 16, 1000);
    assert_int_equal(machine.last_side, DAEMON);
    machine.ms[DAEMON] = 50;
    run_calls(&machine, 16, 7);
    assert_int_equal(machine.last_side, OWN_BLAS);
}

static void threads_do_not_queue_for_longer_than_the_work(void **)
{
    struct job job = square_dgemm(8192);
    struct verdict verdicts[100];
    for (int i = 0; i < 100; i++)
        verdicts[i] = chooser_decide(&job, &(struct circumstances){16, 16, true});
    assert_int_equal(verdicts[1].side, DAEMON);
    assert_int_equal(verdicts[99].side, OWN_BLAS);
    for (int i = 0; i < 100; i++)
        chooser_learn(&verdicts[i], 0);
}

static void a_busy_device_is_left_while_other_threads_use_the_cpu(void **)
{
    const struct circumstances threaded = {1, 16, true};
    struct job job = square_dgemm(200);
    job.type = C128; /* for a history of its own */
    int calls_to_daemon = 0;
    for (int round = 0; round < 1000; round++) {
        struct verdict verdicts[16];
        for (int i = 0; i < 16; i++)
            verdicts[i] = chooser_decide(&job, &threaded);
        for (int i = 0; i < 16; i++) {
            struct verdict on_cpu = verdicts[i];
            on_cpu.side = OWN_BLAS;
            chooser_learn(&on_cpu, 400000);
            if (verdicts[i].side == DAEMON)
                chooser_learn(&verdicts[i], round < 10 ? 150000 : 2500000);
            calls_to_daemon += verdicts[i].side == DAEMON;
        }
    }
    assert_in_range(calls_to_daemon, 10, 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_calls_never_connect),
        cmocka_unit_test(modest_calls_connect_once_they_add_up),
        cmocka_unit_test(one_large_call_connects),
        cmocka_unit_test(a_slow_blas_is_noticed),
        cmocka_unit_test(a_busy_device_is_left_and_found_again),
        cmocka_unit_test(a_side_that_starts_cold_is_found_again),
        cmocka_unit_test(coming_back_cold_from_a_trial_changes_no_choice),
        cmocka_unit_test(a_few_slow_calls_do_not_tip_a_near_tie),
        cmocka_unit_test(short_calls_soon_leave_a_device_that_stalls),
        cmocka_unit_test(a_busy_device_is_left_while_other_threads_use_the_cpu),
        cmocka_unit_test(threads_do_not_queue_for_longer_than_the_work)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
