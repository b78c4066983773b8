/* Models a call's time on both sides, and corrects the model by timing calls of similar shape. */
#include "client/blas/chooser.h"

#include "proto/tiles.h"

#include <pthread.h>

/* Measured with an H200 and OpenBLAS on 16 cores, in double precision. Rates are per ns. */
constexpr double THREAD_FLOPS = 38.0;
constexpr double DEVICE_FLOPS = 45000.0;
constexpr double THREAD_COPY_BYTES = 6.0;
constexpr double MOST_COPY_BYTES = 30.0;
constexpr double JOB_NS = 30e3;
constexpr double CONNECTING_NS = 25e6;

/* The daemon must promise this share of the time, or less: a tie is not worth a GPU. */
constexpr double WORTHWHILE = 0.9;
/* The share of time that may be lost to timing the slower side again. */
constexpr double CURIOSITY = 0.01;
/* A side that has rested starts with cold caches and sleeping threads, which skews a short call. */
constexpr double SHORT_CALL_NS = 1e6;
/* How far a slower call moves the estimate. Short ones are noisy, and a wrong change is costly. */
constexpr double LONG_CALL_WEIGHT = 0.5;
constexpr double SHORT_CALL_WEIGHT = 0.125;

enum { SHORT_TRIAL_CALLS = 4, HISTORY_BITS = 10 };

/* Calls of one routine whose dimensions have the same powers of two. */
struct history {
    uint64_t key;
    double correction[SIDES]; /* measured time over modelled time */
    bool has_run[SIDES], was_cold[SIDES];
    double allowance_ns; /* what curiosity may spend */
    enum side on_trial, last_side;
    int trial_calls; /* that it has yet to get */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct history histories[1 << HISTORY_BITS];
static double queued_ns;  /* other threads' calls to the daemon, which take turns */
static double forgone_ns; /* what a connection would have saved so far */

static double smaller(double a, double b)
{
    return a < b ? a : b;
}

static double larger(double a, double b)
{
    return a > b ? a : b;
}

static double count_flops(const struct job *job)
{
    double m = (double)job->value[V_M], n = (double)job->value[V_N], k = (double)job->value[V_K];
    double per_product = type_is_complex(job->type) ? 8 : 2;
    if (job->value[V_SIDE]) {
        double order = job->value[V_SIDE] == GPUC_LEFT ? m : n;
        return per_product * m * n * (job->value[V_DIAG] ? order / 2 : order);
    }
    if (job->value[V_UPLO])
        return per_product * n * n * (job->operands[S_B].bytes ? k : k / 2);
    return per_product * m * n * k;
}

static void model(double ns[SIDES], const struct job *job,
                  const struct circumstances *circumstances)
{
    double flops = count_flops(job), lanes = type_real(job->type) == F32 ? 2 : 1;
    double bytes = (double)(packed_bytes(job, READS) + packed_bytes(job, WRITES));
    double copy_rate =
        smaller(MOST_COPY_BYTES, THREAD_COPY_BYTES * larger(1, circumstances->processors - 2));
    ns[OWN_BLAS] = 1 + flops / (THREAD_FLOPS * lanes * larger(1, circumstances->blas_threads));
    ns[DAEMON] = JOB_NS + bytes / copy_rate + flops / DEVICE_FLOPS;
}

static struct history *history_of(const struct job *job)
{
    static const enum value dimensions[] = {V_M, V_N, V_K};
    uint64_t key = (uint64_t)(job->op - ops) * BLAS_TYPES + job->type;
    for (size_t i = 0; i < sizeof dimensions / sizeof *dimensions; i++)
        key = key << 8 | (uint64_t)__builtin_clzll((uint64_t)job->value[dimensions[i]] | 1);
    struct history *history = &histories[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - HISTORY_BITS)];
    if (history->key != key)
        *history = (struct history){key, {1, 1}};
    return history;
}

/* Connects once doing without has cost as much as connecting will. */
static void weigh_connecting(struct verdict *verdict)
{
    forgone_ns += verdict->expected_ns[OWN_BLAS] - verdict->expected_ns[DAEMON];
    if (forgone_ns >= CONNECTING_NS) {
        forgone_ns = 0;
        return;
    }
    verdict->side = OWN_BLAS;
    verdict->reason = "not yet worth connecting";
}

/* Tries the slower side when the faster has earned enough to pay for it. */
static void weigh_curiosity(struct verdict *verdict)
{
    struct history *history = verdict->history;
    double best = verdict->expected_ns[verdict->side], other = verdict->expected_ns[!verdict->side];
    int calls = other < SHORT_CALL_NS ? SHORT_TRIAL_CALLS : 1;
    history->allowance_ns += CURIOSITY * best;
    if (history->allowance_ns >= calls * larger(other - best, best / 4)) {
        history->allowance_ns = 0;
        history->on_trial = !verdict->side;
        history->trial_calls = calls;
    }
    if (!history->trial_calls)
        return;
    history->trial_calls--;
    verdict->side = history->on_trial;
    verdict->reason = "to time it";
}

struct verdict chooser_decide(const struct job *job, const struct circumstances *circumstances)
{
    struct verdict verdict = {.reason = "faster"};
    double *expected = verdict.expected_ns;
    model(verdict.modelled_ns, job, circumstances);
    pthread_mutex_lock(&lock);
    verdict.history = history_of(job);
    for (int side = 0; side < SIDES; side++)
        expected[side] = verdict.modelled_ns[side] * verdict.history->correction[side];
    verdict.side = expected[DAEMON] < WORTHWHILE * expected[OWN_BLAS] ? DAEMON : OWN_BLAS;
    if (verdict.side == DAEMON && queued_ns > expected[OWN_BLAS]) {
        verdict.side = OWN_BLAS;
        verdict.reason = "other threads are waiting for gpud";
    } else if (circumstances->connected) {
        weigh_curiosity(&verdict);
    } else if (verdict.side == DAEMON) {
        weigh_connecting(&verdict);
    }
    if (verdict.side == DAEMON)
        queued_ns += expected[DAEMON];
    pthread_mutex_unlock(&lock);
    return verdict;
}

/*
 * Noise only adds time, so a faster call is believed at once and a slower one by degrees. The
 * daemon's first call also pays for memory and kernels that later calls find ready.
 * A short call that follows one on the other side is slow for that reason alone.
 */
static void correct(struct history *history, enum side side, double measured, double weight)
{
    double *correction = &history->correction[side];
    if (measured < *correction || (side == OWN_BLAS && !history->has_run[side]))
        *correction = measured;
    else if (history->has_run[side])
        *correction += weight * smaller(measured - *correction, *correction);
    history->has_run[side] = true;
}

void chooser_learn(const struct verdict *verdict, uint64_t elapsed_ns)
{
    enum side side = verdict->side;
    struct history *history = verdict->history;
    pthread_mutex_lock(&lock);
    if (side == DAEMON)
        queued_ns = larger(0, queued_ns - verdict->expected_ns[DAEMON]);
    /* Never twice running: threads that use both sides at once would excuse every call. */
    bool is_cold = side != history->last_side && !history->was_cold[side] &&
                   verdict->expected_ns[side] < SHORT_CALL_NS;
    double weight = is_cold                              ? 0
                    : (double)elapsed_ns < SHORT_CALL_NS ? SHORT_CALL_WEIGHT
                                                         : LONG_CALL_WEIGHT;
    history->was_cold[side] = is_cold;
    history->last_side = side;
    if (elapsed_ns)
        correct(history, side, (double)elapsed_ns / verdict->modelled_ns[side], weight);
    pthread_mutex_unlock(&lock);
}

void chooser_forget_threads(void)
{
    pthread_mutex_init(&lock, nullptr);
    queued_ns = forgone_ns = 0;
}
