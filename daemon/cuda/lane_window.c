/*
 * Chooses the blocks for each job. A block runs its jobs in order, so a connection keeps to one.
 * But one that finds the lane idle gets the window, whose jobs run on any blocks as long as those
 * that share memory also share a block.
 */
#include "daemon/cuda/lane.h"

#include <string.h>

enum {
    WINDOW = LANE_MOST_BLOCKS, /* to the worker, it is one more block */
    WINDOW_JOBS = 32,
    /* A block gets this many before the next gets any, since joining two costs a round trip. */
    RUN_JOBS = 4,
    /* A newcomer may find these ahead of it on every block. */
    TEAM_DEPTH = 16
};

static_assert((int)TEAM_DEPTH <= LANE_DEPTH, "a team's slices always find room");

/* A job on one block or, with a slice on each of the first few, on a team. */
struct entry {
    struct lane_request request;
    unsigned blocks; /* a bit for each */
    uint32_t tickets[LANE_MOST_BLOCKS];
};

static struct {
    struct entry entries[WINDOW_JOBS];
    uint32_t posted, finished;
    uint32_t last_tickets[LANE_MOST_BLOCKS];
    int last_block;
    bool is_closing; /* a job could not join, so its connection is better off on one block */
} window;

static bool overlap(struct lane_extent one, struct lane_extent other)
{
    return one.start < other.end && other.start < one.end;
}

/* The steps of an operand of which each slice has a part of its own; otherwise null. */
static const int *steps_if_cut(const struct lane_job *job, enum lane_operand operand)
{
    if (operand == LANE_C)
        return job->c_step;
    return job->op != LANE_MAP ? nullptr
           : operand == LANE_A ? job->a_step
           : operand == LANE_B ? job->b_step
                               : nullptr;
}

/* Whether the two jobs, if cut alike, would give each slice the same part of these operands. */
static bool lines_up(const struct lane_request *one, enum lane_operand of_one,
                     const struct lane_request *other, enum lane_operand of_other)
{
    constexpr int LAYOUT = LANE_DOUBLE | LANE_TRANS_A | LANE_INVERSE | LANE_REAL | LANE_GIVES_INDEX;
    const struct lane_job *job = &one->job, *other_job = &other->job;
    const int *steps = steps_if_cut(job, of_one), *other_steps = steps_if_cut(other_job, of_other);
    return steps && other_steps && !memcmp(steps, other_steps, sizeof job->c_step) &&
           one->extents[of_one].start == other->extents[of_other].start &&
           job->op == other_job->op && job->m == other_job->m && job->n == other_job->n &&
           !((job->flags ^ other_job->flags) & LAYOUT);
}

static bool is_cut_like(const struct lane_job *job, const struct lane_job *other)
{
    return job->slice_m == other->slice_m && job->slice_n == other->slice_n;
}

/* What a job must wait for. */
struct ties {
    unsigned blocks;
    const struct lane_job *team; /* not null: only for the same slice of jobs cut like this one */
};

static struct ties find_ties(const struct lane_request *request)
{
    struct ties ties = {};
    bool is_by_slice = true;
    for (uint32_t index = window.finished; index != window.posted; index++) {
        const struct entry *entry = &window.entries[index % WINDOW_JOBS];
        const struct lane_request *earlier = &entry->request;
        bool is_tied = false;
        for (enum lane_operand operand = 0; operand < LANE_OPERANDS; operand++) {
            if (overlap(request->extents[operand], earlier->extents[LANE_C])) {
                is_tied = true;
                is_by_slice &= lines_up(request, operand, earlier, LANE_C);
            }
            if (operand != LANE_C && overlap(request->extents[LANE_C], earlier->extents[operand])) {
                is_tied = true;
                is_by_slice &= lines_up(request, LANE_C, earlier, operand);
            }
        }
        if (!is_tied)
            continue;
        ties.blocks |= entry->blocks;
        is_by_slice &= __builtin_popcount(entry->blocks) > 1 &&
                       (!ties.team || is_cut_like(ties.team, &earlier->job));
        ties.team = &earlier->job;
    }
    ties.team = is_by_slice ? ties.team : nullptr;
    return ties;
}

static bool post_to_block(const struct lane_request *request, int block, bool follows_own,
                          uint32_t *ticket)
{
    if (request->job.slices == 1)
        return lane_post_to(block, &request->job, follows_own, ticket);
    struct lane_job coarse = request->job;
    lane_cut(&coarse, request->coarse_m, request->coarse_n);
    return lane_post_to(block, &coarse, follows_own, ticket);
}

/* A team saves the time that sharing out takes. */
static bool suits_a_team(const struct lane_job *job)
{
    return job->slices > 1 && job->slices <= lane_open_blocks() && !lane_is_sum(job);
}

static bool post_to_team(struct entry *entry, const struct lane_job *job)
{
    for (int block = 0; block < job->slices; block++)
        if (lane_load(block) >= TEAM_DEPTH)
            return false;
    for (int block = 0; block < job->slices; block++) {
        struct lane_job slice = *job;
        lane_take_slice(&slice, block, 0);
        slice.flags &= ~LANE_SLOW;
        lane_post_to(block, &slice, true, &window.last_tickets[block]);
        entry->tickets[block] = window.last_tickets[block];
    }
    entry->blocks = (1U << job->slices) - 1;
    return true;
}

static bool post_to_one(struct entry *entry, const struct lane_request *request, unsigned tied_to)
{
    int block = tied_to ? __builtin_ctz(tied_to) : window.last_block;
    /* Slow jobs fill the GPU from one block, and would leave a newcomer no other. */
    if (!tied_to && lane_load(block) >= RUN_JOBS && !(request->job.flags & LANE_SLOW))
        block = lane_least_loaded();
    if (!post_to_block(request, block, true, &window.last_tickets[block]))
        return false;
    entry->tickets[block] = window.last_tickets[block];
    entry->blocks = 1U << block;
    window.last_block = block;
    return true;
}

static bool close_window(void)
{
    window.is_closing = true;
    return false;
}

static bool post_to_window(const struct lane_request *request, uint32_t *ticket)
{
    if (window.posted - window.finished == WINDOW_JOBS)
        return false;
    struct entry *entry = &window.entries[window.posted % WINDOW_JOBS];
    struct ties ties = find_ties(request);
    struct lane_job job = request->job;
    if (ties.team)
        lane_cut_like(&job, ties.team);
    bool is_for_team =
        suits_a_team(&job) && (ties.blocks ? ties.team && is_cut_like(&job, ties.team)
                                           : lane_is_idle() || (job.flags & LANE_USES_HOST));
    if (!is_for_team && __builtin_popcount(ties.blocks) > 1)
        return close_window();
    if (!(is_for_team ? post_to_team(entry, &job) : post_to_one(entry, request, ties.blocks)))
        return false;
    entry->request = *request;
    entry->request.job = job;
    *ticket = ++window.posted;
    return true;
}

/* For a connection with nothing in flight. */
static int choose_block(const struct lane_job *job, bool is_alone)
{
    if (window.posted != window.finished)
        return lane_least_loaded();
    bool opens = !window.is_closing && lane_is_idle() && (is_alone || suits_a_team(job));
    window.is_closing = false;
    window.last_block = 0;
    return opens ? WINDOW : lane_least_loaded();
}

bool lane_post(const struct lane_request *request, bool is_alone, int *block, uint32_t *ticket)
{
    if (*block == WINDOW)
        return is_alone && !window.is_closing ? post_to_window(request, ticket) : close_window();
    int chosen = *block >= 0 ? *block : choose_block(&request->job, is_alone);
    if (!(chosen == WINDOW ? post_to_window(request, ticket)
                           : post_to_block(request, chosen, *block >= 0, ticket)))
        return false;
    *block = chosen;
    return true;
}

static bool is_finished(struct entry *entry)
{
    /* Reading them all first lets the cache misses overlap. */
    for (unsigned rest = entry->blocks & (entry->blocks - 1); rest; rest &= rest - 1)
        __builtin_prefetch((const void *)&lane_setup.posts->blocks[__builtin_ctz(rest)].finished);
    for (unsigned rest = entry->blocks; rest; rest &= rest - 1) {
        int block = __builtin_ctz(rest);
        if ((int32_t)(lane_look_at(block) - entry->tickets[block]) < 0)
            return false;
    }
    return true;
}

uint32_t lane_finished(int block)
{
    if (block != WINDOW)
        return lane_look_at(block);
    while (window.finished != window.posted &&
           is_finished(&window.entries[window.finished % WINDOW_JOBS]))
        window.finished++;
    return window.finished;
}
