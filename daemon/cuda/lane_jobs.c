/* Restates the jobs that the lane has routines for in its terms. */
#include "daemon/cuda/lane.h"

enum { LONGEST = 1 << 25 }; /* of any side or operand, so that sizes multiply safely */

/* A job's two inputs, either of which may be null, and its output. */
struct arrays {
    const struct operand *a, *b, *c;
};

static struct lane_extent extent_of(const struct operand *operand)
{
    device_address start = operand ? on_device(operand->address) : 0;
    return (struct lane_extent){start, start + (operand ? operand->bytes : 0)};
}

static void take_scalar(const struct operand *scalar, enum lane_operand which,
                        struct lane_request *request)
{
    union lane_scalar *out = which == LANE_ALPHA ? &request->job.alpha : &request->job.beta;
    if (scalar->place == LITERAL) {
        out->value = literal_real(scalar);
    } else if (scalar->place != NOWHERE) {
        out->address = on_device(scalar->address);
        request->job.flags |= which == LANE_ALPHA ? LANE_ALPHA_IN_MEMORY : LANE_BETA_IN_MEMORY;
        request->extents[which] = extent_of(scalar);
    }
}

/* With an extent under 2^31 bytes, every step that matters fits an int. */
static bool take_array(const struct operand *operand, device_address *address, int step[2])
{
    if (!operand)
        return true;
    int outer = operand->count[2] > 1 ? 2 : 1;
    int64_t backwards = operand->step[0] < 0 ? (1 - operand->count[0]) * operand->step[0] : 0;
    *address = on_device(operand->address) + (uint64_t)backwards * type_size(operand->type);
    step[0] = operand->count[0] > 1 ? (int)operand->step[0] : 0;
    step[1] = operand->count[outer] > 1 ? (int)operand->step[outer] : 0;
    return operand->bytes && operand->bytes <= INT32_MAX && operand_elements(operand) <= LONGEST;
}

static bool is_on_host(const struct operand *operand)
{
    return operand && operand->place == ON_HOST;
}

static bool is_contiguous(const struct operand *operand)
{
    return !operand || operand_is_dense(operand);
}

/* Whether threads and slices may read it while others write the output. */
static bool is_safe_input(const struct operand *in, const struct operand *out)
{
    return !in || !operands_overlap(in, out) || operands_coincide(in, out);
}

/* The job has its op and its sizes, which are right if the arrays prove small enough. */
static bool finish(struct arrays arrays, struct lane_request *request)
{
    struct lane_job *out = &request->job;
    bool is_safe = is_safe_input(arrays.a, arrays.c) && is_safe_input(arrays.b, arrays.c);
    /* A sum's one result is no load on the bus. */
    int on_host = is_on_host(arrays.a) | is_on_host(arrays.b) << 1 |
                  (is_on_host(arrays.c) && !lane_is_sum(out)) << 2;
    out->flags |= is_on_host(arrays.c) ? LANE_WRITES_HOST : 0;
    out->flags |= on_host ? LANE_USES_HOST : 0;
    if (out->op != LANE_GEMM && is_contiguous(arrays.a) && is_contiguous(arrays.b) &&
        is_contiguous(arrays.c))
        out->flags |= LANE_CONTIGUOUS;
    /*
     * A matrix routine's inputs can be distinct elements within its output's extent, as in LAPACK.
     * An FFT of several passes reads all its input in the first.
     */
    bool bears_overlap = out->op == LANE_FFT ? out->m > LANE_FFT_RADIX : out->op != LANE_MAP;
    request->extents[LANE_A] = extent_of(arrays.a);
    request->extents[LANE_B] = extent_of(arrays.b);
    request->extents[LANE_C] = extent_of(arrays.c);
    return (is_safe || bears_overlap) && take_array(arrays.a, &out->a, out->a_step) &&
           take_array(arrays.b, &out->b, out->b_step) &&
           take_array(arrays.c, &out->c, out->c_step) &&
           lane_plan_as_before(request, on_host, is_safe || out->op != LANE_FFT);
}

static bool restate_product(const struct job *job, struct lane_request *request)
{
    struct lane_job *out = &request->job;
    const struct operand *operands = job->operands;
    const int64_t *value = job->value;
    bool is_gemm = job->op->known == KNOWN_GEMM;
    bool trans_a = value[is_gemm ? V_TRANSA : V_TRANS] != GPUC_NO_TRANS;
    out->op = is_gemm ? LANE_GEMM : LANE_GEMV;
    out->m = (int)value[V_M];
    out->n = (int)value[V_N];
    out->k = (int)value[V_K];
    out->flags |=
        (trans_a ? LANE_TRANS_A : 0) | (value[V_TRANSB] > GPUC_NO_TRANS ? LANE_TRANS_B : 0);
    if (is_gemm)
        return finish((struct arrays){&operands[S_A], &operands[S_B], &operands[S_C]}, request);
    return operands[S_X].count[0] <= LANE_GEMV_INPUTS &&
           finish((struct arrays){&operands[S_A], &operands[S_X], &operands[S_Y]}, request);
}

static bool restate_map(int function, struct arrays arrays, struct lane_request *request)
{
    struct lane_job *out = &request->job;
    out->op = LANE_MAP;
    out->function = (unsigned char)function;
    out->m = (int)arrays.c->count[0];
    out->n = (int)arrays.c->count[1];
    return finish(arrays, request);
}

static bool restate_sum(enum lane_op op, const struct job *job, struct lane_request *request)
{
    struct lane_job *out = &request->job;
    const struct operand *operands = job->operands;
    out->op = op;
    out->m = (int)job->value[V_N];
    out->n = 1;
    return finish(
        (struct arrays){&operands[S_X], op == LANE_DOT ? &operands[S_Y] : nullptr, &operands[S_Z]},
        request);
}

static bool restate_lines(const struct job *job, struct lane_request *request)
{
    struct lane_job *out = &request->job;
    const struct operand *given = &job->operands[S_X];
    struct operand x = job->value[V_AXIS] ? *given : operand_transposed(given);
    struct operand y = operand_transposed(&job->operands[S_Y]);
    out->op = LANE_LINES;
    out->function = (unsigned char)job->value[V_FUNCTION];
    out->flags |= y.type == I64 ? LANE_GIVES_INDEX : 0;
    out->m = (int)x.count[0];
    out->n = (int)x.count[1];
    return !operands_overlap(&x, &y) && finish((struct arrays){&x, nullptr, &y}, request);
}

/* Whole words of any data move unharmed as floats or doubles. */
static bool restate_memcpy(const struct job *job, struct lane_request *request)
{
    struct lane_job *out = &request->job;
    struct operand from = job->operands[S_X], to = job->operands[S_Y];
    uint64_t bits = on_device(from.address) | on_device(to.address) | to.bytes;
    from.type = to.type = bits % 8 ? F32 : F64;
    from.count[0] = to.count[0] = (int64_t)(to.bytes / type_size(to.type));
    out->flags = to.type == F64 ? LANE_DOUBLE : 0;
    /* The copy engine fills the bus, and staging's chunks follow each other on it with no wait. */
    return bits % 4 == 0 && to.bytes <= 256 << 10 &&
           restate_map(FUNCTION_copy, (struct arrays){&from, nullptr, &to}, request);
}

static bool restate_fft(const struct job *job, struct lane_request *request)
{
    struct lane_job *out = &request->job;
    const int64_t *value = job->value;
    enum fft_kind kind = fft_kind(job);
    int64_t points = value[V_N];
    if (points < 2 || (points & (points - 1)) || value[V_N0] != 1 || value[V_N1] != 1 ||
        points > LANE_FFT_POINTS)
        return false;
    out->op = LANE_FFT;
    out->m = (int)points;
    out->n = (int)value[V_BATCH];
    out->alpha.value = fft_scale(job);
    out->flags |= (kind == COMPLEX_INVERSE || kind == REAL_INVERSE ? LANE_INVERSE : 0) |
                  (kind == REAL_FORWARD || kind == REAL_INVERSE ? LANE_REAL : 0);
    return finish((struct arrays){&job->operands[S_X], nullptr, &job->operands[S_Y]}, request);
}

static bool restate_real(const struct job *job, struct lane_request *request)
{
    const struct operand *x = &job->operands[S_X], *y = &job->operands[S_Y],
                         *z = &job->operands[S_Z];
    take_scalar(&job->operands[S_ALPHA], LANE_ALPHA, request);
    take_scalar(&job->operands[S_BETA], LANE_BETA, request);
    switch (job->op->known) {
    case KNOWN_GEMM:
    case KNOWN_GEMV:
        return restate_product(job, request);
    case KNOWN_AXPY:
        return restate_map(LANE_AXPY, (struct arrays){x, y, y}, request);
    case KNOWN_SCAL:
        return restate_map(LANE_SCAL, (struct arrays){x, nullptr, x}, request);
    case KNOWN_COPY:
        return restate_map(FUNCTION_copy, (struct arrays){x, nullptr, y}, request);
    case KNOWN_DOT:
        return restate_sum(LANE_DOT, job, request);
    case KNOWN_NRM2:
        return restate_sum(LANE_NRM2, job, request);
    case KNOWN_ASUM:
        return restate_sum(LANE_ASUM, job, request);
    default:
        break;
    }
    if (job->op->action == DO_REDUCE)
        return restate_lines(job, request);
    if (job->op->action == DO_FILL)
        return restate_map(LANE_FILL, (struct arrays){nullptr, nullptr, y}, request);
    return job->op->action == DO_MAP &&
           restate_map((int)job->value[V_FUNCTION],
                       z->bytes ? (struct arrays){x, y, z} : (struct arrays){x, nullptr, y},
                       request);
}

/* The lane's threads read a scalar at different times, so it must not change under them. */
static bool overwrites_a_scalar(const struct job *job)
{
    for (const struct operand *scalar = &job->operands[S_ALPHA]; scalar <= &job->operands[S_BETA];
         scalar++)
        for (int slot = 0; scalar->place > LITERAL && slot < S_ALPHA; slot++)
            if ((job->operands[slot].access & WRITES) &&
                operands_overlap(scalar, &job->operands[slot]))
                return true;
    return false;
}

bool lane_takes(const struct job *job, struct lane_request *request)
{
    if (job->empty)
        return false;
    *request = (struct lane_request){.job.flags = type_real(job->type) == F64 ? LANE_DOUBLE : 0};
    if (job->op->action == DO_FFT)
        return restate_fft(job, request);
    if (job->op->action == DO_MEMCPY)
        return restate_memcpy(job, request);
    return !job->op->untyped && !type_is_complex(job->type) && !overwrites_a_scalar(job) &&
           restate_real(job, request);
}
