/*
 * Keeps the lane's kernel launched while jobs come, and no wider than leaves room for the streams.
 * Each launch ends soon with the next one queued, because some driver calls wait for all kernels.
 */
#include "daemon/cuda/lane.h"

enum {
    MULTIPROCESSORS_PER_BLOCK = 11,
    /* Beside long jobs. That leaves 128 of 132, and a product often has a power of two of tiles. */
    NARROWING = 3,
    NARROW_NS = 10000000,
    /* The rest of a multiprocessor's memory is its cache, where loads in flight need room. */
    MOST_SHARED_BYTES = 195 << 10,
    LIFETIME_NS = 500000,
    LINGER_NS = 200000,
    CREW_TURN_NS = 40000 /* while streams wait for its multiprocessors */
};

struct lane_setup lane_setup;

static CUfunction kernel;
static CUdeviceptr posts_address, desk, stream_partials;

/* A series of launches, numbered from 1, in one role. */
static struct series {
    CUstream stream;
    unsigned number;
    uint64_t last_needed_ns;
} resident, crew;

static int resident_widths[2]; /* of the last two launches, by number */
static int wanted_width, open_width;
static unsigned last_long_crew;

static bool start(CUstream stream, int blocks, struct lane_launch launch, struct error *error)
{
    launch.posts = posts_address;
    launch.desk = desk;
    return DRIVER(error, cuLaunchKernel, kernel, (unsigned)blocks, 1, 1, LANE_THREADS, 1, 1,
                  (unsigned)lane_setup.workspace_bytes, stream, (void *[]){&launch}, nullptr);
}

static bool start_next(struct series *series, int blocks, unsigned lifetime_ns, struct error *error)
{
    struct lane_launch launch = {.role = series == &crew ? LANE_CREW : LANE_RESIDENT,
                                 .number = ++series->number,
                                 .lifetime_ns = lifetime_ns};
    return start(series->stream, blocks, launch, error);
}

bool lane_open(CUmodule module, struct error *error)
{
    int least, greatest, fixed_bytes, blocks = gpu.multiprocessors / MULTIPROCESSORS_PER_BLOCK;
    wanted_width = blocks < 1 ? 1 : blocks > LANE_MOST_BLOCKS ? LANE_MOST_BLOCKS : blocks;
    lane_setup.blocks = open_width = wanted_width;
    lane_setup.crew_blocks = gpu.multiprocessors > 1 ? gpu.multiprocessors - wanted_width : 1;
    if (!DRIVER(error, cuModuleGetFunction, &kernel, module, "lane") ||
        !DRIVER(error, cuFuncGetAttribute, &fixed_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                kernel) ||
        !DRIVER(error, cuCtxGetStreamPriorityRange, &least, &greatest) ||
        !DRIVER(error, cuStreamCreateWithPriority, &resident.stream, CU_STREAM_NON_BLOCKING,
                greatest) ||
        !DRIVER(error, cuStreamCreateWithPriority, &crew.stream, CU_STREAM_NON_BLOCKING, 0) ||
        !(lane_setup.posts = gpu_pinned(sizeof *lane_setup.posts, &posts_address, error)) ||
        !DRIVER(error, cuMemAlloc_v2, &desk, sizeof(struct lane_desk)) ||
        !DRIVER(error, cuMemAlloc_v2, &stream_partials, sizeof(double[STREAMS][LANE_MOST_SLICES])))
        return false;
    int shared_bytes =
        gpu.most_shared_bytes < MOST_SHARED_BYTES ? gpu.most_shared_bytes : MOST_SHARED_BYTES;
    lane_setup.workspace_bytes = shared_bytes - fixed_bytes;
    /* One launch that leaves at once loads the kernel, so that no client waits for that. */
    return DRIVER(error, cuFuncSetAttribute, kernel,
                  CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, lane_setup.workspace_bytes) &&
           DRIVER(error, cuMemsetD8Async, desk, 0, sizeof(struct lane_desk), resident.stream) &&
           start_next(&resident, 1, 0, error) &&
           DRIVER(error, cuStreamSynchronize, resident.stream);
}

bool lane_is_sound(struct error *error)
{
    return gpu_stream_is_sound(resident.stream, error); /* a fault shows on every busy stream */
}

static unsigned residents_ended(void)
{
    return lane_setup.posts->blocks[0].launches_ended;
}

int lane_open_blocks(void)
{
    return open_width;
}

/* A job must not wait for a wider launch than those that are running and queued. */
static int least_width(void)
{
    int width = wanted_width;
    for (unsigned number = resident.number, ended = residents_ended(); number != ended; number--)
        width = resident_widths[number % 2] < width ? resident_widths[number % 2] : width;
    return width;
}

static bool tend_residents(uint64_t now_ns, struct lane_backlog backlog, struct error *error)
{
    if (backlog.has_new_job || backlog.blocks)
        resident.last_needed_ns = now_ns;
    if (now_ns - resident.last_needed_ns > LINGER_NS || resident.number - residents_ended() >= 2)
        return true;
    int width = backlog.blocks > wanted_width ? backlog.blocks : wanted_width;
    resident_widths[(resident.number + 1) % 2] = width;
    return start_next(&resident, width, LIFETIME_NS, error);
}

/* With the GPU to itself the crew stays, like the resident blocks. Otherwise it takes turns. */
static bool tend_crew(uint64_t now_ns, bool is_needed, bool streams_are_busy, struct error *error)
{
    static unsigned dismissed;
    if (is_needed || streams_are_busy)
        crew.last_needed_ns = is_needed ? now_ns : 0;
    bool is_wanted = now_ns - crew.last_needed_ns < LINGER_NS;
    unsigned unwanted = !is_wanted ? crew.number : streams_are_busy ? last_long_crew : dismissed;
    if ((int)(unwanted - dismissed) > 0)
        lane_setup.posts->crews_dismissed = dismissed = unwanted;
    if (!is_wanted || crew.number - lane_setup.posts->crews_ended >= (streams_are_busy ? 1 : 2))
        return true;
    last_long_crew = streams_are_busy ? dismissed : crew.number + 1;
    return start_next(&crew, lane_setup.crew_blocks, streams_are_busy ? CREW_TURN_NS : LIFETIME_NS,
                      error);
}

bool lane_tick(uint64_t now_ns, enum load load, struct error *error)
{
    static uint64_t narrow_until_ns;
    if (load == LONG_LOAD)
        narrow_until_ns = now_ns + NARROW_NS;
    wanted_width = (int)divide_up(lane_setup.blocks, now_ns < narrow_until_ns ? NARROWING : 1);
    struct lane_backlog backlog = lane_backlog();
    if (!tend_residents(now_ns, backlog, error))
        return false;
    open_width = least_width();
    return tend_crew(now_ns, backlog.needs_crew, load >= SHORT_LOAD, error);
}

bool lane_run(struct stream *stream, const struct lane_job *job, struct error *error)
{
    struct lane_launch launch = {.role = LANE_ONE_JOB, .job = *job};
    launch.partials = stream_partials + stream->index * sizeof(double[LANE_MOST_SLICES]);
    if (!start(stream->handle, job->slices, launch, error))
        return false;
    if (job->slices == 1 || !lane_is_sum(job))
        return true;
    lane_take_total(&launch.job, launch.partials);
    return start(stream->handle, 1, launch, error);
}
