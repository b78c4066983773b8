/*
 * Cuts a job that would hold a runner for long into pieces, each of which waits its own turn. The
 * cuts depend on the job alone, and so do its bits.
 */
#include "daemon/worker/connection.h"
#include "daemon/worker/worker.h"
#include "proto/tiles.h"

#include <stdlib.h>
#include <utlist.h>

struct piece {
    struct job job;
    struct piece *next;
};

struct pieces {
    struct flight whole;
    uint32_t ring_start;
    struct piece *rest;
};

/* About a tenth of a second. */
static double piece_work(const struct job *job)
{
    return worker.description.work_per_second[type_real(job->type) == F64] / 10;
}

/* A GPU pads a batch's matrices to tiles, and one tile takes as long as a wave of them. */
static double padded_work(const struct job *job)
{
    enum { SIDE = 64, WAVE = 128 };
    const int64_t *value = job->value;
    double tiles = ceil((double)value[V_M] / SIDE) * ceil((double)value[V_N] / SIDE);
    if (!worker.backend->is_accelerator || job->op->action != DO_GEMM_BATCHED ||
        (job->op->untyped && value[V_BATCH] == 1)) /* whose depth cannot be cut */
        return 0;
    return fmax(tiles * (double)value[V_BATCH], WAVE) * SIDE * SIDE * 2 * (double)value[V_K];
}

bool pieces_are_needed(const struct job *job)
{
    const struct operand *x = &job->operands[S_X], *y = &job->operands[S_Y];
    if (fmax(job_work(job), padded_work(job)) <= piece_work(job))
        return false;
    /* One piece's output must not be a later one's input. */
    if (job->op->action == DO_FFT)
        return !operands_overlap(x, y) || operands_coincide(x, y);
    return (job->op->traits & LEVEL_3) && job->operands[S_A].bytes;
}

static bool push(struct piece **stack, const struct job *job)
{
    struct piece *piece = malloc(sizeof *piece);
    if (piece) {
        piece->job = *job;
        LL_PREPEND(*stack, piece);
    }
    return piece;
}

static void pop(struct piece **stack)
{
    struct piece *top = *stack;
    *stack = top->next;
    free(top);
}

static void forget(struct connection *connection)
{
    while (connection->pieces->rest)
        pop(&connection->pieces->rest);
    free(connection->pieces);
    connection->pieces = nullptr;
}

static void abandon(struct connection *connection, const struct flight *whole)
{
    struct error unused;
    if (whole->conclude)
        whole->conclude(connection, whole, false, &unused);
}

void pieces_drop(struct connection *connection)
{
    if (!connection->pieces)
        return;
    connection->counters->busy_since_ns = 0;
    abandon(connection, &connection->pieces->whole);
    forget(connection);
}

static bool out_of_memory(struct error *error)
{
    return fail(error, GPUC_E_NO_MEMORY, "the daemon has no memory for the pieces of a job");
}

bool pieces_begin(struct call *call)
{
    struct connection *connection = call->connection;
    if (inline_operands_present(call) && !inline_operands_keep(call))
        return false;
    struct pieces *pieces = calloc(1, sizeof *pieces);
    call->flight.payload = call->task.payload;
    if (!pieces || !push(&pieces->rest, &call->task.job)) {
        free(pieces);
        abandon(connection, &call->flight);
        return out_of_memory(&call->error);
    }
    call->flight.is_barrier = true;
    pieces->whole = call->flight;
    pieces->ring_start = connection->ring_position;
    connection->pieces = pieces;
    return true;
}

/* A piece that fails ends the message. */
static bool conclude_piece(struct connection *connection, const struct flight *flight, bool ran,
                           struct error *)
{
    if (!ran) {
        connection->flights[flight - connection->flights].ring_end =
            connection->pieces->whole.ring_end;
        pieces_drop(connection);
    }
    return true;
}

/* How a job is cut depends on its alpha and beta. */
static bool read_scalars(void *job, struct executor *executor, struct error *error)
{
    return executor_read_scalars(executor, &((struct job *)job)->operands[S_ALPHA], 2, error);
}

static bool cut_first(struct piece **stack, struct error *error)
{
    struct tiles tiles;
    while (pieces_are_needed(&(*stack)->job) && tiles_split(&tiles, &(*stack)->job, error)) {
        pop(stack);
        while (tiles.count)
            if (!push(stack, &tiles.jobs[--tiles.count]))
                return out_of_memory(error);
    }
    return true;
}

bool pieces_prepare_next(struct call *call)
{
    struct connection *connection = call->connection;
    struct pieces *pieces = connection->pieces;
    struct job *first = &pieces->rest->job;
    call->flight = pieces->whole;
    call->task = (struct task){.job = *first, .payload = pieces->whole.payload};
    if (blas_must_read_scalars(first)) {
        call->task.payload = first;
        call->task.run = read_scalars;
        call->task.may_block = true;
    } else if (cut_first(&pieces->rest, &call->error)) {
        call->task.job = pieces->rest->job;
        pop(&pieces->rest);
    } else {
        pieces_drop(connection);
        return false;
    }
    if (pieces->rest) {
        call->flight.ring_end = pieces->ring_start;
        call->flight.is_counted = false;
        call->flight.conclude = conclude_piece;
    } else {
        forget(connection);
    }
    return true;
}
