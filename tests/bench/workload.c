/* Lays out a job's operands and lists its calls, in the same way for every side. */
#include "tests/bench/workload.h"

#include "tests/bench/reference.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 256, SOLVER_ITERATIONS = 8, MOST_CALLS = 96, MOST_BLOCKS = 16 };

struct workload {
    struct spec spec;
    char *output;
    size_t output_stride;
    int64_t jobs; /* since the outputs were filled */
    struct call calls[MOST_CALLS];
    int call_count;
    struct {
        enum memory memory;
        void *data;
    } blocks[MOST_BLOCKS];
    int block_count;
};

static size_t aligned(size_t bytes)
{
    return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static void *allocate_own(size_t bytes)
{
    void *data = malloc(bytes);
    if (!data)
        die("no memory for %zu bytes", bytes);
    return data;
}

static char *allocate(struct workload *workload, enum memory memory, size_t bytes)
{
    if (!bytes)
        return nullptr;
    workload->blocks[workload->block_count].memory = memory;
    return workload->blocks[workload->block_count++].data =
               memory == OWN ? allocate_own(bytes) : side_alloc(memory, bytes);
}

static struct call copy_of(void *to, const void *from, size_t bytes)
{
    return (struct call){MEMCPY, .n = (int64_t)bytes, .x = from, .z = to};
}

static void copy_now(void *to, const void *from, size_t bytes)
{
    struct call call = copy_of(to, from, bytes);
    side_submit(&call);
    side_wait(false);
}

static void fill(const struct spec *spec, enum operand operand, void *data)
{
    size_t bytes = operand_bytes(spec, operand);
    if (!bytes)
        return;
    if ((operand == Z ? spec->output_memory : spec->input_memory) != DEVICE) {
        operand_fill(spec, operand, data);
        return;
    }
    void *values = allocate_own(bytes);
    operand_fill(spec, operand, values);
    copy_now(data, values, bytes);
    free(values);
}

static void add(struct workload *workload, struct call call)
{
    workload->calls[workload->call_count++] = call;
}

/* The loop of client/examples/cg.c, from its start to its first wait. */
static void add_solver(struct workload *workload, const double *a, const double *b, double *x)
{
    int n = (int)workload->spec.call.n;
    size_t bytes = n * sizeof(double);
    double *p = (double *)allocate(workload, DEVICE, 3 * bytes + 5 * sizeof(double));
    double *q = p + n, *r = q + n, *norms = r + n, *pq = norms + 2, *alpha = pq + 1, *beta = pq + 2;
    add(workload, (struct call){NEG, DOUBLE, .n = n, .x = b, .z = r});
    add(workload, (struct call){COPY, DOUBLE, .n = n, .x = b, .z = p});
    add(workload, (struct call){ADD, DOUBLE, .n = n, .x = p, .y = r, .z = x}); /* zero */
    add(workload, (struct call){DOT, DOUBLE, .n = n, .x = r, .y = r, .z = norms});
    for (int i = 0; i < SOLVER_ITERATIONS; i++) {
        double *before = &norms[i % 2], *after = &norms[1 - i % 2];
        add(workload, (struct call){GEMV, DOUBLE, .m = n, .n = n, .x = a, .y = p, .z = q,
                                    .transpose_x = true});
        add(workload, (struct call){DOT, DOUBLE, .n = n, .x = p, .y = q, .z = pq});
        add(workload, (struct call){DIV, DOUBLE, .n = 1, .x = before, .y = pq, .z = alpha});
        add(workload, (struct call){AXPY, DOUBLE, .n = n, .x = p, .z = x, .alpha_at = alpha});
        add(workload, (struct call){AXPY, DOUBLE, .n = n, .x = q, .z = r, .alpha_at = alpha});
        add(workload, (struct call){DOT, DOUBLE, .n = n, .x = r, .y = r, .z = after});
        add(workload, (struct call){DIV, DOUBLE, .n = 1, .x = after, .y = before, .z = beta});
        add(workload, (struct call){SCAL, DOUBLE, .n = n, .z = p, .alpha_at = beta});
        add(workload, (struct call){AXPY, DOUBLE, .n = n, .x = r, .z = p, .alpha = -1});
    }
    add(workload, copy_of(allocate(workload, HOST, sizeof *norms), norms, sizeof *norms));
}

struct workload *workload_create(const struct spec *spec)
{
    struct workload *workload = allocate_own(sizeof *workload);
    *workload = (struct workload){.spec = *spec};
    for (int i = 0; i < spec->ballast; i++)
        side_alloc(DEVICE, ALIGNMENT);

    /* The inputs share a block, so that a side which copies them first needs only one copy. */
    size_t y_offset = aligned(operand_bytes(spec, X));
    size_t input_bytes = y_offset + operand_bytes(spec, Y), output_bytes = operand_bytes(spec, Z);
    char *inputs = allocate(workload, spec->input_memory, input_bytes);
    workload->output_stride = aligned(output_bytes);
    char *output = workload->output =
        allocate(workload, spec->output_memory, workload->output_stride * spec->outputs);
    fill(spec, X, inputs);
    fill(spec, Y, inputs + y_offset);
    workload_refill(workload);

    if (spec->copying != COPY_NONE && inputs) {
        char *resident = allocate(workload, DEVICE, input_bytes);
        add(workload, copy_of(resident, inputs, input_bytes));
        inputs = resident;
    }
    if (spec->copying == COPY_BOTH) {
        output = allocate(workload, DEVICE, output_bytes);
        if (updates_output(spec))
            add(workload, copy_of(output, workload->output, output_bytes));
    }
    struct call call = spec->call;
    call.x = inputs;
    call.y = inputs + y_offset;
    call.z = output;
    if (spec->solve)
        add_solver(workload, call.x, call.y, call.z);
    else
        add(workload, call.routine == MEMCPY ? copy_of(output, inputs, output_bytes) : call);
    if (spec->copying == COPY_BOTH)
        add(workload, copy_of(workload->output, output, output_bytes));
    return workload;
}

void workload_destroy(struct workload *workload)
{
    for (int i = 0; i < workload->block_count; i++) {
        if (workload->blocks[i].memory == OWN)
            free(workload->blocks[i].data);
        else
            side_free(workload->blocks[i].memory, workload->blocks[i].data);
    }
    free(workload);
}

void workload_refill(struct workload *workload)
{
    for (int i = 0; i < workload->spec.outputs; i++)
        fill(&workload->spec, Z, workload->output + i * workload->output_stride);
    workload->jobs = 0;
}

void workload_bypass(struct workload *workload, bool bypass)
{
    for (int i = 0; i < workload->call_count; i++)
        workload->calls[i].bypass = bypass;
}

void workload_run(struct workload *workload)
{
    int outputs = workload->spec.outputs;
    for (int job = 0; job < workload->spec.burst; job++, workload->jobs++) {
        size_t offset = outputs > 1 ? workload->jobs % outputs * workload->output_stride : 0;
        for (int i = 0; i < workload->call_count; i++) {
            struct call call = workload->calls[i];
            call.z = (char *)call.z + offset;
            side_submit(&call);
        }
    }
    side_wait(workload->spec.crowded);
}

static void check_output(const struct workload *workload, int64_t index)
{
    const struct spec *spec = &workload->spec;
    const char *output = workload->output + index * workload->output_stride;
    int64_t jobs = (workload->jobs - index + spec->outputs - 1) / spec->outputs;
    if (spec->output_memory != DEVICE) {
        output_check(spec, output, jobs);
        return;
    }
    size_t bytes = operand_bytes(spec, Z);
    void *values = allocate_own(bytes);
    copy_now(values, output, bytes);
    output_check(spec, values, jobs);
    free(values);
}

void workload_check(struct workload *workload)
{
    /* After thousands of updates in place, rounding would hide an error. */
    if (updates_output(&workload->spec))
        workload_refill(workload);
    if (!workload->jobs)
        workload_run(workload);
    int64_t written =
        workload->jobs < workload->spec.outputs ? workload->jobs : workload->spec.outputs;
    check_output(workload, 0);
    if (written > 1)
        check_output(workload, written - 1);
}
