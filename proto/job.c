/* Takes a job's arguments, checks them, and bounds its operands. Client and worker both use it. */
#include "proto/job.h"

#include <inttypes.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

/* Far above any memory, and low enough that sums of two counts or steps cannot overflow. */
constexpr int64_t MAX_INTEGER = INT64_C(1) << 48;
constexpr int64_t MAX_REPEATED = INT64_C(1) << 30;

void job_init(struct job *job, const struct op *op, enum type type)
{
    job->op = op;
    job->type = type;
    job->empty = job->conjugate = false;
    for (int i = 0; i < VALUE_COUNT; i++)
        job->value[i] = i < V_K;
    for (struct operand *operand = job->operands; operand < job->operands + SLOT_COUNT; operand++) {
        operand->address = nullptr;
        operand->bytes = 0;
        operand->step[0] = 1;
        operand->step[1] = operand->step[2] = 0;
        operand->place = NOWHERE;
        operand->access = 0;
    }
}

static bool refuse_choice(const struct job *job, const struct param *param, const char *given,
                          struct error *error)
{
    const struct choice *choice = param->choice;
    char list[512];
    size_t used = 0;
    for (int i = 0; i < choice_count(choice, job->type) && used < sizeof list; i++) {
        used += snprintf(list + used, sizeof list - used, "%s%s", i ? ", " : "", choice->names[i]);
        if (choice->first_number && used < sizeof list)
            used += snprintf(list + used, sizeof list - used, " (%d)", choice->first_number + i);
    }
    return fail(error, GPUC_E_INVALID, "%s is %s; it must be one of %s", param->name, given, list);
}

bool job_set_integer(struct job *job, const struct param *param, int64_t number,
                     struct error *error)
{
    if (param->kind == P_CHOICE) {
        const struct choice *choice = param->choice;
        if (!choice->c_type || number < choice->first_number ||
            number >= choice->first_number + choice_count(choice, job->type)) {
            char given[24];
            snprintf(given, sizeof given, "%" PRId64, number);
            return refuse_choice(job, param, given, error);
        }
        job->value[param->index] = number - choice->first_number + choice->first_value;
        return true;
    }
    if (param->kind == P_COUNT && number < 0)
        return fail(error, GPUC_E_INVALID, "%s is %" PRId64 "; it must not be negative",
                    param->name, number);
    if (number > MAX_INTEGER || number < -MAX_INTEGER)
        return fail(error, GPUC_E_INVALID, "%s is %" PRId64 ", past the limit of 2^48", param->name,
                    number);
    if (param->kind == P_COUNT)
        job->value[param->index] = number;
    else
        job->operands[param->index].step[param->axis] = number;
    return true;
}

bool job_set_choice(struct job *job, const struct param *param, const char *name, size_t length,
                    struct error *error)
{
    const struct choice *choice = param->choice;
    for (int i = 0, count = choice_count(choice, job->type); i < count; i++) {
        const char *known = choice->names[i];
        if (length && known[0] == name[0] && strlen(known) == length &&
            !memcmp(known, name, length)) {
            job->value[param->index] = choice->first_value + i;
            return true;
        }
    }
    char given[64];
    snprintf(given, sizeof given, "\"%.*s\"", (int)(length < 48 ? length : 48), name);
    return refuse_choice(job, param, given, error);
}

void job_set_literal(struct job *job, const struct param *param, double real, double imaginary)
{
    struct operand *scalar = &job->operands[param->index];
    scalar->place = LITERAL;
    scalar->type = param_type(param, job->type);
    if (type_real(scalar->type) == F32) {
        scalar->literal.f32[0] = (float)real;
        scalar->literal.f32[1] = (float)imaginary;
    } else {
        scalar->literal.f64[0] = real;
        scalar->literal.f64[1] = imaginary;
    }
}

bool literal_equals(const struct operand *scalar, double value)
{
    if (scalar->place != LITERAL)
        return false;
    if (type_real(scalar->type) == F32)
        return scalar->literal.f32[0] == value && scalar->literal.f32[1] == 0;
    return scalar->literal.f64[0] == value && scalar->literal.f64[1] == 0;
}

/* Sets the operand's counts; false when they overflow. */
static bool count_elements(const struct job *job, const struct param *param, int64_t *count)
{
    const int64_t *value = job->value;
    bool row_major = value[V_LAYOUT] == GPUC_ROW_MAJOR;
    int64_t n = value[V_N];
    count[1] = 1;
    count[2] = value[V_BATCH];
    switch ((enum form)param->form) {
    case F_FIXED:
        count[0] = param->rows;
        count[2] = 1;
        return true;
    case F_VECTOR:
        count[0] = value[job_flips(job, param) ? param->columns : param->rows];
        return true;
    case F_MATRIX: {
        bool across = job_flips(job, param) != row_major;
        count[0] = value[across ? param->columns : param->rows];
        count[1] = value[across ? param->rows : param->columns];
        return true;
    }
    case F_SIDED:
        count[0] = count[1] = value[V_SIDE] == GPUC_LEFT ? value[V_M] : n;
        return true;
    case F_BAND:
        count[0] = value[V_KL] + value[V_KU] + 1;
        count[1] = row_major ? value[V_M] : n;
        return true;
    case F_TRI_BAND:
        count[0] = value[V_K] + 1;
        count[1] = n;
        return true;
    case F_PACKED:
        return !ckd_mul(&count[0], (n + 1) / 2, n | 1);
    case F_GRID:
        count[0] = value[param->columns];
        count[1] = value[param->rows];
        return true;
    case F_SPECTRUM:
        n = n / 2 + 1;
        break;
    case F_SIGNAL:
        break;
    }
    return !ckd_mul(&count[0], value[V_N0], value[V_N1]) && !ckd_mul(&count[0], count[0], n);
}

/* Sets the operand's bytes; false when they, or its number of elements, pass the limit. */
static bool measure_extent(struct operand *operand)
{
    int64_t last = 0, elements = 1;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t reach;
        if (operand->count[axis] == 1)
            continue;
        if (ckd_mul(&elements, elements, operand->count[axis]) ||
            ckd_mul(&reach, operand->count[axis] - 1, llabs(operand->step[axis])) ||
            reach > MAX_INTEGER)
            return false;
        last += reach;
    }
    operand->bytes = elements ? (uint64_t)(last + 1) * type_size(operand->type) : 0;
    return elements <= MAX_INTEGER;
}

/* Whether every longer step clears all that the shorter ones span. */
static bool elements_are_distinct(const struct operand *operand)
{
    for (int axis = 0; axis < AXES; axis++) {
        if (operand->count[axis] <= 1)
            continue;
        int64_t step = llabs(operand->step[axis]), spanned = 0;
        for (int other = 0; other < AXES; other++)
            if (other != axis && llabs(operand->step[other]) <= step)
                spanned += (operand->count[other] - 1) * llabs(operand->step[other]);
        if (step <= spanned)
            return false;
    }
    return true;
}

static bool check_step(struct job *job, const struct param *param, const struct param *owner,
                       struct error *error)
{
    struct operand *operand = &job->operands[param->index];
    int64_t step = operand->step[param->axis], least = 0;
    int traits = job->op->traits;
    if (owner->form == F_VECTOR && job->op->action == DO_BLAS) {
        job->empty |= (traits & POSITIVE_INC) && step <= 0;
        if (step == 0 && !(traits & LEVEL_1))
            return fail(error, GPUC_E_INVALID, "%s must not be 0", param->name);
        return true;
    }
    if (param->axis == 1 && owner->form != F_GRID)
        least = operand->count[0] > 1 ? operand->count[0] : 1;
    if (step < least)
        return fail(error, GPUC_E_INVALID, "%s is %" PRId64 "; it must be at least %" PRId64,
                    param->name, step, least);
    return true;
}

/* The rules that concern one operation alone. */
static bool check_particulars(const struct job *job, struct error *error)
{
    const int64_t *value = job->value;
    const struct op *op = job->op;
    int64_t in = value[V_TYPE_IN], out = value[V_TYPE_OUT];
    switch (op->action) {
    case DO_BLAS:
        if ((op->traits & LEVEL_3) && type_is_complex(job->type) &&
            value[V_TRANS] == (op->traits & HERMITIAN ? GPUC_TRANS : GPUC_CONJ_TRANS))
            return fail(error, GPUC_E_INVALID, "trans must be N or %s",
                        op->traits & HERMITIAN ? "C" : "T");
        return true;
    case DO_GEMM_BATCHED:
        if (in != F32 && in != F16 && in != BF16 && in != TF32)
            return fail(error, GPUC_E_INVALID, "abtype must be float16, bfloat16, tf32 or float32");
        if (out != F32 && out != in)
            return fail(error, GPUC_E_INVALID, "ctype must be float32 or the same as abtype");
        return true;
    case DO_FFT:
        for (const struct param *size = op->params; size->index != V_BATCH; size++)
            if (size->kind == P_COUNT && value[size->index] == 0)
                return fail(error, GPUC_E_INVALID, "%s is 0; it must be at least 1", size->name);
        return true;
    case DO_REDUCE:
        if (value[V_FUNCTION] != REDUCE_SUM && value[value[V_AXIS] ? V_N : V_M] == 0)
            return fail(error, GPUC_E_INVALID, "%s is 0: an empty axis has no extreme",
                        value[V_AXIS] ? "n" : "m");
        return true;
    case DO_TOP_K:
        if (value[V_K] > value[V_N])
            return fail(error, GPUC_E_INVALID, "k is %" PRId64 "; it must be at most n, %" PRId64,
                        value[V_K], value[V_N]);
        return true;
    default:
        return true;
    }
}

static bool measure_operand(struct job *job, const struct param *param, struct error *error)
{
    struct operand *operand = &job->operands[param->index];
    if (job->empty && !param->is_result) {
        operand->count[0] = 0;
        return true;
    }
    if (!measure_extent(operand))
        return fail(error, GPUC_E_RANGE, "%s would span more than 2^48 elements", param->name);
    if ((operand->access & WRITES) && operand->bytes && !elements_are_distinct(operand))
        return fail(error, GPUC_E_INVALID, "%s is an output, and its steps make elements overlap",
                    param->name);
    /* Nothing else bounds the time that a reduction of a broadcast takes. */
    if ((job->op->action == DO_REDUCE || job->op->action == DO_TOP_K) &&
        operand_elements(operand) > MAX_REPEATED &&
        operand_elements(operand) * type_size(operand->type) > operand->bytes)
        return fail(error, GPUC_E_LIMIT, "%s repeats its elements to make more than 2^30",
                    param->name);
    /* With beta 0 the old contents do not count, so nobody has to move them. */
    if ((operand->access & WRITES) && !param->is_triangle && !(job->op->traits & LEVEL_1) &&
        literal_equals(&job->operands[S_BETA], 0))
        operand->access = WRITES;
    return true;
}

bool job_measure(struct job *job, struct error *error)
{
    const int64_t *value = job->value;
    const struct param *first = job->op->params, *end = first + job->op->param_count;
    const struct param *memory[SLOT_COUNT], *owner = first;
    int memory_count = 0;
    if (!check_particulars(job, error))
        return false;
    job->empty = !value[V_M] || !value[V_N] || !value[V_BATCH] ||
                 (job->op->action == DO_TOP_K && !value[V_K]);
    for (const struct param *param = first; param < end; param++) {
        if (param->kind == P_STEP && !check_step(job, param, owner, error))
            return false;
        if (!param_is_memory(param))
            continue;
        owner = memory[memory_count++] = param;
        struct operand *operand = &job->operands[param->index];
        operand->access = param->access;
        operand->type = param->element == E_TYPE_IN    ? value[V_TYPE_IN]
                        : param->element == E_TYPE_OUT ? value[V_TYPE_OUT]
                                                       : param_type(param, job->type);
        if (!count_elements(job, param, operand->count))
            return fail(error, GPUC_E_RANGE, "%s would have more than 2^48 elements", param->name);
        /* A table with no ld of its own has no gaps. */
        if (param->form == F_GRID && (param + 1 == end || param[1].kind != P_STEP))
            operand->step[1] = operand->count[0];
    }
    for (int i = 0; i < memory_count; i++)
        if (!measure_operand(job, memory[i], error))
            return false;
    return true;
}

bool operand_fits(const struct operand *operand, const char *name, uint64_t offset,
                  uint64_t buffer_bytes, bool read_only, struct error *error)
{
    if (read_only && (operand->access & WRITES))
        return fail(error, GPUC_E_DENIED, "%s is an output, but its buffer is published", name);
    if (offset > buffer_bytes || operand->bytes > buffer_bytes - offset)
        return fail(error, GPUC_E_RANGE,
                    "%s needs %" PRIu64 " bytes from offset %" PRIu64
                    ", but its buffer has %" PRIu64,
                    name, operand->bytes, offset, buffer_bytes);
    if (offset & (type_size(operand->type) - 1))
        return fail(error, GPUC_E_INVALID,
                    "%s is at offset %" PRIu64 ", which is not aligned to its %zu-byte elements",
                    name, offset, type_size(operand->type));
    return true;
}

void operand_make_dense(struct operand *operand)
{
    int64_t elements = 1;
    for (int axis = 0; axis < AXES; axis++) {
        if (operand->step[axis] == 0)
            continue;
        operand->step[axis] = operand->step[axis] < 0 ? -elements : elements;
        elements *= operand->count[axis];
    }
    operand->bytes = (uint64_t)elements * type_size(operand->type);
}
