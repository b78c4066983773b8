/*
 * Cuts a job that would keep one block too long into slices for several. The costs are those of an
 * H200. They depend on the job alone, so its slices do too, wherever they decide its bits.
 */
#include "daemon/cuda/lane.h"

#include <stdlib.h>

enum {
    /* Up to these, slicing would cost more than it saves. */
    WHOLE_NS = 2200,
    WHOLE_SUM_NS = 6000,
    SLICE_NS = 900,
    HOST_SLICE_NS = 1200,         /* each pays for its own trips over the bus */
    COARSE_HOST_SLICE_NS = 30000, /* in a crowd the bus is scarcer than time */
    SLOWEST_TEAM_SLICE_NS = 3500,
    CREW_SLICE_NS = 2400, /* taking a slice costs the crew about as much */
    /* For a slice of a gemv or a sum, since memory rests while one is taken. */
    CREW_READING_NS = 5500,
    /* Past these three, a library call is faster. */
    SLOWEST_SLICE_NS = 9000,
    SLOWEST_GEMV_SLICE_NS = 32000, /* when its slices fill the GPU, and so wait for memory anyway */
    MOST_HOST_NS = 56000,
    SHARING_NS = 3600, /* the least that a job takes with the crew */
    HEAVY_NS = 100000,
    SECTOR_BYTES = 32,        /* the least that memory delivers */
    DEVICE_BYTES_PER_NS = 85, /* for one block */
    HOST_BYTES_PER_NS = 11,
    GEMM_STEP_NS = 10,
    GEMV_BYTE_NS = 2, /* for a byte of each thread */
    MAP_ROUND = 4096, /* elements that a block has in flight */
    MAP_ROUND_NS = 300,
    COSTLY_PER_NS = 4,             /* elements, of a function such as exp */
    UNSHARED_HOST_BYTES = 64 << 10 /* a GEMM's slices each fetch their inputs over the bus */
};

constexpr int64_t NEVER_NS = 1'000'000'000;

/* Sizes in the lane are small. */
static int parts_of(int whole, int each)
{
    return (int)divide_up(whole, each);
}

void lane_cut(struct lane_job *job, int slice_m, int slice_n)
{
    job->slice_m = slice_m;
    job->slice_n = slice_n;
    job->slices_down = (unsigned char)parts_of(job->m, slice_m);
    job->slices = (unsigned char)(job->slices_down * parts_of(job->n, slice_n));
}

static int64_t tile_elements(int rows, int columns, bool is_transposed)
{
    return (int64_t)tile_pitch(is_transposed ? columns : rows) *
           round_up_4(is_transposed ? rows : columns);
}

/* A multiprocessor works on four of a warp's pieces at a time. */
static int gemm_rounds(int m, int n)
{
    return parts_of(parts_of(m, WARP_ROWS) * parts_of(n, WARP_COLUMNS), 4);
}

static int64_t gemm_ns(const struct lane_job *job, int m, int n)
{
    int64_t elements = tile_elements(m, job->k, job->flags & LANE_TRANS_A) +
                       tile_elements(job->k, n, job->flags & LANE_TRANS_B) +
                       tile_elements(m, n, false);
    if (elements * lane_element_bytes(job) > lane_setup.workspace_bytes)
        return NEVER_NS;
    /* Cards for graphics multiply doubles 32 or 64 times slower. */
    int slowness = job->flags & LANE_DOUBLE ? parts_of(gpu.double_slowness, 2) : 1;
    return (int64_t)gemm_rounds(m, n) * job->k * GEMM_STEP_NS * slowness;
}

static int64_t gemv_ns(const struct lane_job *job, int inputs, int outputs)
{
    int bytes = lane_element_bytes(job), ways = gemv_ways(job);
    if (outputs > LANE_THREADS || gemv_partials(outputs) * bytes > lane_setup.workspace_bytes)
        return NEVER_NS;
    int64_t loads_each = divide_up(inputs, ways) * divide_up(outputs, LANE_THREADS / ways);
    return loads_each * bytes * GEMV_BYTE_NS;
}

static int64_t fft_ns(const struct lane_job *job, int64_t points)
{
    int64_t copy_bytes = (points + points / 16 + 1) * 2 * lane_element_bytes(job);
    return 2 * copy_bytes > lane_setup.workspace_bytes ? NEVER_NS
                                                       : points * lane_element_bytes(job) / 10;
}

static bool is_cheap(int function)
{
    return function == FUNCTION_copy || function >= LANE_AXPY ||
           (function >= FUNCTION_add && function <= FUNCTION_mul);
}

/* For each element of a, b or c, with the gap that comes along. */
static int64_t moved_bytes(const struct lane_job *job, int operand)
{
    int64_t bytes = lane_operand_bytes(job, operand == 2);
    const int *step = (const int *[]){job->a_step, job->b_step, job->c_step}[operand];
    bool runs_across = job->op == LANE_LINES && step[1] == 1;
    int64_t spaced = runs_across ? bytes : bytes * llabs(step[0]);
    return spaced < bytes ? bytes : spaced < SECTOR_BYTES ? spaced : SECTOR_BYTES;
}

/* How long a block takes over a slice of m by n. on_host has a bit for each of a, b and c. */
static int64_t cost_ns(const struct lane_job *job, int on_host, int m, int n)
{
    int64_t area = (int64_t)m * n, ns = 0, bytes[2] = {0};
    int64_t elements[] = {job->a ? area : 0, job->b ? area : 0, area};
    if (job->op == LANE_GEMM) {
        elements[0] = (int64_t)m * job->k;
        elements[1] = (int64_t)n * job->k;
        ns = gemm_ns(job, m, n);
    } else if (job->op == LANE_GEMV) {
        elements[1] = gemv_inputs(job, m, n);
        elements[2] = gemv_outputs(job, m, n);
        ns = gemv_ns(job, (int)elements[1], (int)elements[2]);
    } else if (job->op == LANE_FFT) {
        /* A row that one thread reads alone comes slowly. */
        ns = fft_ns(job, area) * (m <= LANE_FFT_RADIX ? 3 : 1);
    } else if (job->op == LANE_MAP) {
        ns = !is_cheap(job->function)       ? area / COSTLY_PER_NS
             : job->flags & LANE_CONTIGUOUS ? divide_up(area, MAP_ROUND) * MAP_ROUND_NS
                                            : area * lane_element_bytes(job) / 32;
    } else if (job->op == LANE_LINES) {
        elements[2] = n;
        ns = n > LANE_THREADS ? NEVER_NS : area / 4;
    } else {
        elements[2] = 1;
    }
    for (int i = 0; i < 3; i++)
        bytes[on_host >> i & 1] += elements[i] * moved_bytes(job, i);
    if (job->op == LANE_GEMM && m == job->m && n == job->n && bytes[1] <= UNSHARED_HOST_BYTES)
        return ns + (bytes[0] + bytes[1]) / DEVICE_BYTES_PER_NS;
    return ns + bytes[0] / DEVICE_BYTES_PER_NS + bytes[1] / HOST_BYTES_PER_NS;
}

/* What a slice's m and n must be multiples of. The whole size means that it cannot be cut. */
static void find_grains(const struct lane_job *job, bool may_cut, int grains[2])
{
    grains[0] = job->m;
    grains[1] = job->n;
    if (!may_cut)
        return;
    if (job->op == LANE_GEMM) {
        grains[0] = WARP_ROWS;
        grains[1] = WARP_COLUMNS;
    } else if (job->op == LANE_GEMV) {
        grains[!!(job->flags & LANE_TRANS_A)] = LANE_THREADS / gemv_ways(job);
    } else if (job->op == LANE_LINES) {
        grains[1] = job->a_step[1] == 1 ? SECTOR_BYTES / lane_element_bytes(job) : 1;
    } else if (job->op != LANE_FFT && job->n == 1) {
        grains[0] = LANE_THREADS;
    } else {
        grains[1] = 1;
    }
}

static int slice_size(int whole, int grain, int parts)
{
    int size = parts_of(parts_of(whole, grain), parts) * grain;
    return size < whole ? size : whole;
}

/* Makes the slices smaller along their longer side that allows it, by `times` if there is room. */
static bool cut_further(struct lane_job *job, const int grains[2], int most_slices, int64_t times)
{
    const int whole[] = {job->m, job->n};
    int *slice[] = {&job->slice_m, &job->slice_n}, axis = job->slice_n > job->slice_m;
    for (int tries = 0; tries < 2; tries++, axis = !axis) {
        int most = most_slices / parts_of(whole[!axis], *slice[!axis]);
        int parts = parts_of(whole[axis], *slice[axis]);
        int wanted = parts * times < most ? (int)(parts * times) : most;
        if (*slice[axis] <= grains[axis])
            continue;
        for (parts = wanted > parts ? wanted : parts + 1; parts <= most; parts++)
            if (slice_size(whole[axis], grains[axis], parts) < *slice[axis]) {
                *slice[axis] = slice_size(whole[axis], grains[axis], parts);
                return true;
            }
    }
    return false;
}

/* Cuts until a slice takes wanted_ns, if it can, and returns what it does take. */
static int64_t cut_down(struct lane_job *job, int on_host, bool may_cut, int most_slices,
                        int64_t wanted_ns)
{
    int grains[2];
    bool is_for_crew = most_slices > lane_setup.blocks;
    find_grains(job, may_cut, grains);
    if (is_for_crew && job->op == LANE_FFT && may_cut) /* enough for the widest passes */
        grains[1] = parts_of(LANE_FFT_RADIX * LANE_THREADS, job->m);
    for (bool is_gemm = job->op == LANE_GEMM;;) {
        int64_t ns = cost_ns(job, on_host, job->slice_m, job->slice_n);
        bool has_idle_warps =
            is_gemm && is_for_crew && ns < NEVER_NS && gemm_rounds(job->slice_m, job->slice_n) == 1;
        /* A product is cut a step at a time, so that its slices stay square. */
        if (ns <= wanted_ns || has_idle_warps ||
            !cut_further(job, grains, most_slices,
                         is_gemm         ? 1
                         : ns < NEVER_NS ? ns / wanted_ns
                                         : 2))
            return ns;
    }
}

/* First for the resident blocks alone, which start soonest. More would not widen the bus. */
static bool cut(struct lane_job *job, int on_host, bool may_cut)
{
    int most =
        lane_setup.crew_blocks < LANE_MOST_SLICES ? lane_setup.crew_blocks : LANE_MOST_SLICES;
    int64_t ns =
        cut_down(job, on_host, may_cut, lane_setup.blocks, on_host ? HOST_SLICE_NS : SLICE_NS);
    bool mostly_reads = job->op == LANE_GEMV || lane_is_sum(job);
    if (ns > SLOWEST_TEAM_SLICE_NS && !on_host)
        ns = cut_down(job, on_host, may_cut, most, mostly_reads ? CREW_READING_NS : CREW_SLICE_NS);
    lane_cut(job, job->slice_m, job->slice_n);
    job->flags |= job->slices > (on_host ? 1 : lane_setup.blocks) ? LANE_SLOW : 0;
    job->flags |= ns * job->slices > HEAVY_NS ? LANE_HEAVY : 0;
    if (on_host)
        return ns <= SLOWEST_SLICE_NS && ns * job->slices <= MOST_HOST_NS;
    return ns <= (job->op == LANE_GEMV && 2 * job->slices > most ? SLOWEST_GEMV_SLICE_NS
                                                                 : SLOWEST_SLICE_NS);
}

/* Only element-wise jobs, GEMMs and gemvs give the same bits however they are cut. */
static void choose_coarse_slices(struct lane_request *request, int on_host, int64_t whole_ns)
{
    const struct lane_job *job = &request->job;
    bool stays_whole = (job->op == LANE_MAP || job->op == LANE_GEMV) && whole_ns < SHARING_NS;
    request->coarse_m = stays_whole ? job->m : job->slice_m;
    request->coarse_n = stays_whole ? job->n : job->slice_n;
    bool shares_inputs = job->op == LANE_GEMM && (on_host & 3) && job->slices > 1;
    if (!shares_inputs)
        return;
    struct lane_job coarse = *job;
    lane_cut(&coarse, job->m, job->n);
    cut_down(&coarse, on_host, true, lane_setup.blocks, COARSE_HOST_SLICE_NS);
    request->coarse_m = coarse.slice_m;
    request->coarse_n = coarse.slice_n;
}

void lane_cut_like(struct lane_job *job, const struct lane_job *other)
{
    /* Much longer slices would cost more than the wait that they save. */
    if (job->op == LANE_MAP && job->slices <= 2 * other->slices)
        lane_cut(job, other->slice_m, other->slice_n);
}

bool lane_plan(struct lane_request *request, int on_host, bool may_cut)
{
    struct lane_job *job = &request->job;
    job->slice_m = job->m;
    job->slice_n = job->n;
    job->slices = job->slices_down = 1;
    int whole_ns = lane_is_sum(job) ? WHOLE_SUM_NS : WHOLE_NS;
    int64_t ns = cost_ns(job, on_host, job->m, job->n);
    if (ns > whole_ns && !cut(job, on_host, may_cut))
        return false;
    choose_coarse_slices(request, on_host, ns);
    return true;
}
